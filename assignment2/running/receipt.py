"""The receipt: which public tests passed on the student's own machine, with which versions.

It earns no points. Grading uses it to flag a test that passed locally and fails for the grader.
"""

import ast
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from assignment2.installation import PACKAGE, versions
from assignment2.notebook.files import digest
from assignment2.notebook.script import Script
from assignment2.notebook.statements import dependencies_of
from assignment2.running.outcomes import Outcome

_FORMAT = 1


def describe_versions(versions: Any) -> str:
    """Return a receipt's package versions as one short line."""
    pairs = versions.items() if isinstance(versions, dict) else ()
    return ", ".join(f"{name} {version}" for name, version in pairs)[:200]


def _checks() -> str:
    """Return a digest of the public checks' code."""
    return digest([path.read_bytes().split() for path in sorted(PACKAGE.glob("checks/*.py"))])


def _inputs(script: Script, exercise: str) -> str:
    """Return a digest of a public test, the set-up that it uses, and the student's code.

    It is made from the source text, so that every version of Python gets the same digest.
    """
    test_step = script.test_steps(exercise)[0]
    given = dependencies_of([s for s in script.before(test_step) if s.provided], test_step.reads)
    texts = [ast.get_source_segment(s.source, s.node) for s in (*given, *test_step.statements)]
    return digest(texts, list(dict.fromkeys(statement.source for statement in script.own)))


def write_receipt(
    scripts: Mapping[str, Script], outcomes: Mapping[str, Mapping[str, Outcome]], handout: int = 0
) -> bytes:
    """Return the contents of receipt.json.

    `outcomes` are by notebook, and then by exercise. `handout` is the handout version's number.
    """
    tests = {
        exercise: {"passed": outcome.share == 1, "inputs": _inputs(scripts[name], exercise)}
        for name in outcomes
        for exercise, outcome in outcomes[name].items()
    }
    fields = {"format": _FORMAT, "versions": versions(), "checks": _checks(), "tests": tests}
    return json.dumps(fields | {"handout": handout}, indent=1).encode()


def handout_in(receipt: bytes | None) -> int:
    """Return the number of the handout version that a receipt names, or 0 if it names none."""
    with suppress(ValueError, KeyError, TypeError, RecursionError, OverflowError):
        return max(0, int(json.loads(receipt or "")["handout"]))
    return 0


class LocalPass(NamedTuple):
    """Evidence that a public test passed on the student's own machine."""

    #: The versions that the receipt lists. None if the evidence is the notebook's saved output.
    versions: str | None


def passed_locally(receipt: bytes | None, script: Script, exercise: str) -> LocalPass | None:
    """Return the evidence that today's public test passed on the student's machine, if any."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        fields = json.loads(receipt or "")
        if fields["checks"] != _checks():
            return None
        if (test := fields["tests"][exercise])["inputs"] == _inputs(script, exercise):
            return LocalPass(describe_versions(fields["versions"])) if test["passed"] else None
    is_same_test = not script.settings_changed(script.test_steps(exercise)[0])
    return LocalPass(None) if script.has_current_saved_pass(exercise) and is_same_test else None
