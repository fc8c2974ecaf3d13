"""The receipt: what passed at home, and with which versions. It is a witness, and earns nothing."""

import ast
import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from assignment2.installation import PACKAGE, versions
from assignment2.notebook.files import digest
from assignment2.notebook.script import Script
from assignment2.notebook.statements import reached
from assignment2.running.outcomes import Outcome

_FORMAT = 1


def describe(versions: Any) -> str:
    pairs = versions.items() if isinstance(versions, dict) else ()
    return ", ".join(f"{name} {version}" for name, version in pairs)[:200]


def _checks() -> str:
    return digest([path.read_bytes().split() for path in sorted(PACKAGE.glob("checks/*.py"))])


def _inputs(script: Script, exercise: str) -> str:
    """Of a public test, what it is given, and the student's code. Each Python gets the same."""
    test_step = script.test_steps(exercise)[0]
    given = reached([s for s in script.before(test_step) if s.provided], test_step.reads)
    texts = [ast.get_source_segment(s.source, s.node) for s in (*given, *test_step.statements)]
    return digest(texts, list(dict.fromkeys(statement.source for statement in script.own)))


def write_receipt(
    scripts: Mapping[str, Script], outcomes: Mapping[str, Mapping[str, Outcome]], handout: int = 0
) -> bytes:
    """`outcomes` are by notebook, and then by exercise. `handout` is the edition's number."""
    tests = {
        exercise: {"passed": outcome.share == 1, "inputs": _inputs(scripts[name], exercise)}
        for name in outcomes
        for exercise, outcome in outcomes[name].items()
    }
    fields = {"format": _FORMAT, "versions": versions(), "checks": _checks(), "tests": tests}
    return json.dumps(fields | {"handout": handout}, indent=1).encode()


def handout_in(receipt: bytes | None) -> int:
    """0 if it does not say."""
    with suppress(ValueError, KeyError, TypeError, RecursionError, OverflowError):
        return max(0, int(json.loads(receipt or "")["handout"]))
    return 0


class LocalPass(NamedTuple):
    #: The versions that the receipt lists. None if the evidence is the notebook's saved output.
    versions: str | None


def passed_locally(receipt: bytes | None, script: Script, exercise: str) -> LocalPass | None:
    """Return the evidence that today's public test passed on the student's machine, if any."""
    with suppress(ValueError, KeyError, TypeError, RecursionError):
        fields = json.loads(receipt or "")
        if fields["checks"] != _checks():
            return None
        if (test := fields["tests"][exercise])["inputs"] == _inputs(script, exercise):
            return LocalPass(describe(fields["versions"])) if test["passed"] else None
    is_same_test = not script.settings_changed(script.test_steps(exercise)[0])
    return LocalPass(None) if script.has_a_current_tick(exercise) and is_same_test else None
