"""A program that confines itself with Landlock and seccomp, and then becomes the command given.

    python confine.py '{"readable": [...], "hidden": [...], "writable": [...]}' COMMAND...

With `null` for the policy it uses seccomp alone, for a user who owns nothing on the machine.
"""

import ctypes
import errno
import json
import os
import socket
import sys
from collections.abc import Iterator
from pathlib import Path

import landlockpy
import pyseccomp
from landlockpy import AccessFS, Scope
from pyseccomp import ERRNO, MASKED_EQ, NE, Arg

_READ = AccessFS.READ_FILE | AccessFS.EXECUTE
_DEVICES = ("/dev/null", "/dev/zero", "/dev/urandom")
#: Libraries read these to learn about the machine. The rest of /proc shows other processes.
_FACTS = ("/proc/cpuinfo", "/proc/meminfo", "/proc/stat", "/sys/devices/system/cpu")
#: System calls to refuse: the network, other processes, and what Landlock does not cover.
_REFUSED = """
socket connect bind io_uring_setup ptrace process_vm_readv process_vm_writev process_madvise
pidfd_getfd migrate_pages move_pages setpriority ioprio_set perf_event_open bpf unshare setns
keyctl add_key request_key shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv
msgctl mq_open mq_unlink inotify_add_watch fanotify_init chown fchown lchown fchownat setxattr
lsetxattr fsetxattr removexattr lremovexattr fremovexattr
""".split()  # noqa: SIM905
#: These succeed and do nothing. IPython needs chmod, and no process may leave the run's group.
_IGNORED = "chmod fchmod fchmodat utime utimes utimensat futimesat setsid setpgid".split()  # noqa: SIM905
#: An older libseccomp lacks these calls' names. Their numbers are the same on every processor.
_FCHMODAT2, _SETXATTRAT, _REMOVEXATTRAT, _FILE_SETATTR = 452, 463, 466, 469
_ON_A_PROCESS = "prlimit64 sched_setaffinity sched_setscheduler sched_setparam sched_setattr"
_SIGNALS = "tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal"
#: Requests that make a file send signals to a process: two of fcntl's, and two of ioctl's.
_SET_OWNER = [("fcntl", 8), ("fcntl", 15), ("ioctl", 0x8901), ("ioctl", 0x8902)]


def _around(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """Yield paths that cover all of `path` except the `hidden` folders.

    Landlock cannot deny anything below an allowed folder, so the other parts are allowed singly.
    """
    if any(path in secret.parents for secret in hidden):
        for part in (part for part in path.iterdir() if not part.is_symlink()):
            yield from _around(part, hidden)
    elif path not in hidden:
        yield path


def _restrict_files(readable: list[str], hidden: list[str], writable: list[str]) -> None:
    secrets = [Path(path).resolve() for path in hidden]
    with landlockpy.Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for path in (Path(path).resolve() for path in (*readable, *_FACTS) if Path(path).exists()):
            if path.is_dir():
                rules.allow_path(path, AccessFS.READ_DIR)
            for part in _around(path, secrets):
                rules.allow_path(part, _READ)
        for device in _DEVICES:
            rules.allow_path(device, AccessFS.READ_FILE | AccessFS.WRITE_FILE)
        for folder in writable:
            rules.allow_path(folder, rules.handled_fs & ~AccessFS.MAKE_CHAR & ~AccessFS.MAKE_BLOCK)
        rules.restrict()


def _restrict_calls(landlock_version: int | None) -> None:
    """Load the seccomp filter. It refuses more with an older Landlock, which covers less."""
    calls, refuse = pyseccomp.SyscallFilter(pyseccomp.ALLOW), ERRNO(errno.EACCES)
    for name in (*_REFUSED, _SETXATTRAT, _REMOVEXATTRAT, _FILE_SETATTR):
        calls.add_rule(refuse, name)
    for name in (*_IGNORED, _FCHMODAT2):
        calls.add_rule(ERRNO(0), name)
    for name in _ON_A_PROCESS.split():
        calls.add_rule(refuse, name, Arg(0, NE, 0))
    for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):  # one of such a pair can send to any socket
        calls.add_rule(refuse, "socketpair", Arg(1, MASKED_EQ, 0xF, kind))
    if landlock_version and landlock_version < 6:
        calls.add_rule(ERRNO(errno.ESRCH), "kill", Arg(0, NE, 0))
        for name in _SIGNALS.split():
            calls.add_rule(refuse, name)
        for name, request in _SET_OWNER:
            calls.add_rule(refuse, name, Arg(1, MASKED_EQ, 0xFFFFFFFF, request))
    if landlock_version and landlock_version < 3:
        calls.add_rule(refuse, "truncate")
        calls.add_rule(ERRNO(errno.ENOSYS), "openat2")
        for name, flags in (("open", 1), ("openat", 2)):
            for mode in (os.O_RDONLY, os.O_ACCMODE):  # opening to write is Landlock's to decide
                emptying = Arg(flags, MASKED_EQ, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC)
                calls.add_rule(refuse, name, emptying)
    calls.load()


def _drop_capabilities() -> None:
    """Give up root's capabilities. Seccomp has already stopped the process from regaining any."""
    version_3, nothing = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None).capset(version_3, nothing):
        raise OSError("capset failed")


def main(policy: str, *command: str) -> None:
    if paths := json.loads(policy):
        _restrict_files(**paths)
    _restrict_calls(landlockpy.abi_version() if paths else None)
    _drop_capabilities()
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
