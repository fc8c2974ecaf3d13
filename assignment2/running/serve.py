"""A kernel's main loop: one line for each request, and one for each reply."""

import os
import signal
import threading
import time

import psutil

from assignment2.running import kernel_side


def _end_with_the_host() -> None:
    """Under bubblewrap there is no such variable, and bubblewrap does this itself."""
    host = int(os.environ["JPY_PARENT_PID"])
    while psutil.pid_exists(host):
        time.sleep(1)
    os._exit(1)


def _own_up_to_killing_itself() -> None:
    """The host blames the machine for a kernel that is killed, unless the code did it."""
    kill = os.kill

    def kill_or_exit(pid: int, number: int) -> None:
        if pid == os.getpid() and number in (9, signal.SIGTERM):
            os._exit(1)
        kill(pid, number)

    os.kill = kill_or_exit


def serve(forks: bool) -> None:
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)

    def reply(number: str, result: str) -> None:
        replies.write(f"\n[{number}, {result}]\n".encode())
        replies.flush()

    is_worker = False
    for line in requests:
        number, function, arguments = line.decode().split(" ", 2)
        if function == "begin":
            if forks and (worker := os.fork()):
                reply("null", str(os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])))
                continue
            is_worker = True
            _own_up_to_killing_itself()
            if "JPY_PARENT_PID" in os.environ:
                threading.Thread(target=_end_with_the_host, daemon=True).start()
        if is_worker or function == "prepare":  # no student's code may run in what is copied
            reply(number, kernel_side.dispatch(function, arguments))
    os._exit(0)
