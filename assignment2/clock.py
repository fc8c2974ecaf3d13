"""Time as the limits count it, so that a busy or a paused machine costs a student nothing."""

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
#: Code that sleeps gets this many times its limit.
_WALL_FACTOR = 4
#: The states of a process that would run if it could. Only Linux tells `running` from asleep.
_HELD = {psutil.STATUS_STOPPED, psutil.STATUS_TRACING_STOP, psutil.STATUS_DISK_SLEEP}
_HELD |= {psutil.STATUS_RUNNING} if sys.platform == "linux" else set()


class Clock:
    """Counts the CPU time of some processes, and a share of the time that they choose to sleep."""

    def __init__(self) -> None:
        self.spent = 0.0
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
            self.spent += used if is_held else max(used, passed / _WALL_FACTOR)


class TooLong(BaseException):
    """Not an Exception, so that the code which it stops is unlikely to catch it."""


def _interrupt() -> None:
    if sys.platform != "win32":
        with suppress(OSError):  # only this ends the main thread's sleep, but a sandbox may refuse
            return signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
    _thread.interrupt_main()


def within(
    seconds: float, action: Callable[[], object], progress: Callable[[], object] = lambda: None
) -> bool:
    """Run `action` here, interrupting it as the stop button would. Return whether it finished.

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
