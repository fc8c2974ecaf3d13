"""A kernel that is held to a submission's limits and, under bubblewrap, sees almost nothing."""

import contextlib
import os
import re
import shutil
import site
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import psutil

from assignment2.checks.core import Kind
from assignment2.installation import DATA, PACKAGE
from assignment2.running.kernel import Kernel, Stopped, kill
from grader.files import GRADER
from grader.masters import staff_folders
from grader.settings import Limits

_MB = 2**20
_MOST_FILES = 5000
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc/ld.so.cache", "/etc/alternatives")
#: Every process of a run inherits this variable, so one that leaves the family can be found.
_MARK = "ASSIGNMENT2_RUN"
_TO_INSTALL = "on Debian or Ubuntu, run `sudo apt install bubblewrap`. Only Linux has it."
_REFUSAL = re.compile(r"(?i)permission|permitted|namespace|uid.map")
_TO_UNBLOCK = """\
It needs to make a user namespace. On Ubuntu 24.04 and later, AppArmor forbids that until you run:
  echo 'abi <abi/4.0>, profile bwrap "{bwrap}" flags=(unconfined) {{ userns, }}' |
    sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser -r /etc/apparmor.d/bwrap
Elsewhere, ask for unprivileged user namespaces to be allowed on this machine or container."""


def _bubblewrap(private: Sequence[Path]) -> list[str]:
    """The system, Python and `assignment2`, read-only; `private` folders among them are blanked."""
    python = {sys.prefix, sys.base_prefix, *site.getsitepackages(), site.getusersitepackages()}
    python |= {entry for entry in sys.path if entry.endswith("-packages")}
    shown = [*_SYSTEM, *sorted(python), str(PACKAGE)]
    arguments = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
    arguments += ["--new-session", "--cap-drop", "ALL", "--unsetenv", "JPY_PARENT_PID"]
    arguments += ["--proc", "/proc", "--dev", "/dev"]
    for path in filter(os.path.exists, shown):
        arguments += ["--ro-bind", path, path]
    secrets = [GRADER, DATA, *staff_folders(), *private]
    secrets += [Path(folder, "grader") for folder in python]
    secrets += map(Path, filter(None, [os.environ.get("ASSIGNMENT2_DATA")]))
    hidden = {
        Path(path) / secret.resolve().relative_to(Path(path).resolve())
        for secret in secrets
        for path in shown
        if secret.is_dir() and Path(path).resolve() in secret.resolve().parents
    }
    for folder in sorted(f for f in hidden if not hidden & set(f.parents)):
        arguments += ["--tmpfs", str(folder), "--remount-ro", str(folder)]
    return arguments


def _as_user(user: str) -> list[str]:
    if not user:
        return []
    group = subprocess.check_output(["id", "-g", user], text=True).strip()
    return ["setpriv", "--reuid", user, "--regid", group, "--clear-groups", "--no-new-privs"]


def why_no_sandbox(user: str = "") -> str:
    """Empty if bubblewrap works on this machine."""
    if not (bwrap := shutil.which("bwrap")):
        return f"bubblewrap (bwrap) is not installed: {_TO_INSTALL}"
    command = [*_as_user(user), *_bubblewrap([]), sys.executable, "-S", "-c", ""]
    tried = subprocess.run(command, capture_output=True, text=True, cwd="/")
    if not tried.returncode:
        return ""
    said = tried.stderr.strip()
    if not _REFUSAL.search(said):
        return f"bubblewrap does not work here: {said}"
    remedy = _TO_UNBLOCK.format(bwrap=Path(bwrap).resolve())
    return f"bubblewrap is installed, but blocked ({said}).\n{remedy}"


