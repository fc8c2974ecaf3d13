"""Every name of 1.0 that has moved, and the importer that still finds it in its old place.

Those that give an answer away have moved to `grader`, so only staff can import them.
"""

import pkgutil
import re
import sys
from collections.abc import Callable
from functools import partial, wraps
from importlib import import_module
from importlib.abc import InspectLoader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from inspect import isfunction
from types import ModuleType
from typing import Any, TypeVar, cast

from assignment2.runtime.notebooks import Cell, Notebook, Role, with_needed

_Function = TypeVar("_Function")
#: Old to new. An entry for a module covers all of its names that have no entry of their own.
#: A function here stands for one that has become a property, or takes other arguments now.
MOVED: dict[str, str | Callable[..., Any]] = {
    "assignment2.checks.arrays:central_difference": "grader.version_1_0:central_difference",
    "assignment2.checks.core:NOT_STARTED": "assignment2.checks.core:Kind.NOT_STARTED",
    "assignment2.checks.recorded:LEGAL": "grader.version_1_0:LEGAL",
    "assignment2.checks.recorded:legal": "grader.version_1_0:legal",
    "assignment2.definitions": "assignment2.runtime.definitions",
    "assignment2.definitions:DEFINED": "assignment2.runtime.kernel_side:DEFINED",
    "assignment2.definitions:MissingAnswer": "assignment2.runtime.answers:MissingAnswer",
    "assignment2.definitions:execute": "assignment2.runtime.names:execute",
    "assignment2.definitions:load_answers": "assignment2.runtime.answers:load_answers",
    "assignment2.definitions:locate": "assignment2.runtime.answers:locate",
    "assignment2.definitions:new_module": "assignment2.runtime.names:new_module",
    "assignment2.errors": "assignment2.attachment_errors",
    "assignment2.homework": "assignment2.runtime.check",
    "assignment2.homework:find_notebooks": "assignment2.runtime.home:find_notebooks",
    "assignment2.inside": "assignment2.runtime.kernel_side",
    "assignment2.kernel": "assignment2.runtime.kernel",
    "assignment2.notebooks": "assignment2.runtime.notebooks",
    "assignment2.notebooks:cell_name": lambda cell: Cell(cell).name,
    "assignment2.notebooks:exercise_of": lambda cell: Cell(cell).exercise,
    "assignment2.notebooks:grading": lambda cell: dict(Cell(cell).nbgrader),
    "assignment2.notebooks:has_tag": lambda cell, tag: tag in Cell(cell).tags,
    "assignment2.notebooks:is_blank": lambda cell: Cell(cell).is_blank,
    "assignment2.notebooks:is_bonus": lambda metadata: metadata.get("bonus") is True,
    "assignment2.notebooks:role": lambda cell: Cell(cell).role.value,
    "assignment2.problems": "assignment2.exceptions",
    "assignment2.problems:Plain": "assignment2.exceptions:Explained",
    "assignment2.running": "assignment2.runtime.outcomes",
    "assignment2.running:Run": "assignment2.runtime.readings:Run",
    "assignment2.running:Timing": "assignment2.runtime.readings:Timing",
    "assignment2.running:hidden_lines": "assignment2.runtime.notebooks:hidden_lines",
    "assignment2.running:needs": lambda notebook: _typed(notebook).needs(),
    "assignment2.running:with_needs": lambda name, notebooks: sorted(
        with_needed(name, {n: _typed(b) for n, b in notebooks.items() if n <= name}.get)
    ),
    "grader.archives": "grader.submission.archives",
    "grader.audit": "grader.authoring.audit",
    "grader.calibrate": "grader.authoring.calibrate",
    "grader.collect": "grader.lms.collect",
    "grader.collect:LARGEST_DOWNLOAD_GB": "grader.lms.downloads:LARGEST_DOWNLOAD_GB",
    "grader.course:TEMPLATES": "grader.files:TEMPLATES",
    "grader.course:notices": "grader.starting:notices",
    "grader.downloads": "grader.lms.downloads",
    "grader.downloads:Placed": "grader.lms.common:Placed",
    "grader.export": "grader.lms.export",
    "grader.files:digest": "assignment2.runtime.files:digest",
    "grader.gate": "grader.execution.gate",
    "grader.gradebook": "grader.scores.gradebook",
    "grader.gradebook:Mark": "grader.scores.log:Mark",
    "grader.gradebook:read_marks": "grader.scores.version_1_0:read_marks",
    "grader.gradebook:save_scores": "grader.scores.version_1_0:save_scores",
    "grader.gradebook:set_mark": "grader.scores.version_1_0:set_mark",
    "grader.grades": "grader.scores.standings",
    "grader.gradescope": "grader.lms.gradescope",
    "grader.grading": "grader.scores.update",
    "grader.grading:check_sandbox": "grader.execution.queue:check_sandbox",
    "grader.grading:default_jobs": "grader.execution.queue:default_jobs",
    "grader.grading:store": "grader.scores.version_1_0:store",
    "grader.handout": "grader.authoring.handout",
    "grader.handout:package_files": "grader.files:package_files",
    "grader.lateness": "grader.scores.lateness",
    "grader.marking": "grader.scores.formgrader",
    "grader.override": "grader.scores.override",
    "grader.pages:feedback_page": "grader.pages.feedback:feedback_page",
    "grader.pages:write_feedback": "grader.pages.feedback:write_feedback",
    "grader.pages:write_report": "grader.pages.report:write_report",
    "grader.plugins": "grader.lms.nbgrader",
    "grader.rebuild": "assignment2.runtime.cells",
    "grader.records": "grader.scores.records",
    "grader.release": "grader.authoring.release",
    "grader.release:student_notebook": "grader.authoring.handout:student_notebook",
    "grader.results": "grader.execution.results",
    "grader.runner": "grader.execution.runner",
    "grader.runner:library_digest": "grader.version_1_0:library_digest",
    "grader.runner:use_sandbox": lambda assignment: (
        not import_module("grader.execution.runner").why_not_sandboxed(assignment)
    ),
    "grader.runner:tests_in": lambda notebook: _typed(notebook).having(Role.TEST),
    "grader.sandbox": "grader.execution.sandbox",
    "grader.solutions": "grader.authoring.solutions",
    "grader.submission:Submission": "assignment2.runtime.copies:Submission",
    "grader.submission:assemble": "assignment2.runtime.copies:assemble",
    "grader.submission:evidence": "assignment2.runtime.copies:evidence",
    "grader.submission:read_notebook_bytes": "assignment2.runtime.copies:read_notebook_bytes",
}


