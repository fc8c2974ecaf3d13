"""Reading a submission for grading: its answers, its extra material, and any review flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assignment2.notebook.copies import Submission, assemble, with_course_files
from assignment2.notebook.files import HandedIn
from assignment2.notebook.review import flag
from assignment2.notebook.variants import case_numbers, is_the_solutions
from grader.course.assignment import Assignment
from grader.course.case_bank import by_exercise, with_answers
from grader.course.handout_history import history_of
from grader.course.source_notebooks import exercises
from grader.submission.answers import WrittenAnswer, code_digest, written_answers
from grader.submission.earlier_handout import HandoutChanges, changes_since_their_handout
from grader.submission.extras import ExtraMaterial, find_extras
from grader.submission.misplaced_code import misplaced_code
from grader.submission.personal_cases import not_by_hand, on_the_fixed_cases, other_cases
from grader.submission.student_results import help_used, saved_runs


@dataclass
class ParsedSubmission(Submission):
    """A `Submission`, with all that grading and marking can learn without running it."""

    extras: list[ExtraMaterial] = field(default_factory=list)
    written: dict[str, WrittenAnswer] = field(default_factory=dict)
    #: The digest of each exercise's answer.
    digests: dict[str, str] = field(default_factory=dict)
    #: By notebook, the file that a TA has chosen for it.
    copies: dict[str, str] = field(default_factory=dict)
    earlier: HandoutChanges = field(default_factory=HandoutChanges)
    #: By personal exercise, a review flag's code if the answer may be to another student's case.
    other_cases: dict[str, str] = field(default_factory=dict)
    #: The saved outputs that a TA sees beside written answers, by cell.
    saved: dict[str, list[ExtraMaterial]] = field(default_factory=dict)
    #: The cell on the help that they used. It has the handout's prompt even if they wrote nothing.
    help: str = ""

    @property
    def name_in_use(self) -> str:
        """The name that the student typed, or "" if they answered no personal exercise."""
        return self.name if case_numbers(self.notebooks).keys() & self.answers.keys() else ""


def _take_their_cases(assignment: Assignment, handed: HandedIn, parsed: ParsedSubmission) -> None:
    """Put the answers to the student's personal cases into the tests, and add related flags."""
    cases = by_exercise(assignment.source_notebooks, parsed.cases)
    parsed.notebooks = {name: with_answers(n, cases) for name, n in parsed.notebooks.items()}
    parsed.other_cases = dict(other_cases(assignment, handed, parsed))
    for exercise in {
        *on_the_fixed_cases(assignment, handed, parsed),
        *parsed.answered_without_a_case,
    }:
        parsed.earlier.if_wrong.pop(exercise, None)
    parsed.review += not_by_hand(parsed)
    if is_the_solutions(parsed.name_in_use):
        parsed.review.append(flag("solutions-name"))


def parse_submission(
    assignment: Assignment, handed: HandedIn, copies: Mapping[str, str] | None = None
) -> ParsedSubmission:
    """Read a student's files without running them. `copies` has the files that a TA chose."""
    source_notebooks, handout_history = (
        assignment.source_notebooks,
        assignment.handout_history | history_of(assignment.source_notebooks),
    )
    retired, outdated = (
        handout_history.retired(source_notebooks),
        handout_history.outdated_tests(source_notebooks),
    )
    work = assemble(
        source_notebooks, handed, retired, copies, outdated, assignment.handout_versions
    )
    parsed = ParsedSubmission(**vars(work), copies=dict(copies or {}))
    parsed.earlier = changes_since_their_handout(assignment, handed, parsed)
    _take_their_cases(assignment, handed, parsed)
    parsed.own_files = with_course_files(parsed.own_files, assignment.files)
    parsed.saved, parsed.help = (
        saved_runs(source_notebooks, handed, parsed),
        help_used(handed, parsed),
    )
    rejected = {file for name in parsed.copies for file in parsed.differing_answers.get(name, ())}
    rejected -= set(parsed.files.values())
    extras = find_extras(source_notebooks, handout_history, handed, parsed)
    extras = [extra for extra in extras if extra.file not in rejected]
    parsed.written = written_answers(source_notebooks, parsed, handed.rest, extras)
    typed = [written.text for written in parsed.written.values()]
    parsed.extras = [extra for extra in extras if not any(map(extra.is_part_of, typed))]
    for e in exercises(source_notebooks):
        found = (
            parsed.written[e.name].digest if e.written else code_digest(source_notebooks, parsed, e)
        )
        parsed.digests[e.name] = found
    parsed.review += [*handed.unread, *parsed.earlier.review]
    required = (e for e in exercises(source_notebooks) if e.written and not e.bonus)
    asked = (parsed.written[e.name] for e in required if e.notebook in parsed.files)
    expected = {extra.file for answer in asked for extra in answer.extras}
    parsed.review += misplaced_code(source_notebooks, handout_history, handed, parsed, expected)
    return parsed
