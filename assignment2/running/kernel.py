"""A process for students' code, whose calls have a time limit and whose every start is clean."""

import errno
import json
import os
import queue
import re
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
from assignment2.exceptions import BadInput
from assignment2.installation import PACKAGE
from assignment2.running.clock import TICK, Clock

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
_VARIABLES = {
    INSIDE: "1",
    "PYTHONHASHSEED": "0",
    "MPLBACKEND": "agg",
    # The same results without a C++ compiler, or the minute that it takes.
    "TORCHDYNAMO_DISABLE": "1",
    # However pip is started, it installs nothing and does not wait for a network.
    "PIP_DRY_RUN": "1",
    "PIP_NO_INDEX": "1",
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")},
}


class Stopped(Exception):
    """A call did not come back, and the kernel is gone. `kind` says why."""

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


class Kernel:
    """Runs the functions of `kernel_side`. Nothing that the kernel prints is kept."""

    #: If so, one process imports the libraries, and each start is a copy of it. On macOS a copy
    #: is not safe to use.
    forks = sys.platform == "linux"

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None
        self.clock = Clock()
        #: The processes that run the student's code, as of the last count.
        self.workers: list[psutil.Process] = []
        self._ours: set[psutil.Process] = set()
        self._next_count = 0.0
        self._calls = 0
        self._private = tempfile.TemporaryDirectory(prefix="kernel-", ignore_cleanup_errors=True)
        self.private = Path(self._private.name)
        #: The kernel lets go of this before it runs any of the student's code.
        self._starting_log = tempfile.TemporaryFile()  # noqa: SIM115

    def command(self, arguments: list[str]) -> list[str]:
        return arguments

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def watch(self) -> None:
        """Called several times a second during a call; may raise Stopped."""

    def family(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self.process:
                first = psutil.Process(self.process.pid)
                return [first, *first.children(recursive=True)]
        return []

    def _count_workers(self) -> None:
        self.workers = [process for process in self.family() if process not in self._ours]
        self._next_count = time.monotonic() + 1  # it reads all of /proc, which is costly

    def _launch(self) -> None:
        # -P keeps the folder off sys.path until the libraries have been imported.
        launch = "import sys; sys.path.append(sys.argv[1]); "
        launch += f"from {__package__}.serve import serve; serve({self.forks})"
        own = {"IPYTHONDIR": str(self.private), "JPY_PARENT_PID": str(os.getpid())}
        self.process = subprocess.Popen(
            self.command([sys.executable, "-P", "-c", launch, str(PACKAGE.parent)]),
            cwd=self.folder,
            env=self.environment() | _VARIABLES | own,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._starting_log,
            start_new_session=True,
        )
        # Both pipes get a thread, so that a kernel which has stalled cannot hold up the clock.
        self._writer, self._replies = ThreadPoolExecutor(1), queue.SimpleQueue[bytes]()
        listening = self.process.stdout, self._replies
        threading.Thread(target=_listen, args=listening, daemon=True).start()

    def start(self, imports: Sequence[str] = ()) -> None:
        """Begin afresh, with nothing left of what ran before, and with these `imports` made."""
        if not self.forks:
            self.stop()
        try:
            if self.process:
                self._count_workers()
                kill(self.workers)
                self._wait(_STARTING_SECONDS, None)
            else:
                self._launch()
            self._ours, self.workers = set(), self.family()
            self.call(_STARTING_SECONDS, "prepare", imports)
            self._ours = set(self.family() if self.forks else ())
            self.call(_STARTING_SECONDS, "begin")
            self._count_workers()
        except (Stopped, CannotRun) as error:
            self.stop()
            self._starting_log.seek(0)
            said = self._starting_log.read().decode(errors="replace")
            cause = next((line for line in said.splitlines()[::-1] if _ERROR.match(line)), error)
            raise CannotRun(f"the kernel did not start: {cause}") from None

    def call(self, seconds: float, function: str, *arguments: Any) -> Any:
        """Call a function of `kernel_side`, with JSON arguments and a JSON result."""
        assert self.process and self.process.stdin, "the kernel is not running"
        self._calls += 1
        request = f"{self._calls} {function} {json.dumps(arguments)}\n"
        try:
            self._writer.submit(self.process.stdin.write, request.encode())
            self._writer.submit(self.process.stdin.flush)
            result = self._wait(seconds, self._calls)
            if fault := next((fault for fault in _DISK_FAULTS if fault in str(result)), ""):
                raise CannotRun(f"the disk failed under {self.folder.parent}: {fault}")
            return result
        except BaseException:
            self.stop()
            raise

    def _wait(self, seconds: float, call: int | None) -> Any:
        """For the reply to a call. The reply to none is the exit code of the process it went to."""
        assert self.process
        self.clock.read(self.workers, counts=False)
        deadline, next_look = self.clock.spent + seconds, time.monotonic() + TICK
        while True:
            try:
                number, result = json.loads(self._replies.get(timeout=TICK))
            except (queue.Empty, ValueError, TypeError):  # anyone may write to that pipe
                number, result = -1, None
                if (code := self.process.poll()) is not None:
                    if self.forks:
                        raise CannotRun(f"the kernel was lost (exit code {code})") from None
                    number, result = None, code
            self.clock.read(self.workers)
            is_full = shutil.disk_usage(self.folder).free < _LEAST_ROOM
            if is_full or time.monotonic() >= next_look:
                next_look = time.monotonic() + TICK
                if time.monotonic() > self._next_count:
                    self._count_workers()
                self.watch()
            if is_full:
                raise CannotRun(f"the disk is full under {self.folder.parent}")
            if number == call:
                return result
            if number is None and result in _KILLED:
                raise CannotRun("the kernel was killed from outside: is the machine out of memory?")
            if number is None:
                raise Stopped(Kind.CRASH, "the kernel died")
            if self.clock.stalled > _LONGEST_STALL:
                raise CannotRun(f"the machine held the kernel up for {_LONGEST_STALL} s")
            if self.clock.spent > deadline:
                raise Stopped(Kind.TIMEOUT, f"it ran for over {seconds:.0f} s")

    def stop(self) -> None:
        if self.process and self.process.stdin:
            kill(self.family())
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
