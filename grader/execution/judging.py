"""Running one test at grading: in the judge, and in the kernel too for parts that need it."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace

from assignment2.checks.core import Kind
from assignment2.notebook.cells import RebuiltNotebook, rebuild
from assignment2.notebook.copies import Submission
from assignment2.notebook.files import digest
from assignment2.notebook.notebooks import Cell, Role, cells_in, gate_notebooks_for
from assignment2.notebook.review import flag
from assignment2.notebook.statements import Statement
from assignment2.running.outcomes import Outcome, Report, ends_the_test, outcome_of
from assignment2.running.run import Budget, SubmissionRun, Timing, in_the_kernel
from grader.course.assignment import Assignment
from grader.course.source_notebooks import solved
from grader.execution.gate import judge_challenge, judge_gate, predictions
from grader.execution.placement import Placement, SourceTest, is_scored_by_trees
from grader.execution.results import NotebookResult
from grader.execution.workspace import Workspace, workspace

Placements = Mapping[str, Placement]
_placements: dict[str, Placements] = {}
_placing = threading.Lock()


def timing(assignment: Assignment) -> Timing:
    limits = assignment.settings.limits
    return Timing(limits.test_seconds, limits.training_seconds, limits.total_seconds)


def model_work(
    assignment: Assignment, work: Mapping[str, RebuiltNotebook] | None = None
) -> Submission:
    """Return the model answers as a submission. A notebook in `work` replaces the model's."""
    source_notebooks = assignment.source_notebooks.items()
    work = {
        name: (work or {}).get(name) or rebuild(each, solved(each))
        for name, each in source_notebooks
    }
    return Submission(
        notebooks={name: rebuilt.notebook for name, rebuilt in work.items()},
        scripts={name: rebuilt.script for name, rebuilt in work.items()},
        own_files=dict(assignment.files),
    )


def _claimed(exercise: str, statements: Sequence[Statement], budget: Budget) -> Outcome:
    """Run statements in the kernel, and return the outcome that it reports, which is untrusted."""
    try:
        outcome = outcome_of(exercise, in_the_kernel(statements, budget))
        if 0 <= outcome.share <= 1:
            return replace(outcome, kinds=tuple(map(str, outcome.kinds)), is_hidden=False)
    except (TypeError, KeyError, AttributeError, ArithmeticError):
        pass
    return Outcome(0, (Kind.CRASH,), f"✗ {exercise}: the kernel's reply made no sense.")


class Judging:
    """Runs the tests of one submission, and keeps the figures from the tests that train."""

    def __init__(self, space: Workspace, assignment: Assignment, placements: Placements) -> None:
        self.space, self.assignment, self.placements = space, assignment, placements
        #: Figures and review flags, by exercise and share, since a copied test may run more than
        #: once.
        self.findings: dict[tuple[str, float], NotebookResult] = {}

    def in_the_judge(
        self, test: SourceTest, placement: Placement, budget: Budget
    ) -> Iterator[tuple[Statement, list[Report]]]:
        """Run the judge's statements of a test, and yield each one with its reports."""
        if not (statements := test.for_the_judge(placement)):
            return
        if test.is_custom and not test.trains and self.assignment.treebank:
            budget.call("know_dev", [[*vars(s).values()] for s in self.space.gold("dev")])
        set_up, ours = [*map(asdict, test.set_up())], str(self.space.course_folder)
        budget.call(
            "open_test", ours, test.answers, set_up, placement.uses_attributes or test.trains
        )
        folder = str(self.space.kernel.folder) if test.trains else ours
        for statement in statements:
            seeded = asdict(test.with_secret_seed(statement, self.assignment.secret))
            names = test.names_from_the_kernel(statement)
            yield statement, budget.call("test", seeded, test.hidden_lines, names, folder)

    def _outcome(self, test: SourceTest, budget: Budget, found: NotebookResult) -> Outcome:
        """Run a test in the kernel and the judge. The kernel's claim can only lower the score."""
        exercise, reports = test.cell.exercise, list[Report]()
        placement = self.placements.get(exercise, Placement())
        claimed = _claimed(exercise, test.for_the_kernel(placement), budget)
        if test.trains and not is_scored_by_trees(test.cell):
            line = str(budget.call("in_kernel", "last_printed"))
            stand_in = " (at grading, training sentences stand in for dev)" * ("dev" in line)
            found.printed[exercise] = line + stand_in
        for _, own in self.in_the_judge(test, placement, budget) if claimed.share else ():
            reports += own
            # A fixed answer in the wrong form may be tried again, so its hidden test must wait.
            is_malformed = (
                "form" in test.cell.tags and not outcome_of(exercise, reports).passes_in_public
            )
            if ends_the_test(reports) or is_malformed:
                break
        outcome = min(claimed, outcome_of(exercise, reports), key=lambda each: each.share)
        if outcome.share and test.hidden_but_unjudged(placement):
            found.review.append(flag("hidden-test-not-run", exercise=exercise))
        return outcome

    def _trained(self, test: SourceTest, budget: Budget, found: NotebookResult) -> Outcome:
        """Run a test that trains. The gate and the challenge are scored from their trees."""
        space, settings, tags = self.space, self.assignment.settings, test.cell.tags
        folder = space.kernel.folder
        if not is_scored_by_trees(test.cell):
            with space.training_trees_as_dev():
                return self._outcome(test, budget, found)
        for split in ("dev", "test"):
            path = predictions(folder, split if "gate" in tags else f"challenge_{split}")
            if not path.is_dir():
                path.unlink(missing_ok=True)
        outcome = self._outcome(test, budget, found)
        if "challenge" in tags:
            return judge_challenge(outcome, space.gold_files, folder, settings.bands, found)
        space.kernel.keep_files()
        gate = settings.gate if test.cell.nbgrader["points"] else 0  # so there is no near miss
        return judge_gate(outcome, space.gold_files, folder, gate, found)

    def run_test(self, notebook: str, cell: Cell, budget: Budget) -> Outcome:
        test, found = (
            SourceTest(self.assignment.source_notebooks[notebook], cell),
            NotebookResult(digest=""),
        )
        outcome = (self._trained if test.trains else self._outcome)(test, budget, found)
        self.findings[cell.exercise, outcome.share] = found
        return outcome


