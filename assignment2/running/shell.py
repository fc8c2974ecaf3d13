"""IPython, for the magics in a student's cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


class _Unattended(InteractiveShell):
    """Nobody is watching, so there is no terminal, no picture and no debugger."""

    system = InteractiveShell.system_raw

    def enable_gui(self, gui: Any = None) -> None:
        pass

    def enable_matplotlib(self, gui: Any = None) -> tuple[None, str]:
        return None, "agg"


def shell(module: ModuleType | None = None) -> InteractiveShell:
    """This process's shell. If there is none, one is made, around `module` or a new __main__."""
    if InteractiveShell.initialized():
        return InteractiveShell.instance()
    config = Config(HistoryManager={"enabled": False})
    return _Unattended.instance(config=config, user_module=module)


@contextmanager
def magics_in(module: ModuleType) -> Iterator[None]:
    """Let magics work on another notebook's names."""
    ipython = shell(ModuleType("answers"))
    before = ipython.user_module, ipython.user_ns
    vars(module)["get_ipython"] = ipython.get_ipython
    ipython.user_module, ipython.user_ns = module, vars(module)
    try:
        yield
    finally:
        ipython.user_module, ipython.user_ns = before
