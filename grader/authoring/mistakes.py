"""Recording how catalogued mistakes behave, so that a check can name one without its code."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from assignment2.checks import harness
from assignment2.checks.cases import Behaviour
from assignment2.notebook.notebooks import Role, hidden_lines
from assignment2.notebook.statements import statements_of
from assignment2.notebook.variants import write_cases_file
from assignment2.running.names import execute, new_module
from assignment2.running.outcomes import (
    Outcome,
    Report,
    ends_the_test,
    outcome_of,
    seed_everything,
    try_statement,
)
from grader.authoring.audit import Attempt, catalogued, model_answers
from grader.course.source_notebooks import SourceNotebooks, solved


def try_here(
    source_notebooks: SourceNotebooks, attempts: Iterable[Attempt], is_public: bool = False
) -> Iterator[tuple[Attempt, Outcome]]:
    """Run each attempt and its test in this process, as Jupyter would, and yield the outcomes.

    There is no sandbox, so use this only for the staff's own code.
    """
    models = model_answers(source_notebooks)
    tests = {
        c.exercise: (name, c)
        for name, each in source_notebooks.items()
        for c in each.having(Role.TEST)
    }
    for attempt in attempts:
        name, cell = tests[attempt.exercise]
        namespace, reports = vars(new_module(name)), list[Report]()
        sources = models | {attempt.exercise: attempt.source}
        with redirect_stdout(io.StringIO()), TemporaryDirectory() as folder, chdir(folder):
            write_cases_file(Path(), [])
            for each in solved(source_notebooks[name]).having(Role.SETUP, Role.ANSWER):
                for statement in statements_of(each.id, sources.get(each.id, each.source)):
                    execute(statement, namespace)
            seed_everything()
            source = cell.public if is_public else cell.source
            for statement in statements_of("test", source):
                if not ends_the_test(reports):
                    reports += try_statement(statement, namespace, hidden_lines(source))
        yield attempt, outcome_of(attempt.exercise, reports)


def record_mistakes(source_notebooks: SourceNotebooks) -> bytes:
    """Return the JSON that records how each mistake with a hint behaves on the public checks.

    Behaviour that two kinds of mistake share is left out, so that neither is named.
    """
    found: dict[str, list[tuple[Attempt, Behaviour]]] = defaultdict(list)
    attempts = [attempt for attempt in catalogued(source_notebooks) if attempt.hint]
    harness.behaviour_recorders.append(heard := list[tuple[str, Behaviour]]())
    for attempt, _ in try_here(source_notebooks, attempts, is_public=True):
        for place, behaviour in dict.fromkeys(heard):
            found[place].append((attempt, behaviour))
        heard.clear()
    harness.behaviour_recorders.remove(heard)
    hints: dict[tuple[str, str], int] = {}
    lines = []
    for place, own in sorted(found.items()):
        rows = []
        for attempt, behaviour in own:
            alike = [other for other, theirs in own if behaviour.matches(theirs)]
            if alike[0] is attempt and len({other.mistake for other in alike}) == 1:
                rows.append(
                    [hints.setdefault((attempt.mistake, attempt.hint), len(hints)), *behaviour]
                )
        lines.append(f"{json.dumps(place)}: {json.dumps(rows)}")
    mistakes, behaviours = (
        ",\n".join(rows) for rows in ([json.dumps(h, ensure_ascii=False) for h in hints], lines)
    )
    fields = '"format": 1', f'"mistakes": [\n{mistakes}\n]', f'"behaviours": {{\n{behaviours}\n}}'
    return ("{" + ",\n".join(fields) + "}\n").encode()
