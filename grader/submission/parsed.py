"""A submission as it is read for grading: its answers, its extra material, and any doubts."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from assignment2.notebook.copies import Submission, assemble, with_the_courses
from assignment2.notebook.files import HandedIn
from assignment2.notebook.review import flag
from assignment2.notebook.variants import is_the_solutions, slots
from grader.course.assignment import Assignment
from grader.course.case_bank import by_exercise, with_answers
from grader.course.handout_history import from_masters
from grader.course.source_notebooks import exercises
from grader.submission.answers import Written, code_digest, written_answers
from grader.submission.earlier_handout import Since, since_their_handout
from grader.submission.extras import Extra, find_extras
from grader.submission.misplaced_code import misplaced_code
from grader.submission.personal_cases import not_by_hand, on_the_fixed_cases, other_cases
from grader.submission.student_results import help_used, saved_runs


@dataclass
class Account(Submission):
    extras: list[Extra] = field(default_factory=list)
    written: dict[str, Written] = field(default_factory=dict)
    #: Of each exercise's answer.
    digests: dict[str, str] = field(default_factory=dict)
    #: By notebook, the file that a TA has chosen for it.
    copies: dict[str, str] = field(default_factory=dict)
    earlier: Since = field(default_factory=Since)
    #: By personal exercise, the code of the reason why its answer may be to another case.
    other_cases: dict[str, str] = field(default_factory=dict)
    #: The saved outputs that a TA sees beside written answers, by cell.
    saved: dict[str, list[Extra]] = field(default_factory=dict)
    #: What they say of the help that they used.
    help: str = ""

    @property
    def name_in_use(self) -> str:
        """Empty unless a case that it drew has been answered."""
        return self.name if slots(self.notebooks).keys() & self.answers.keys() else ""


def _take_their_cases(assignment: Assignment, handed: HandedIn, account: Account) -> None:
    cases = by_exercise(assignment.masters, account.cases)
    account.notebooks = {name: with_answers(n, cases) for name, n in account.notebooks.items()}
    account.other_cases = dict(other_cases(assignment, handed, account))
    for exercise in {*on_the_fixed_cases(assignment, handed, account), *account.undealt}:
        account.earlier.if_wrong.pop(exercise, None)
    account.review += not_by_hand(account)
    if is_the_solutions(account.name_in_use):
        account.review.append(flag("solutions-name"))


def account_for(
    assignment: Assignment, handed: HandedIn, copies: Mapping[str, str] | None = None
) -> Account:
    masters, given = assignment.masters, assignment.given | from_masters(assignment.masters)
    retired, outdated = given.retired(masters), given.outdated_tests(masters)
    work = assemble(masters, handed, retired, copies, outdated, assignment.editions)
    account = Account(**vars(work), copies=dict(copies or {}))
    account.earlier = since_their_handout(assignment, handed, account)
    _take_their_cases(assignment, handed, account)
    account.own_files = with_the_courses(account.own_files, assignment.files)
    account.saved, account.help = saved_runs(masters, handed, account), help_used(handed, account)
    rejected = {file for name in account.copies for file in account.rivals.get(name, ())}
    rejected -= set(account.files.values())
    extras = find_extras(masters, given, handed, account)
    extras = [extra for extra in extras if extra.file not in rejected]
    account.written = written_answers(masters, account, handed.rest, extras)
    typed = [written.text for written in account.written.values()]
    account.extras = [extra for extra in extras if not any(map(extra.is_part_of, typed))]
    for e in exercises(masters):
        found = account.written[e.name].digest if e.written else code_digest(masters, account, e)
        account.digests[e.name] = found
    account.review += [*handed.unread, *account.earlier.review]
    required = (e for e in exercises(masters) if e.written and not e.bonus)
    asked = (account.written[e.name] for e in required if e.notebook in account.files)
    expected = {extra.file for answer in asked for extra in answer.extras}
    account.review += misplaced_code(masters, given, handed, account, expected)
    return account
