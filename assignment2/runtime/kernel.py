"""A fresh Jupyter kernel whose calls have a time limit, and that can be replaced when it dies."""

import ast
import json
import os
import queue
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Self

from jupyter_client.blocking.client import BlockingKernelClient
from jupyter_client.connect import write_connection_file

from assignment2.checks.core import Kind
from assignment2.datasets import PACKAGE
from assignment2.exceptions import BadInput

_STARTING_SECONDS = 120
_KERNEL_SIDE = f"__import__('{__package__}.kernel_side', fromlist=['dispatch'])"


class Stopped(Exception):
    """A call did not come back, and the kernel is gone. `kind` says why."""

    def __init__(self, kind: Kind, cause: str) -> None:
        super().__init__(cause)
        self.kind = kind


class CannotRun(BadInput):
    """Something failed that is not the student's code, so no result would mean anything."""


class Kernel:
    """Runs the functions of `kernel_side`. Nothing that the kernel prints is kept."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.process: subprocess.Popen[bytes] | None = None
        self._private = tempfile.TemporaryDirectory(prefix="kernel-", ignore_cleanup_errors=True)
        self.private = Path(self._private.name)

    def command(self, arguments: list[str]) -> list[str]:
        return arguments

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def watch(self) -> None:
        """Called several times a second during a call; may raise Stopped."""

    def start(self) -> None:
        file, transport = self.private / "kernel.json", "tcp" if os.name == "nt" else "ipc"
        address = "127.0.0.1" if transport == "tcp" else str(self.private / "socket")
        key = os.urandom(16).hex().encode()
        _, connection = write_connection_file(str(file), ip=address, transport=transport, key=key)
        # -P keeps the folder off sys.path, where a student's numpy.py would shadow the real one.
        launch = "import runpy, sys; sys.path.append(sys.argv.pop(1)); "
        launch += "runpy.run_module('ipykernel_launcher', run_name='__main__')"
        arguments = [sys.executable, "-P", "-c", launch, str(PACKAGE.parent)]
        arguments += ["-f", str(file), "--HistoryManager.enabled=False"]
        arguments += ["--IPKernelApp.capture_fd_output=False", "--InteractiveShell.cache_size=0"]
        arguments += ["--InteractiveShellApp.ignore_cwd=True"]
        fixed = {"PYTHONHASHSEED": "0", "MPLBACKEND": "agg", "IPYTHONDIR": str(self.private)}
        fixed |= {f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")}
        if os.name != "nt":  # the kernel ends when we do; Windows would read this as a handle
            fixed["JPY_PARENT_PID"] = str(os.getpid())
        self.process = subprocess.Popen(
            self.command(arguments),
            cwd=self.folder,
            env=self.environment() | fixed,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self.client = BlockingKernelClient()
        self.client.load_connection_info(connection)
        self.client.start_channels(iopub=False, stdin=False, hb=False, control=False)
        try:
            self.call(_STARTING_SECONDS, "begin")
        except Stopped as error:
            raise CannotRun(f"the kernel did not start: {error}") from None

    def call(self, seconds: float, function: str, *arguments: Any) -> Any:
        """Call a function of `kernel_side`, with JSON arguments and a JSON result."""
        assert self.process, "the kernel is not running"
        expression = f"{_KERNEL_SIDE}.dispatch({function!r}, {json.dumps(arguments)!r})"
        self.client.execute("", user_expressions={"result": expression}, allow_stdin=False)
        deadline = time.monotonic() + seconds
        try:
            while True:
                try:
                    reply = self.client.shell_channel.get_msg(timeout=0.1)  # type: ignore[attr-defined]
                    break
                except queue.Empty:
                    self.watch()
                    if self.process.poll() is not None:
                        raise Stopped(Kind.CRASH, "the kernel died") from None
                    if time.monotonic() > deadline:
                        raise Stopped(Kind.TIMEOUT, f"it ran for over {seconds:.0f} s") from None
            try:
                text = reply["content"]["user_expressions"]["result"]["data"]["text/plain"]
                return json.loads(ast.literal_eval(text))
            except (KeyError, ValueError, SyntaxError):
                raise Stopped(Kind.CRASH, "the kernel stopped working") from None
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.client.shell_channel.close()
            self.client.context.destroy(linger=0)
            self.process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._private.cleanup()
