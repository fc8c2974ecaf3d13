"""An IPython shell, to run the magics in a student's cells."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from traitlets.config import Config

_PYPLOT = "matplotlib.pyplot"


class _Unattended(InteractiveShell):
    """A shell with no terminal, pictures or debugger, since nobody is watching."""

    system = InteractiveShell.system_raw

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
        return None, "agg"


def shell(module: ModuleType | None = None) -> InteractiveShell:
    """Return this process's shell. If there is none, make one around `module` or a new __main__."""
    if InteractiveShell.initialized():
        return InteractiveShell.instance()
    config = Config(HistoryManager={"enabled": False})
    return _Unattended.instance(config=config, user_module=module)


@contextmanager
def borrowing_the_shell(module: ModuleType) -> Iterator[None]:
    """Make magics use another notebook's `module`, and hide that notebook's output and pictures."""
    ipython = shell(ModuleType("answers"))
    before = ipython.user_module, ipython.user_ns
    figures = set(_figures())
    vars(module)["get_ipython"] = ipython.get_ipython
    ipython.user_module, ipython.user_ns = module, vars(module)
    try:
        with capture_output():
            yield
    finally:
        ipython.user_module, ipython.user_ns = before
        for number in set(_figures()) - figures:
            sys.modules[_PYPLOT].close(number)


def _figures() -> list[int]:
    return sys.modules[_PYPLOT].get_fignums() if _PYPLOT in sys.modules else []
