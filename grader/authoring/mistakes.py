"""Recording how catalogued mistakes behave, so that a check can name one without holding it."""

import io
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from assignment2.cases import leave_in
from assignment2.checks import exam
from assignment2.checks.cases import Behaviour
from assignment2.notebook.notebooks import Role, hidden_lines
from assignment2.running.kernel_side import DEFINED, test
from assignment2.running.kernel_side import open_notebook as open_namespace
from assignment2.running.outcomes import Outcome, judge
from grader.authoring.audit import Attempt, catalogued, model_answers
from grader.masters import Masters, solved


def try_here(
    masters: Masters, attempts: Iterable[Attempt], is_public: bool = False
) -> Iterator[tuple[Attempt, Outcome]]:
    """As `try_answers` does, but in this process, which is quicker. For the staff's own code."""
    models = model_answers(masters)
    tests = {c.exercise: (name, c) for name, m in masters.items() for c in m.having(Role.TEST)}
    for attempt in attempts:
        name, cell = tests[attempt.exercise]
        open_namespace(name)
        with redirect_stdout(io.StringIO()), TemporaryDirectory() as folder, chdir(folder):
            leave_in(Path(), [])
            for each in solved(masters[name]).having(Role.SETUP, Role.ANSWER):
                exec(
                    attempt.source
                    if each.id == attempt.exercise
                    else models.get(each.id, each.source),
                    vars(DEFINED[name]),
                )
            source = cell.public if is_public else cell.source
            reports = test(name, source, hidden_lines(source))
        del DEFINED[name]
        yield attempt, judge(attempt.exercise, reports)


def record_mistakes(masters: Masters) -> bytes:
    """Behaviour that two kinds of mistake share names neither."""
    found: dict[str, list[tuple[Attempt, Behaviour]]] = defaultdict(list)
    attempts = [attempt for attempt in catalogued(masters) if attempt.hint]
    exam.heard.append(heard := list[tuple[str, Behaviour]]())
    for attempt, _ in try_here(masters, attempts, is_public=True):
        for place, behaviour in dict.fromkeys(heard):
            found[place].append((attempt, behaviour))
        heard.clear()
    exam.heard.remove(heard)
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
