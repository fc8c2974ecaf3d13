"""What the benchmarks share: the model answers, loaded from the source notebooks, and a timer."""

import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from assignment2 import load_answers
from grader.common.files import write_folder
from grader.course.source_notebooks import as_files, read_source_notebooks, solved, staff_folders

if TYPE_CHECKING:
    from assignment2.parsing import ParserCode


def _from_solved_notebooks(load: Callable[[], Any], answers: dict[str, str] | None = None) -> Any:
    """Call `load` in a temporary folder of solved notebooks, with any `answers` swapped in."""
    source_notebooks = read_source_notebooks(staff_folders())
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_folder(
            Path(), as_files({n: solved(each, answers) for n, each in source_notebooks.items()})
        )
        return load()


def model_answers(notebook: str) -> ModuleType:
    """Return one notebook's model answers as a module."""
    return _from_solved_notebooks(lambda: load_answers(f"{notebook}.ipynb"))


def model_parser(answers: dict[str, str] | None = None) -> "ParserCode":
    """Return the model answers' ParserCode. `answers` maps exercises to code to use instead."""
    return _from_solved_notebooks(lambda: load_answers("4_parser.ipynb").parser_code(), answers)


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, float]:
    """Call a function, and return its result and the wall-clock seconds that it took."""
    started = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - started
