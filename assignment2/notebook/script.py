"""Turning a notebook into a script: the statements and tests that Restart and Run All would run.

The set-up and the tests come from the source notebook. A script holds no hidden test, so it is safe
to send to a kernel.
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
    dependencies_of,
    is_python,
    is_stub,
    statements_of,
    to_python,
    transform,
    why_unreadable,
)

_INSTALLER = r"(pip3?|conda|mamba|micromamba|uv|apt|apt-get|brew)"
_INSTALLS = re.compile(
    rf"^([ \t]*)([%!].*\b{_INSTALLER} .*|{_INSTALLER} +(pip +)?)\b(install|uninstall|add) .*$", re.M
)
#: These cell magics run their cell unchanged, so they can be dropped and each statement run alone.
_TRANSPARENT = re.compile(r"\A(\s*)%%(time|prun|capture)( +-\S+)* *$", re.M)


@dataclass(frozen=True, eq=False)
class ScriptTest:
    """A place at which a test is run. A test that the student has copied has several."""

    exercise: str
    #: The public part of the source notebook's test.
    source: str
    tags: Sequence[str]

    @cached_property
    def statements(self) -> list[Statement]:
        return statements_of("test", self.source)

    @cached_property
    def reads(self) -> set[str]:
        """The names that the test uses, including its exercise's."""
        return {self.exercise}.union(*(statement.reads for statement in self.statements))


@dataclass
class Script:
    """A notebook's statements and tests, in the order in which they run."""

    #: The names of the exercises that have an answer cell.
    answers: list[str]
    steps: list[Statement | ScriptTest] = field(default_factory=list)
    #: Why a cell could not be read, by the cell's name.
    broken: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: The exercises whose saved output shows that the whole public test passed, each with the
    #: execution count of that run, or 0 if none was saved.
    saved_passes: dict[str, int] = field(default_factory=dict)
    #: The execution count of each cell, by the cell's name.
    run_numbers: dict[str, int] = field(default_factory=dict)

    def has_current_saved_pass(self, exercise: str) -> bool:
        """True if a test has a saved ✓, and no code that its answer uses was run after that."""
        cells = [exercise, *(statement.cell for statement in dependencies_of(self.own, [exercise]))]
        last_run = max(self.run_numbers.get(cell, 0) for cell in cells)
        return exercise in self.saved_passes and not 0 < self.saved_passes[exercise] < last_run

    def test_steps(self, exercise: str | None = None) -> list[ScriptTest]:
        """Return the places at which an exercise's test is run, or by default every test's."""
        return [
            s for s in self.steps if isinstance(s, ScriptTest) and exercise in (None, s.exercise)
        ]

    def before(self, place: Statement | ScriptTest | None = None) -> list[Statement]:
        """Return the statements that come before a step, or by default all the statements."""
        steps = self.steps[: self.steps.index(place)] if place else self.steps
        return [step for step in steps if isinstance(step, Statement)]

    @property
    def own(self) -> list[Statement]:
        """The statements that the student wrote."""
        return [statement for statement in self.before() if statement.is_own]

    @property
    def imports(self) -> list[str]:
        """The set-up's import statements, which a kernel may run once for all the notebooks."""
        return [s.code for s in self.before() if s.provided and isinstance(s.node, IMPORT)]

    def has_two_answers(self, exercise: str) -> bool:
        """True if two cells define this exercise in different ways."""
        written = [s for s in self.own if isinstance(s.node, DEFINITION) and not is_stub(s.node)]
        by_cell = {s.cell: s.code for s in written if s.sets == {exercise}}
        return len(set(by_cell.values())) > 1

    def settings_changed(self, test_step: ScriptTest) -> list[tuple[Statement, Statement]]:
        """Return (student's, course's) statements for each input of a test that was redefined."""
        before, changed = self.before(test_step), {}
        for ours in dependencies_of([s for s in before if s.provided], test_step.reads):
            theirs = [s for s in before if not s.provided and ours.sets & binds(s.node)]
            if theirs and theirs[-1].is_own and not isinstance(ours.node, IMPORT):
                changed[theirs[-1]] = ours
        return list(changed.items())


def _without_installs(source: str) -> str:
    return source if is_python(source) else _INSTALLS.sub(r"\1pass", source)


def _as_run(source: str) -> str:
    """Return a cell's source as plain Python, without the commands that install packages."""
    source = _TRANSPARENT.sub(r"\1#", _without_installs(source))
    if not why_unreadable(source):
        return transform(source) if source.lstrip().startswith("%%") else to_python(source)
    if "\n" in source.strip():
        return source
    return f"get_ipython().run_cell({source!r}).raise_error()"  # it may be a magic without its %


def public_code(cells: Sequence[Cell]) -> set[str]:
    """Return the normalised code of each statement in these cells, outside hidden tests."""
    return {code for cell in cells for code in codes_in(cell.public)}


def _tests_in(
    source_notebook: Notebook, names: Sequence[str], name: str, codes: set[str]
) -> Iterator[tuple[Cell, set[str]]]:
    """Yield each test that a cell is a copy of, with the code of its public statements."""
    for test in source_notebook.having(Role.TEST):
        public = public_code([test])
        needed = len(public) if test.id in names else len(public) // 2 + 1
        if test.id == name or len(public & codes) >= needed > 0:
            yield test, public


def _test_step(test: Cell) -> ScriptTest:
    return ScriptTest(test.exercise, test.public, test.tags)


def _experiments(source_notebook: Notebook) -> set[str]:
    """Return the ids of the cells in which a student's own code counts as a demonstration."""
    return {cell.id for cell in source_notebook.having(Role.DEMO) if "experiment" in cell.tags}


def _cell_steps(
    script: Script, source_notebook: Notebook, names: Sequence[str], name: str, cell: Cell
) -> list[Statement | ScriptTest]:
    """Return a cell's statements, with the course's test in place of the student's copy of it.

    A syntax error or a saved ✓ is recorded in `script`.
    """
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
            script.saved_passes[test.exercise] = cell.get("run_number", 0)
    return steps


def _with_set_up_and_tests(
    source_notebook: Notebook, names: Sequence[str], cells: Sequence[list[Statement | ScriptTest]]
) -> Iterator[Statement | ScriptTest]:
    """Yield the student's steps, with the set-up and any deleted test put in.

    Each goes ahead of whatever follows it in the source notebook.
    """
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
    """Yield the script's steps, without those that need not run.

    Those are handed-out demonstrations that the student's code does not use, and a test that is
    repeated with no statement in between.
    """
    # A class that is defined a second time is another class, which the tests would not know.
    set_up = {s.code for s in script.before() if s.provided and not s.code.startswith("class ")}
    demos = public_code(source_notebook.having(Role.DEMO, Role.TEST))
    experiments = _experiments(source_notebook)
    shown = [s for s in script.before() if s.copied and (s.code in demos or s.cell in experiments)]
    used = set(dependencies_of(shown, set().union(*(s.reads for s in script.own))))
    tested: set[str] = set()
    for step in script.steps:
        if isinstance(step, ScriptTest):
            if step.exercise not in tested:
                yield step
            tested.add(step.exercise)
        elif not step.copied or step.code in set_up or step in used:
            tested.clear()
            yield step


def build_script(source_notebook: Notebook, cells: Sequence[Cell], names: Sequence[str]) -> Script:
    """Build the script for a student's `cells`.

    `names` has, for each of them, the id of the matching cell in the source notebook, or "".
    """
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
