"""The judge: the process that runs the tests. It runs none of the student's code.

Each answer is a `Remote` here, so calling it sends the arguments to the kernel and brings the
result back as data. Hidden tests, seeds and expected values never leave this process.
"""

import importlib
import os
import sys
from contextlib import suppress
from typing import Any

import assignment2
from assignment2 import Sentence, datasets, load_answers
from assignment2.notebook.statements import Statement
from assignment2.running import kernel_side
from assignment2.running.names import execute
from assignment2.running.outcomes import Report, seed_everything, try_statement
from assignment2.running.wire import JudgeWire, Remote


class Judge:
    """The judge's commands. The grader calls them by name, with JSON arguments and results."""

    def __init__(self, wire: JudgeWire) -> None:
        self.wire, self.namespace = wire, dict[str, Any]()
        self._load_treebank = datasets.load_treebank

    def begin(self) -> None:
        """Wait for the kernel to start, and make `load_answers` run in the kernel from now on."""
        self.wire.call(kernel_side.last_printed)
        vars(assignment2)["load_answers"] = lambda path: self.wire.call(load_answers, str(path))

    def in_kernel(self, function: str, *arguments: Any) -> Any:
        """Call the function of this name in `kernel_side`, in the kernel."""
        return self.wire.call(getattr(kernel_side, function), *arguments)

    def know_dev(self, sentences: list[list[Any]]) -> None:
        """Make `load_treebank` return these sentences for dev.

        No file that the sandbox can read has dev's trees.
        """

        def load_treebank(name: str, split: str) -> list[Sentence]:
            if split == "dev":
                return [Sentence(*map(list, fields)) for fields in sentences]
            return self._load_treebank(name, split)

        for module in (assignment2, datasets):
            vars(module)["load_treebank"] = load_treebank

    def _fetch(self, names: list[str]) -> None:
        """Copy these names from the kernel.

        Any others are ignored, so it cannot replace a check.
        """
        values = self.in_kernel("values_of", names) if names else {}
        for name in (name for name in names if name in values):
            self.namespace[name] = value = values[name]
            if isinstance(value, Remote):
                value.__name__ = name

    def open_test(
        self, folder: str, answers: list[str], set_up: list[dict[str, Any]], attributes: bool
    ) -> None:
        """Start a test afresh, in the folder that has the course's own files.

        If a statement of the set-up fails, so will any test that needs it.
        """
        os.chdir(folder)
        if folder not in sys.path:
            sys.path.append(folder)
            importlib.invalidate_caches()
        self.wire.lent.clear()  # so that the kernel cannot call an earlier test's functions
        self.wire.allows_attributes, self.namespace = attributes, {"__name__": "the_test"}
        seed_everything()
        self._fetch(answers)
        for fields in set_up:
            with suppress(Exception):
                execute(Statement(**fields), self.namespace)
        self._fetch(answers)

    def test(
        self, fields: dict[str, Any], hidden_lines: list[int], names: list[str], folder: str
    ) -> list[Report]:
        """Run one statement of the test in `folder`, with the kernel's values for these `names`."""
        statement = Statement(**fields)
        self.wire.is_hidden = statement.touches(hidden_lines)
        try:
            os.chdir(folder)
            self._fetch(names)
            return try_statement(statement, self.namespace, hidden_lines)
        finally:
            self.wire.is_hidden = False
