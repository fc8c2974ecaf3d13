"""Starting, calling and stopping a kernel and its judge, with a time limit on each call."""

import errno
import json
import os
import queue
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Self

import psutil

from assignment2.checks.core import Kind
from assignment2.clock import TICK, Clock
from assignment2.exceptions import BadInput
from assignment2.installation import PACKAGE

#: Set in every kernel, so that a cell which runs `assignment2 check` does not start another.
INSIDE = "ASSIGNMENT2_KERNEL"
_STARTING_SECONDS = 120
_LONGEST_STALL = 120
_LONGEST_REPLY = 2**24
_LEAST_ROOM = 2**20
_ERROR = re.compile(r"(\S*[Ee]rror|bwrap|setpriv): ")
_DISK_FAULTS = [os.strerror(code) for code in (errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.ENFILE)]
#: How a process ends when the system, or a person, kills it.
_KILLED = (-9, -signal.SIGTERM)
#: The program that starts `serve`. It loads this package by its path, since a sandbox may not let
#: the folder above it be listed. Garbage collection is off until the libraries are imported, which
#: makes that a tenth quicker.
_LAUNCH = """
import gc, importlib.util, sys
gc.disable()
spec = importlib.util.spec_from_file_location("assignment2", sys.argv[1])
sys.modules["assignment2"] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
from assignment2.running.serve import serve
serve(*sys.argv[2:])
"""
_VARIABLES = {
    INSIDE: "1",
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "agg",
    # torch.compile then gives the same results with no C++ compiler, and saves a minute.
    "TORCHDYNAMO_DISABLE": "1",
    # However pip is started, it installs nothing and does not wait for a network.
    "PIP_DRY_RUN": "1",
    "PIP_NO_INDEX": "1",
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")},
}


class Stopped(Exception):
    """A call hit a limit or crashed, and the kernel is gone. `kind` says why."""

    def __init__(self, kind: Kind, cause: str) -> None:
        super().__init__(cause)
        self.kind = kind


class CannotRun(BadInput):
    """Something failed that is not the student's code, so no result would mean anything."""


