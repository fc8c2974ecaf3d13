"""What Restart and Run All makes of a notebook: its statements in order, with the tests among them.

The set-up and the tests are the master's. A script holds no hidden test, so a kernel may see it.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from assignment2.notebook.notebooks import Cell, Notebook, Role
from assignment2.notebook.statements import (
    DEFINITION,
    IMPORT,
    Statement,
    binds,
    codes_in,
    is_python,
    is_stub,
    reached,
    statements_of,
    to_python,
    transform,
    why_unreadable,
)

_INSTALLER = r"(pip3?|conda|mamba|micromamba|uv|apt|apt-get|brew)"
_INSTALLS = re.compile(
    rf"^([ \t]*)([%!].*\b{_INSTALLER} .*|{_INSTALLER} +(pip +)?)\b(install|uninstall|add) .*$", re.M
)
#: These cell magics run their cell as it is, so that it can be taken a statement at a time.
_TRANSPARENT = re.compile(r"\A(\s*)%%(time|prun|capture)( +-\S+)* *$", re.M)


@dataclass(frozen=True, eq=False)
class ScriptTest:
    """A place at which a test is run. A test that the student has copied has several."""

    exercise: str
    #: The public part of the master's test.
    source: str
    tags: Sequence[str]

    @cached_property
    def statements(self) -> list[Statement]:
        return statements_of("test", self.source)

    @cached_property
    def reads(self) -> set[str]:
        return {self.exercise}.union(*(statement.reads for statement in self.statements))


@dataclass
class Script:
    #: The names of the exercises that have an answer cell.
    answers: list[str]
    steps: list[Statement | ScriptTest] = field(default_factory=list)
    #: Why a cell could not be read, by the cell's name.
    broken: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: The exercises whose saved output shows that the whole public test passed, each with the
    #: number that Jupyter gave that run. 0 if it saved none.
    ticked: dict[str, int] = field(default_factory=dict)
    #: The same number for each code cell, by the cell's name.
    run_numbers: dict[str, int] = field(default_factory=dict)

    def has_a_current_tick(self, exercise: str) -> bool:
        """True if a test has a saved tick, and no code that its answer uses was run after that."""
        cells = [exercise, *(statement.cell for statement in reached(self.own, [exercise]))]
        last_run = max(self.run_numbers.get(cell, 0) for cell in cells)
        return exercise in self.ticked and not 0 < self.ticked[exercise] < last_run

    def test_steps(self, exercise: str | None = None) -> list[ScriptTest]:
        return [
            s for s in self.steps if isinstance(s, ScriptTest) and exercise in (None, s.exercise)
        ]

    def before(self, place: Statement | ScriptTest | None = None) -> list[Statement]:
        steps = self.steps[: self.steps.index(place)] if place else self.steps
        return [step for step in steps if isinstance(step, Statement)]

    @property
    def own(self) -> list[Statement]:
        return [statement for statement in self.before() if statement.is_own]

    @property
    def imports(self) -> list[str]:
        """The course's, which a kernel may make once for everyone."""
        return [s.code for s in self.before() if s.provided and isinstance(s.node, IMPORT)]

    def has_two_answers(self, exercise: str) -> bool:
        """Whether two cells define it in different ways."""
        written = [s for s in self.own if isinstance(s.node, DEFINITION) and not is_stub(s.node)]
        by_cell = {s.cell: s.code for s in written if s.sets == {exercise}}
        return len(set(by_cell.values())) > 1

    def settings_changed(self, test_step: ScriptTest) -> list[tuple[Statement, Statement]]:
        """(theirs, ours), wherever the student has replaced something that this test is given."""
        before, changed = self.before(test_step), {}
        for ours in reached([s for s in before if s.provided], test_step.reads):
            theirs = [s for s in before if not s.provided and ours.sets & binds(s.node)]
            if theirs and theirs[-1].is_own and not isinstance(ours.node, IMPORT):
                changed[theirs[-1]] = ours
        return list(changed.items())


def _without_installs(source: str) -> str:
    return source if is_python(source) else _INSTALLS.sub(r"\1pass", source)


def _as_run(source: str) -> str:
    """A cell as Python, without the commands that install packages."""
    source = _TRANSPARENT.sub(r"\1#", _without_installs(source))
    if not why_unreadable(source):
        return transform(source) if source.lstrip().startswith("%%") else to_python(source)
    if "\n" in source.strip():
        return source
    return f"get_ipython().run_cell({source!r}).raise_error()"  # it may be a magic without its %


def public_code(cells: Sequence[Cell]) -> set[str]:
    return {code for cell in cells for code in codes_in(cell.public)}


def _tests_in(
    source_notebook: Notebook, names: Sequence[str], name: str, codes: set[str]
) -> Iterator[tuple[Cell, set[str]]]:
    """The tests that a cell is a copy of, each with its public statements."""
    for test in source_notebook.having(Role.TEST):
        public = public_code([test])
        needed = len(public) if test.id in names else len(public) // 2 + 1
        if test.id == name or len(public & codes) >= needed > 0:
            yield test, public


