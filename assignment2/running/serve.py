"""The processes of a run: a judge, which answers the grader, and under it the student's kernel.

On Linux, a first process imports the libraries once, and each judge is a copy of it. A kernel is
copied from its judge before the judge has read anything, so it inherits no secret.
"""

import ctypes
import gc
import json
import os
import queue
import random
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any, NoReturn

import numpy as np

from assignment2.running.judge import Judge
from assignment2.running.shell import shell
from assignment2.running.wire import ConnectionLost, JudgeWire, KernelWire, Printed

#: Options of Linux's prctl. No other process can read the memory or use the pipes of one that is
#: not dumpable. A subreaper adopts orphans, so that none of a run's processes is lost from sight.
_DUMPABLE, _SUBREAPER = 4, 36


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux" and ctypes.CDLL(None).prctl(option, value, 0, 0, 0):
        raise OSError(f"prctl {option} failed")


def _prepare(imports: list[str]) -> tuple[IO[bytes], IO[bytes]]:
    """Do what every start would otherwise repeat, and return the pipes to the parent."""
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    sys.stdout, sys.dont_write_bytecode = Printed(), True
    shell()
    for source in imports:
        with suppress(Exception):  # it will fail again in the notebook, and be reported there
            exec(source, {})
    # A generator made without a seed draws one from `random`, so that reruns agree.
    vars(np.random.bit_generator)["randbits"] = random.getrandbits
    gc.freeze()  # or each start would search all of torch's objects for garbage, again and again
    gc.set_threshold(50_000)  # a treebank is a million objects, and none of them is garbage
    gc.enable()
    return pipes


def _be_the_kernel(reader: IO[bytes], writer: IO[bytes]) -> NoReturn:
    """Answer the judge's calls until the connection ends, and then exit."""
    kill = os.kill

    def kill_or_exit(pid: int, number: int) -> None:
        """Exit if the code kills its own process, or the grader would blame the machine."""
        if pid == os.getpid() and number in (9, signal.SIGTERM):
            os._exit(1)
        kill(pid, number)

    os.kill = kill_or_exit
    try:
        KernelWire(reader, writer).serve()
    finally:
        os._exit(1)


def _reply(replies: IO[bytes], token: str | None, result: Any, exit_code: int | None) -> None:
    text = json.dumps([token, result, exit_code], ensure_ascii=False, default=lambda _: None)
    replies.write(f"\n{text}\n".encode(errors="replace"))
    replies.flush()


def _be_the_judge(
    requests: IO[bytes], replies: IO[bytes], wire: JudgeWire, wait: Callable[[], int]
) -> NoReturn:
    """Answer the grader's requests for ever. `wait` returns the exit code of an ended kernel."""
    judge, lines, has_begun = Judge(wire), queue.SimpleQueue[bytes](), False

    def listen() -> None:
        for line in requests:
            lines.put(line)
        os.kill(0, 9)  # the grader has gone, so end every process of the run

    threading.Thread(target=listen, daemon=True).start()
    while True:
        line = lines.get()
        # What comes before "begin" was meant for a judge that has been killed.
        if not (has_begun := has_begun or line.endswith(b'"begin", []]\n')) or line.isspace():
            continue
        token, method, arguments = json.loads(line)
        try:
            _reply(replies, token, getattr(judge, method)(*arguments), None)
        except BaseException as error:
            has_ended = isinstance(error, ConnectionLost) and isinstance(error.__cause__, EOFError)
            _reply(replies, token, None, wait() if has_ended else 1)


def _fork_the_kernel(requests: IO[bytes], replies: IO[bytes]) -> tuple[JudgeWire, int]:
    (kernel_in, judge_out), (judge_in, kernel_out) = os.pipe(), os.pipe()
    if not (pid := os.fork()):
        for pipe in (requests, replies, os.fdopen(judge_in), os.fdopen(judge_out, "w")):
            pipe.close()
        _prctl(_DUMPABLE, 1)
        _be_the_kernel(os.fdopen(kernel_in, "rb"), os.fdopen(kernel_out, "wb"))
    os.close(kernel_in)
    os.close(kernel_out)
    return JudgeWire(os.fdopen(judge_in, "rb"), os.fdopen(judge_out, "wb")), pid


def serve(role: str, *imports: str) -> None:
    """Run this process in the given `role`, having first run the `imports`.

    "forks" forks a new judge, with its kernel, whenever the last judge ends. "judge" is for systems
    that cannot fork: it starts this program again in the role "kernel".
    """
    if role == "judge":
        _prctl(_DUMPABLE, 0)
        command: Any = [sys.executable, *sys.orig_argv[1 : -len(imports) - 1], "kernel", *imports]
        kernel: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        _be_the_judge(*_prepare([]), JudgeWire(kernel.stdout, kernel.stdin), kernel.wait)
    requests, replies = _prepare(list(imports))
    if role == "kernel":
        _be_the_kernel(requests, replies)
    _prctl(_DUMPABLE, 0)
    _prctl(_SUBREAPER, 1)
    while judge := os.fork():
        while (ended := os.wait())[0] != judge:
            pass
        _reply(replies, None, None, os.waitstatus_to_exitcode(ended[1]))
    wire, pid = _fork_the_kernel(requests, replies)
    _be_the_judge(requests, replies, wire, lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