def _listen(stream: IO[bytes], replies: queue.SimpleQueue[bytes]) -> None:
    with stream:
        while line := stream.readline(_LONGEST_REPLY):
            replies.put(line)


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def _is_alive(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    return False


class Kernel:
    """A handle on a judge process and the kernel under it. What they print is discarded."""

    #: If True, one process imports the libraries, and each start forks it. On macOS, forking is not
    #: safe.
    forks = sys.platform == "linux"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None
        self.clock = Clock()
        #: Import statements, which are run before any of the student's files can be found.
        self.imports: Sequence[str] = ()
        #: False until it is started, and after a call has been stopped.
        self.is_ready = False
        #: The judge, and then the processes that run the student's code, as of the last count.
        self.workers: list[psutil.Process] = []
        self._ours: set[psutil.Process] = set()
        self._next_count = 0.0
        self._private = tempfile.TemporaryDirectory(prefix="kernel-", ignore_cleanup_errors=True)
        self.private = Path(self._private.name)
        #: Errors from start-up. The kernel closes this before it runs any of the student's code.
        self._starting_log = tempfile.TemporaryFile()  # noqa: SIM115

    def command(self, arguments: list[str]) -> list[str]:
        """Return the command that starts the process. A subclass wraps it in a sandbox."""
        return arguments

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def watch(self) -> None:
        """Let a subclass raise Stopped at a limit. This runs several times a second in a call."""

    def family(self) -> list[psutil.Process]:
        """Return the process that was launched, and all its descendants."""
        with suppress(psutil.Error):
            if self.process:
                first = psutil.Process(self.process.pid)
                return [first, *first.children(recursive=True)]
        return []

    def _count_workers(self) -> None:
        found = [process for process in self.family() if process not in self._ours]
        self.workers = sorted(found, key=lambda process: process not in self.workers[:1])
        self._next_count = time.monotonic() + 1  # it reads all of /proc, which is costly

    def _launch(self) -> None:
        # -P keeps the folder off sys.path.
        program = [sys.executable, "-P", "-c", _LAUNCH, str(PACKAGE / "__init__.py")]
        self.process = subprocess.Popen(
            self.command([*program, "forks" if self.forks else "judge", *self.imports]),
            cwd=self.folder,
            env=self.environment() | _VARIABLES | {"IPYTHONDIR": str(self.private)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._starting_log,
            start_new_session=True,
        )
        if sys.platform == "linux":  # or a link to /proc/self/fd could make the judge write to them
            for pipe in filter(None, [self.process.stdin, self.process.stdout]):
                os.fchmod(pipe.fileno(), 0)
        # Both pipes get a thread, so that a kernel which has stalled cannot hold up the clock.
        self._writer, self._replies = ThreadPoolExecutor(1), queue.SimpleQueue[bytes]()
        listening = self.process.stdout, self._replies
        threading.Thread(target=_listen, args=listening, daemon=True).start()

    def end_workers(self) -> None:
        """Kill the judge and the student's processes.

        The judge goes last, because a new one is forked as soon as it has ended.
        """
        if not (self.forks and self.is_ready):
            return self.stop()
        self.is_ready, judge = False, self.workers[:1]
        while others := set(filter(_is_alive, self.family())) - self._ours - set(judge):
            kill(others)
        kill(judge)
        self.workers = []
        self._wait(_STARTING_SECONDS, None)

    def start(self) -> None:
        """Start a fresh judge and kernel, with nothing left of what ran before."""
        try:
            if self.is_ready:
                self.end_workers()
            if is_new := not self.process:
                self._ours = set()
                self._launch()
            self.call(_STARTING_SECONDS, "begin")
            if is_new and self.forks:
                kernel = max(self.family(), key=lambda process: len(process.parents()))
                self._ours = set(self.family()) - {kernel, kernel.parent()}
            self.workers = [p for p in filter(_is_alive, self.family()) if p not in self._ours]
            self.is_ready = True
        except (Stopped, CannotRun) as error:
            self.stop()
            self._starting_log.seek(0)
            said = self._starting_log.read().decode(errors="replace")
            cause = next((line for line in said.splitlines()[::-1] if _ERROR.match(line)), error)
            raise CannotRun(f"the kernel did not start: {cause}") from None

    def call(self, seconds: float, method: str, *arguments: Any) -> Any:
        """Call a method of the judge, with JSON arguments and a JSON result."""
        assert self.process and self.process.stdin, "the kernel is not running"
        token = secrets.token_hex(8)  # so that nobody but the judge can write the reply
        request = f"\n{json.dumps([token, method, arguments])}\n"
        try:
            self._writer.submit(self.process.stdin.write, request.encode())
            self._writer.submit(self.process.stdin.flush)
            result = self._wait(seconds, token)
            if any(fault in str(result) for fault in _DISK_FAULTS):
                self._test_the_disk()
            return result
        except Stopped:
            if self.is_ready:
                self.end_workers()
            raise
        except BaseException:
            self.stop()
            raise

    def _test_the_disk(self) -> None:
        """Raise CannotRun if the grader cannot write to the disk either.

        A disk error in a result is no proof, since any code can raise one.
        """
        try:
            with tempfile.TemporaryFile(dir=self.private) as file:
                file.write(bytes(_LEAST_ROOM))
                os.fsync(file.fileno())
        except OSError as error:
            where = self.folder.parent
            raise CannotRun(f"the disk failed under {where}: {error.strerror}") from None

    def _wait(self, seconds: float, token: str | None) -> Any:
        """Wait for the reply to a call or, with no token, for word that the judge has ended."""
        assert self.process
        self.clock.read(self.workers, counts=False)
        deadline, next_look = self.clock.spent + seconds, time.monotonic() + TICK
        while True:
            try:
                replied_to, result, exit_code = json.loads(self._replies.get(timeout=TICK))
            except (queue.Empty, ValueError, TypeError):
                replied_to, result, exit_code = "", None, None
                if (code := self.process.poll()) is not None:
                    raise CannotRun(f"the kernel was lost (exit code {code})") from None
            if replied_to is None and token is None:
                return None
            self.clock.read(self.workers)
            is_full = shutil.disk_usage(self.folder).free < _LEAST_ROOM
            if token and (is_full or time.monotonic() >= next_look):
                next_look = time.monotonic() + TICK
                if time.monotonic() > self._next_count:
                    self._count_workers()
                self.watch()
            if is_full:
                raise CannotRun(f"the disk is full under {self.folder.parent}")
            if replied_to == token and exit_code is None:
                return result
            if replied_to in (token, None) and exit_code in _KILLED:
                raise CannotRun("the kernel was killed from outside: is the machine out of memory?")
            if replied_to is None:
                self.stop()
            if replied_to in (token, None):
                raise Stopped(Kind.CRASH, "the kernel died")
            if self.clock.stalled > _LONGEST_STALL:
                raise CannotRun(f"the machine held the kernel up for {_LONGEST_STALL} s")
            if self.clock.spent > deadline:
                raise Stopped(Kind.TIMEOUT, f"it ran for over {seconds:.0f} s")

    def stop(self) -> None:
        """Kill every process of this run."""
        self.is_ready, self.workers = False, []
        if self.process and self.process.stdin:
            kill(self.family())
            if sys.platform != "win32":
                with suppress(OSError):  # for any that were started just now
                    os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
            self.process.wait()
            self._writer.submit(self.process.stdin.close)
            self._writer.shutdown(wait=False)
            self.process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._private.cleanup()
        self._starting_log.close()