def _test_step(test: Cell) -> ScriptTest:
    return ScriptTest(test.exercise, test.public, test.tags)


def _experiments(source_notebook: Notebook) -> set[str]:
    """The cells in which a student's own code counts as a demonstration."""
    return {cell.id for cell in source_notebook.having(Role.DEMO) if "experiment" in cell.tags}


def _cell_steps(
    script: Script, source_notebook: Notebook, names: Sequence[str], name: str, cell: Cell
) -> list[Statement | ScriptTest]:
    """A cell's statements, with the master's test in the place of the student's copy of it."""
    source = _as_run(cell.source) if cell.is_code else ""
    if fault := why_unreadable(source):
        script.broken[cell.id] = fault
    statements = statements_of(cell.id, source)
    given = public_code(source_notebook.having(Role.SETUP, Role.DEMO))
    is_experiment = name in _experiments(source_notebook)
    steps: list[Statement | ScriptTest] = [
        replace(s, copied=is_experiment or s.code in given) for s in statements
    ]
    codes = {statement.code for statement in statements}
    for test, public in _tests_in(source_notebook, names, name, codes):
        copies = [s for s in steps if isinstance(s, Statement) and s.code in public]
        steps.insert(steps.index(copies[-1]) if copies else len(steps), _test_step(test))
        # A test may set a name that the student goes on to use. One that trains is not run twice.
        kept = {s: replace(s, copied=True) for s in copies if s.sets and "slow" not in test.tags}
        steps = [kept.get(s, s) for s in steps if s in kept or s not in copies]  # type: ignore[arg-type]
        if cell.ran_without_error and public and public <= codes:
            script.ticked[test.exercise] = cell.get("run_number", 0)
    return steps


def _with_set_up_and_tests(
    source_notebook: Notebook, names: Sequence[str], cells: Sequence[list[Statement | ScriptTest]]
) -> Iterator[Statement | ScriptTest]:
    """Put in the set-up, and any test that is gone, ahead of whatever follows it in the master."""
    order = {cell.id: number for number, cell in enumerate(source_notebook.cells)}
    place = {test.exercise: order[test.id] for test in source_notebook.having(Role.TEST)}
    present = {step.exercise for steps in cells for step in steps if isinstance(step, ScriptTest)}
    absent = [test for test in source_notebook.having(Role.TEST) if test.exercise not in present]
    waiting = [cell for cell in source_notebook.cells if cell.role is Role.SETUP or cell in absent]

    def up_to(number: int) -> Iterator[Statement | ScriptTest]:
        while waiting and order[waiting[0].id] <= number:
            cell = waiting.pop(0)
            if cell.role is Role.TEST:
                yield _test_step(cell)
            else:
                yield from statements_of(cell.id, to_python(cell.source), provided=True)

    yield from up_to(
        min((order[c.id] for c in source_notebook.having(Role.ANSWER, Role.TEST)), default=0)
    )
    for name, steps in zip(names, cells, strict=True):
        yield from up_to(order.get(name, -1))
        for step in steps:
            if isinstance(step, ScriptTest):
                yield from up_to(place[step.exercise])
            yield step
    yield from up_to(len(order))


def _without_repeats(source_notebook: Notebook, script: Script) -> Iterator[Statement | ScriptTest]:
    """Leave out what was handed out and nothing of the student's uses, and needless stands."""
    # A class that is defined a second time is another class, which the tests would not know.
    set_up = {s.code for s in script.before() if s.provided and not s.code.startswith("class ")}
    demos = public_code(source_notebook.having(Role.DEMO, Role.TEST))
    experiments = _experiments(source_notebook)
    shown = [s for s in script.before() if s.copied and (s.code in demos or s.cell in experiments)]
    used = set(reached(shown, set().union(*(s.reads for s in script.own))))
    tested: set[str] = set()
    for step in script.steps:
        if isinstance(step, ScriptTest):
            if step.exercise not in tested:
                yield step
            tested.add(step.exercise)
        elif not step.copied or step.code in set_up or step in used:
            tested.clear()
            yield step


def write_script(source_notebook: Notebook, cells: Sequence[Cell], names: Sequence[str]) -> Script:
    """`names` has the master's cell that each of the student's `cells` stands for, or nothing."""
    script, steps = Script([c.id for c in source_notebook.having(Role.ANSWER)]), []
    for number, (cell, name) in enumerate(zip(cells, names, strict=True)):
        is_first = name and name not in names[:number]
        labelled = cell | {"id": name if is_first else f"cell {number + 1}"}
        steps.append(_cell_steps(script, source_notebook, names, name, labelled))
        script.run_numbers[labelled.id] = cell.get("run_number", 0)
    script.steps = list(_with_set_up_and_tests(source_notebook, names, steps))
    script.steps = list(_without_repeats(source_notebook, script))
    if any(cell.is_code and _without_installs(cell.source) != cell.source for cell in cells):
        script.notes.append("skipped a % or ! command that installs packages")
    return script
