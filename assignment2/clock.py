"""Measuring time for the time limits, so that a busy or paused machine costs a student nothing."""

import _thread
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from types import FrameType

import psutil

TICK = 0.1
#: Code that sleeps may take this many times its limit in wall-clock time.
_WALL_FACTOR = 4
#: The states of a process that would run if it could. Only Linux tells `running` from asleep.
_HELD = {psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP}
_HELD |= {psutil.STATUS_RUNNING} if sys.platform == "linux" else set()


class Clock:
    """A count of some processes' CPU time, plus a share of the time that they choose to sleep."""

    def __init__(self) -> None:
        self.spent = 0.0
        #: Seconds for which the machine has kept the processes from running, without a break.
        self.stalled = 0.0
        self._cpu, self._then = 0.0, time.monotonic()

    def read(self, processes: Iterable[psutil.Process], counts: bool = True) -> None:
        """Update the clock, charging the time since the last call if `counts` is true.

        Call this about once every `TICK` seconds.
        """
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
            self.spent += used if is_held else max(used, passed / _WALL_FACTOR)


class TooLong(BaseException):
    """Raised to stop code that is past its time limit.

    It is not an Exception, so that the code is unlikely to catch it.
    """


def _interrupt() -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # only this ends the main thread's sleep, but a sandbox may refuse
            return signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    _thread.interrupt_main()


def within(
    seconds: float, action: Callable[[], object], progress: Callable[[], object] = lambda: None
) -> bool:
    """Run `action` in this thread for at most `seconds`, and return whether it finished.

    It is interrupted as Jupyter's stop button would do it. Outside the main thread there is no
    limit.

    Time counts as a `Clock` counts it, and starts again whenever the value of `progress` changes.
    """
    if threading.current_thread() is not threading.main_thread():
        action()
        return True
    ended, too_long, is_running, spent = threading.Event(), TooLong(), True, 0.0

    def watch() -> None:
        nonlocal spent
        cpu, reached = time.process_time(), progress()
        while not ended.wait(TICK):
            used, cpu = time.process_time() - cpu, time.process_time()
            spent += used if used > TICK / 50 else TICK / _WALL_FACTOR
            if reached != (reached := progress()):
                spent = 0
            if spent > seconds:
                _interrupt()

    def on_interrupt(number: int, frame: FrameType | None) -> None:
        if spent <= seconds and callable(previous):
            previous(number, frame)
        elif spent > seconds and is_running:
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