def _typed(value: Any) -> Any:
    """1.0's notebooks were plain dicts. Give them, and dicts of them, today's types."""
    if isinstance(value, dict) and isinstance(value.get("cells"), list):
        return Notebook({"bonus": False} | value, cells=list(map(Cell, value["cells"])))
    if type(value) is dict and any(isinstance(v, dict) and "cells" in v for v in value.values()):
        return {name: _typed(notebook) for name, notebook in value.items()}
    return value


def taking_dicts(value: _Function) -> _Function:
    """Make a function of notebooks take 1.0's too. Anything else is returned as it is."""
    if not isfunction(value) or not re.search(r"\.Notebook\b", str(value.__annotations__)):
        return value

    @wraps(value)
    def converting(*arguments: Any, **options: Any) -> Any:
        return value(*map(_typed, arguments), **{k: _typed(v) for k, v in options.items()})

    return cast(_Function, converting)


def _look_up(module: str, name: str) -> Any:
    if f"{module}.{name}" in MOVED:
        return import_module(f"{module}.{name}")
    new = MOVED.get(f"{module}:{name}")
    if name == "__all__":  # for `import *`
        names = [*vars(import_module(str(MOVED.get(module, module))))]
        names += [old.partition(":")[2] for old in MOVED if old.startswith(f"{module}:")]
        return [n for n in names if n[0] != "_" and hasattr(sys.modules[module], n)]
    if not new and (module not in MOVED or name.startswith("__")):
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    if callable(new):
        return new
    try:
        return taking_dicts(pkgutil.resolve_name(new or f"{MOVED[module]}:{name}"))
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("grader"):
            raise
        raise AttributeError(f"{module}.{name} gives an answer away; only staff have it") from None


class _Remembering(SourceFileLoader):
    """Loads a module that is still there, but has lost some of its names."""

    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        keep_old_names(module.__name__)


class _OldPlaces(MetaPathFinder, InspectLoader):
    """Supplies each module that is gone, to `import` and to `python -m`."""

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if fullname in MOVED:
            return ModuleSpec(fullname, self)
        has_lost_names = any(old.startswith(f"{fullname}:") for old in MOVED)
        spec = PathFinder.find_spec(fullname, path) if has_lost_names else None
        if spec and spec.origin:
            spec.loader = _Remembering(fullname, spec.origin)
        return spec

    def is_package(self, fullname: str) -> bool:
        return False

    def get_source(self, fullname: str) -> str:
        return f"__import__('runpy').run_module({MOVED[fullname]!r}, run_name='__main__')"

    def exec_module(self, module: ModuleType) -> None:
        keep_old_names(module.__name__)


def keep_old_names(module: str) -> None:
    """Let a module answer for the names that it has lost, and a package for its modules."""
    vars(sys.modules[module])["__getattr__"] = partial(_look_up, module)
    if not any(isinstance(finder, _OldPlaces) for finder in sys.meta_path):
        sys.meta_path.insert(0, _OldPlaces())
