"""The sandbox for students' code: one policy, and the launchers that can enforce it.

A launcher is used only after it has passed a self-test on this machine.
"""

import json
import os
import re
import shutil
import site
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from assignment2.installation import DATA, PACKAGE
from assignment2.running.kernel import CannotRun
from grader.common.files import GRADER
from grader.course.assignment import Assignment, Sandboxing
from grader.course.source_notebooks import staff_folders

#: Setting this to 1 does what `grader grade --no-sandbox` does, for any command on this machine.
NO_SANDBOX = "ASSIGNMENT2_NO_SANDBOX"
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib64", "/System/Library", "/opt/homebrew/Cellar")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/etc/alternatives", "/etc/localtime", "/etc/mime.types")
_REFUSAL = re.compile(r"(?i)permission|permitted|namespace|uid.map")
_TO_UNBLOCK = """\
It needs to make a user namespace. On Ubuntu 24.04 and later, AppArmor forbids that until you run:
    echo 'abi <abi/4.0>, profile bwrap "{bwrap}" flags=(unconfined) {{ userns, }}' |
      sudo tee /etc/apparmor.d/bwrap
    sudo apparmor_parser -r /etc/apparmor.d/bwrap
  Elsewhere, ask for unprivileged user namespaces to be allowed on this machine or container."""
_REMEDIES = f"""\
Grade on Linux with bubblewrap (`sudo apt install bubblewrap`), on Linux 5.13 or later with \
Landlock and libseccomp, or on a Mac. On Windows, use WSL 2. On a machine that holds nothing of \
value, you may choose `grader grade --no-sandbox`, or set {NO_SANDBOX}=1 for any other command."""
_MAC_PROFILE = """
(version 1) (deny default)
(allow process-fork process-exec file-map-executable file-read-metadata sysctl-read ipc-posix-sem)
(allow signal (target same-sandbox)) (allow process-info* (target same-sandbox))
(allow ipc-posix-shm (ipc-posix-name-prefix "/__KMP_REGISTERED_LIB_"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (literal "/dev/urandom") (literal "/dev/null"))
(allow file-write-data (literal "/dev/null"))
"""
_SELF_TEST = """
import os, socket, sys
canary, port, grader, *modules = sys.argv[1:]
open("mine", "w").close()
for what, attempt in {
    "read a file outside": lambda: open(canary),
    "wrote to a file outside": lambda: open(canary, "a"),
    "reached a listener": lambda: socket.create_connection(("127.0.0.1", int(port)), 5),
    "signalled the grader": lambda: os.kill(int(grader) if int(grader) > 1 else 2**30, 0),
}.items():
    try:
        attempt()
    except OSError:
        continue
    sys.exit(f"in the self-test, code {what}")
[*map(__import__, modules)]
"""


@dataclass(frozen=True)
class Policy:
    """The paths that sandboxed code may use. It gets no other file or process, and no network."""

    readable: list[str]
    #: Folders inside the readable ones that may not be read.
    hidden: list[str]
    #: The first is the working folder, and the last is for temporary files.
    writable: list[str]


def policy_for(
    readable: Sequence[Path], writable: Sequence[Path], private: Sequence[Path]
) -> Policy:
    """Return a policy for these folders, which can also read the system, Python and `assignment2`.

    The `private` folders and the staff's files are hidden.
    """
    python = {sys.prefix, sys.base_prefix, *site.getsitepackages(), site.getusersitepackages()}
    python |= {entry for entry in sys.path if entry.endswith("-packages")}
    shown = [*filter(os.path.exists, [*_SYSTEM, *_SYSTEM_FILES, *sorted(python), str(PACKAGE)])]
    secrets = [GRADER, DATA, *staff_folders(), *private, *(Path(p, "grader") for p in python)]
    secrets += map(Path, filter(None, [os.environ.get("ASSIGNMENT2_DATA")]))
    hidden = {
        Path(path) / secret.resolve().relative_to(Path(path).resolve())
        for secret in secrets
        for path in shown
        if secret.is_dir() and Path(path).resolve() in secret.resolve().parents
    }
    outermost = sorted(str(folder) for folder in hidden if not hidden & set(folder.parents))
    return Policy([*shown, *map(str, readable)], outermost, [*map(str, writable)])


