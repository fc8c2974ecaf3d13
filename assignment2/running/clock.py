"""Time as the limits count it, so that a busy or a paused machine costs a student nothing."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import FrameType

import psutil

TICK = 0.1
#: Code that sleeps gets this many times its limit.
_WALL_FACTOR = 4
#: The states of a process that would run if it could. Only Linux tells `running` from asleep.
_HELD = {psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP}
_HELD |= {psutil.STATUS_RUNNING} if sys.platform == "linux" else set()


class Clock:
    """Counts the CPU time of some processes, and a share of the time that they choose to sleep."""

    def __init__(self) -> None:
        self.spent = 0.0
        #: The part of `spent` that was sleep.
        self.slept = 0.0
        #: For how long the machine has now kept them from running.
        self.stalled = 0.0
        self._cpu, self._then = 0.0, time.monotonic()

    def read(self, processes: Iterable[psutil.Process], counts: bool = True) -> None:
        """Call it about once a tick. The time since the last call is charged if it `counts`."""
        cpu, states, now = 0.0, set(), time.monotonic()
        for process in processes:
            with suppress(psutil.Error), process.oneshot():
                cpu += sum(process.cpu_times()[:4])
                states.add(process.status())
        # After a longer gap, whoever reads the clock was held up too.
        used, passed = max(0, cpu - self._cpu), min(now - self._then, 2 * TICK)
        self._cpu, self._then = cpu, now
        is_held = bool(states & _HELD)
        self.stalled = self.stalled + passed if counts and is_held and not used else 0
        if counts:
            slept = 0 if is_held else max(0, passed / _WALL_FACTOR - used)
            self.spent += used + slept
            self.slept += slept


class TooLong(BaseException):
    """Not an Exception, so that the code which it stops is unlikely to catch it."""


def _interrupt() -> None:
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:  # only a signal to the main thread itself ends its sleep
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def within(seconds: float, action: Callable[[], object]) -> bool:
    """Run `action` here, interrupting it as the stop button would. Return whether it finished."""
    if threading.current_thread() is not threading.main_thread():
        action()
        return True
    clock, ended, too_long, is_running = Clock(), threading.Event(), TooLong(), True

    def watch() -> None:
        ourselves = [psutil.Process()]
        clock.read(ourselves, counts=False)
        while not ended.wait(TICK):
            clock.read(ourselves)
            if clock.spent > seconds:
                _interrupt()

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        if clock.spent <= seconds and callable(previous):
            previous(number, frame)
        elif clock.spent > seconds and is_running:
            raise too_long

    previous = signal.signal(signal.SIGINT, on_interrupt)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        action()
        is_running = False
    except TooLong as error:
        if error is not too_long:
            raise
        return False
    finally:
        is_running = False
        ended.set()
        watcher.join()
        signal.signal(signal.SIGINT, previous or signal.default_int_handler)
    return True