class LimitedKernel(Kernel):
    """Works in `folder`, and reads its treebank from `data`."""

    def __init__(
        self,
        folder: Path,
        data: Path,
        limits: Limits,
        sandboxed: bool,
        private: Sequence[Path] = (),
        user: str = "",
    ) -> None:
        super().__init__(folder)
        self.data, self.limits, self.sandboxed = data, limits, sandboxed
        self.hidden, self.user = private, user
        self._kept: frozenset[Path] = frozenset()

    def command(self, arguments: list[str]) -> list[str]:
        if self.user:
            import pwd

            for path in (self.folder, self.private, *self.folder.rglob("*")):
                os.chown(path, pwd.getpwnam(self.user).pw_uid, -1, follow_symlinks=False)
        if self.sandboxed:
            mounts = ["--ro-bind", str(self.data), str(self.data)]
            for folder in (str(self.folder), str(self.private)):
                mounts += ["--bind", folder, folder]
            mounts += ["--bind", str(self.private), "/dev/shm"]  # multiprocessing needs it
            mounts += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(self.folder)]
            arguments = [*_bubblewrap(self.hidden), *mounts, *arguments]
        return [*_as_user(self.user), *arguments]

    def environment(self) -> dict[str, str]:
        """None of the TA's variables, which may hold tokens."""
        return {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.defpath]),
            "HOME": str(self.private),
            "TMPDIR": str(self.private),
            "USER": "student",
            "LANG": "C.UTF-8",
            "PYTHONUSERBASE": site.getuserbase(),
            "ASSIGNMENT2_DATA": str(self.data),
            _MARK: str(self.private),
        }

    def start(self, imports: Sequence[str] = ()) -> None:
        super().start(imports)
        if sys.platform != "linux":
            return
        # Backstops, for what can happen between two calls of `watch`.
        hard = {
            psutil.RLIMIT_DATA: 2 * self.limits.memory_mb * _MB + 1024 * _MB,
            psutil.RLIMIT_FSIZE: self.limits.disk_mb * _MB,
            psutil.RLIMIT_CORE: 0,
        }
        if self.sandboxed:  # outside it, this would count all of the TA's processes
            hard[psutil.RLIMIT_NPROC] = self.limits.processes + 64
        for process in self.workers:
            for resource, limit in hard.items():
                with contextlib.suppress(psutil.Error):
                    process.rlimit(resource, (limit, limit))

    def watch(self) -> None:
        limits, memory = self.limits, 0
        if len(self.workers) > limits.processes:
            raise Stopped(Kind.PROCESSES, f"it started over {limits.processes} processes")
        for process in self.workers:
            with contextlib.suppress(psutil.Error):
                memory += process.memory_info().rss
        if memory > limits.memory_mb * _MB:
            raise Stopped(Kind.MEMORY, f"it used over {limits.memory_mb} MB of memory")
        sizes = {}
        for root in (self.folder, self.private):
            for folder, folders, names in os.walk(root):
                for path in (Path(folder, name) for name in folders + names):
                    with contextlib.suppress(OSError):
                        sizes[path] = path.lstat().st_size
        if sum(sizes.values()) >= limits.disk_mb * _MB or len(sizes) > _MOST_FILES:
            self.stop()
            for path in sizes.keys() - self._kept:  # so that the next exercise has room
                with contextlib.suppress(OSError):
                    is_folder = path.is_dir() and not path.is_symlink()
                    (shutil.rmtree if is_folder else os.unlink)(path)
            raise Stopped(Kind.DISK, f"it wrote over {limits.disk_mb} MB or {_MOST_FILES} files")

    def keep_files(self) -> None:
        """Spare what is in the folder now, such as the gate's checkpoint, from later clean-ups."""
        self._kept = frozenset(self.folder.rglob("*"))

    def stop(self) -> None:
        running, victims = bool(self.process), self.family()
        while running:
            if not self.sandboxed:
                everyone = psutil.process_iter(["environ"])
                mark = str(self.private)
                victims += [p for p in everyone if (p.info["environ"] or {}).get(_MARK) == mark]
            kill(victims)
            running, victims = bool(victims), []
        super().stop()