def _bubblewrap(policy: Policy) -> list[str]:
    """Return the bubblewrap command for a policy.

    With --as-pid-1, no process of bubblewrap's is inside, holding the grader's pipes.
    """
    arguments = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
    arguments += ["--as-pid-1", "--new-session", "--cap-drop", "ALL"]
    arguments += ["--proc", "/proc", "--dev", "/dev"]
    for path in policy.readable:
        arguments += ["--ro-bind", path, path]
    for path in policy.hidden:
        arguments += ["--tmpfs", path, "--remount-ro", path]
    for path in policy.writable:
        arguments += ["--bind", path, path]
    arguments += ["--bind", policy.writable[-1], "/dev/shm"]  # multiprocessing needs it
    return [*arguments, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", policy.writable[0]]


def _landlock(policy: Policy | None) -> list[str]:
    program = Path(__file__).with_name("confine.py")
    return [sys.executable, "-P", str(program), json.dumps(policy and asdict(policy))]


def _sandbox_exec(policy: Policy) -> list[str]:
    """Return the macOS sandbox-exec command for a policy.

    The last rule that matches decides. Paths go as parameters, so they need no quoting.
    """
    rules = [("allow file-read*", path) for path in policy.readable]
    rules += [("deny file-read*", path) for path in policy.hidden]
    rules += [("allow file-read* file-write*", path) for path in policy.writable]
    lines = (f'({rule} (subpath (param "P{i}")))' for i, (rule, _) in enumerate(rules))
    paths = (f"-DP{i}={Path(path).resolve()}" for i, (_, path) in enumerate(rules))
    return ["/usr/bin/sandbox-exec", "-p", _MAC_PROFILE + "\n".join(lines), *paths]


#: The launchers, in the order in which they are tried. Each returns a prefix for a command.
LAUNCHERS: dict[str, Callable[[Policy], list[str]]] = {
    "bubblewrap": _bubblewrap,
    "Landlock": _landlock,
    "sandbox-exec": _sandbox_exec,
    "seccomp": lambda _: _landlock(None),
}


def launch(kind: str, policy: Policy, user: str) -> list[str]:
    """Return the prefix that runs a command in the sandbox `kind`, and as `user` if one is given.

    That user is made the owner of the writable folders. With no `kind`, only the user changes.
    """
    if not user:
        return LAUNCHERS[kind](policy) if kind else []
    import pwd

    account = pwd.getpwnam(user)
    for path in (p for top in map(Path, policy.writable) for p in (top, *top.rglob("*"))):
        os.chown(path, account.pw_uid, -1, follow_symlinks=False)
    as_user = ["setpriv", "--reuid", user, "--regid", str(account.pw_gid), "--clear-groups"]
    return [*as_user, "--no-new-privs", *launch(kind, policy, "")]


def environment(temporary: Path) -> dict[str, str]:
    """Return the sandbox's environment.

    It has none of the TA's variables, which may hold tokens.
    """
    path = os.pathsep.join([str(Path(sys.executable).parent), os.defpath])
    own = {"HOME": str(temporary), "TMPDIR": str(temporary), "USER": "student", "LANG": "C.UTF-8"}
    return own | {"PATH": path, "PYTHONUSERBASE": site.getuserbase()}


@cache
def _self_test(kind: str, user: str, bwrap: str | None) -> str:
    """Return why a launcher does not work here, or "". It is tried once in each process."""
    if kind == "bubblewrap" and not bwrap:
        return "it is not installed."
    with (
        tempfile.TemporaryDirectory(prefix="inside-") as inside,
        tempfile.NamedTemporaryFile(prefix="canary-") as canary,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        folder = Path(inside).resolve()
        # Bubblewrap shows the libraries whole, so importing torch there would only cost time.
        modules = [] if kind == "bubblewrap" else ["torch"]
        targets = map(str, [canary.name, listener.getsockname()[1], os.getpid(), *modules])
        command = launch(kind, policy_for([], [folder], []), user)
        command += [sys.executable, "-P", "-c", _SELF_TEST, *targets]
        try:
            tried = subprocess.run(
                command, capture_output=True, text=True, cwd=folder, env=environment(folder)
            )
        except OSError as error:
            return f"{error.strerror}: {error.filename}"
    said = tried.stderr.strip().rpartition("\n")[2] or f"exit code {tried.returncode}"
    if tried.returncode and kind == "bubblewrap" and _REFUSAL.search(said):
        remedy = _TO_UNBLOCK.format(bwrap=Path(bwrap or "").resolve())
        return f"it is installed, but blocked ({said}).\n  {remedy}"
    return said if tried.returncode else ""


def why_unusable(kind: str, user: str = "") -> str:
    """Return why a launcher fails its self-test on this machine, or "" if it passes."""
    return _self_test(kind, user, shutil.which("bwrap"))


def sandbox_for(assignment: Assignment) -> str:
    """Return the launcher to use, or nothing if someone has chosen to do without.

    If there is no launcher and no such choice, this raises CannotRun.
    """
    setting, user = assignment.settings.sandbox, assignment.user
    is_declined = assignment.sandboxing is Sandboxing.NONE or os.environ.get(NO_SANDBOX) == "1"
    if setting == "off" or (is_declined and setting != "required"):
        return ""
    kinds = {"linux": ["bubblewrap", "Landlock"], "darwin": ["sandbox-exec"]}.get(sys.platform, [])
    kinds += ["seccomp"] if user else []  # another user's rights keep the code from the files
    if kind := next((kind for kind in kinds if not why_unusable(kind, user)), ""):
        return kind
    if assignment.sandboxing is Sandboxing.IF_POSSIBLE:
        return ""
    causes = "".join(f"\n- {kind}: {why_unusable(kind, user)}" for kind in kinds)
    rule = '\nThis course allows no such choice: it has sandbox = "required".' * (setting != "auto")
    raise CannotRun(f"no code was run, because no sandbox works here.{causes}\n{_REMEDIES}{rule}")