def _try_the_model_answers(assignment: Assignment, tests: Mapping[str, SourceTest]) -> Placements:
    """Run these tests on the model answers, and return the placement that each one needs."""
    placements, any_trains = dict[str, Placement](), any(test.trains for test in tests.values())

    def place(notebook: str, cell: Cell, budget: Budget) -> Outcome:
        if not (test := tests.get(cell.exercise)):
            is_needed = any_trains and "gate" in cell.tags
            return judging.run_test(notebook, cell, budget) if is_needed else Outcome(1)
        in_the_kernel(test.for_the_kernel(Placement()), budget)
        for placement in (Placement(), Placement(uses_attributes=True)):
            tried = judging.in_the_judge(test, placement, budget)
            if not (failing := {s.index for s, own in tried if outcome_of("", own).share < 1}):
                break
        # If it fails in the kernel too, the test or the model answer is simply wrong.
        if not failing or _claimed("", test.for_the_judge(Placement()), budget).share == 1:
            placements[cell.exercise] = replace(placement, unjudged=frozenset(failing))
        return Outcome(1)

    source_notebooks, limits = assignment.source_notebooks, timing(assignment)
    names = {
        n
        for n, each in source_notebooks.items()
        if any(c.exercise in tests for c in each.having(Role.TEST))
    }
    names |= gate_notebooks_for(names, source_notebooks) if any_trains else set()
    with workspace(assignment, []) as space:
        judging, thrice = Judging(space, assignment, {}), Timing(3 * limits.test, 3 * limits.slow)
        run = SubmissionRun(space.kernel, model_work(assignment), sorted(names), thrice, place)
        for name in run.names:
            run.notebook(name)
    return placements


def source_tests(assignment: Assignment) -> dict[str, SourceTest]:
    """Return every test in the source notebooks, by exercise."""
    source_notebooks = assignment.source_notebooks.values()
    return {
        cell.exercise: SourceTest(each, cell)
        for each in source_notebooks
        for cell in each.having(Role.TEST)
    }


def placements_for(assignment: Assignment) -> Placements:
    """Return the placement of each test that the instructor wrote, by exercise.

    They are found by trying those tests on the model answers, once in each process.
    """
    code = cells_in(assignment.source_notebooks, Role.SETUP, Role.ANSWER, Role.TEST)
    key = digest([(cell.id, cell.tags, cell.source) for cell in code], assignment.files)
    with _placing:
        if key not in _placements:
            custom = {name: t for name, t in source_tests(assignment).items() if t.is_custom}
            _placements[key] = _try_the_model_answers(assignment, custom) if custom else {}
        return _placements[key]
