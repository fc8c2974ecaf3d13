"""A submission with every part of it accounted for: used, or left over for a TA."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from assignment2.cases import is_the_solutions
from assignment2.notebook.copies import Submission, assemble, with_the_courses
from assignment2.notebook.dealing import slots
from assignment2.notebook.files import HandedIn
from assignment2.notebook.matching import defines
from assignment2.notebook.notebooks import Masters, Notebook, Role
from assignment2.notebook.review import ReviewFlag, flag
from grader.assignment import Assignment
from grader.bank import by_exercise, with_answers
from grader.dropping import exercises_in
from grader.given import from_masters
from grader.masters import exercises
from grader.submission.answers import Written, code_digest, written_answers
from grader.submission.earlier import Since, since_their_handout
from grader.submission.leftovers import Leftover, Style, Weight, find_leftovers
from grader.submission.personal import not_by_hand, on_the_fixed_cases, other_cases
from grader.submission.rulings import Rulings
from grader.submission.saved import saved_runs


@dataclass
class Account(Submission):
    leftovers: list[Leftover] = field(default_factory=list)
    written: dict[str, Written] = field(default_factory=dict)
    #: Of each exercise's answer.
    digests: dict[str, str] = field(default_factory=dict)
    #: The files that are a notebook in another form, such as a script or a web page.
    forms: list[str] = field(default_factory=list)
    rulings: Rulings = field(default_factory=Rulings)
    earlier: Since = field(default_factory=Since)
    #: By personal exercise, the code of the reason why its answer may be to another case.
    other_cases: dict[str, str] = field(default_factory=dict)
    #: The saved outputs that a TA sees beside written answers, by cell.
    saved: dict[str, list[Leftover]] = field(default_factory=dict)

    @property
    def name_in_use(self) -> str:
        """Empty unless a case that it drew has been answered."""
        return self.name if slots(self.notebooks).keys() & self.answers.keys() else ""


def _is_a_form_of(left: Leftover, name: str, master: Notebook) -> bool:
    """By its name, the answers that it defines, or the notebook's own text."""
    prose = [line for cell in master.having(Role.TEXT) for line in cell.source.split("\n")]
    quoted = sum(len(line) > 30 and line in left.whole for line in prose)
    is_defined = any(defines(left.whole, cell.id) for cell in master.having(Role.ANSWER))
    is_named = name.lower() in PurePosixPath(left.file).name.lower() and not left.pictures
    return is_named or is_defined or quoted > 2


def _doubts(masters: Masters, handed: HandedIn, account: Account) -> Iterator[ReviewFlag]:
    """Code that cannot be run where it is. A written answer out of place only awaits a TA."""
    files = [left for left in account.leftovers if left.content and left.style is not Style.CODE]
    files = [left for left in files if left.file not in handed.notebooks]
    for name, master in masters.items():
        for left in (left for left in files if _is_a_form_of(left, name, master)):
            account.forms.append(left.file)
            yield flag("notebook-in-another-form", file=left.file, notebook=name)
        done = {set_ for statement in account.scripts[name].own for set_ in statement.sets}
        for cell in (c for c in master.having(Role.ANSWER) if c.id not in account.answers):
            for left in (left for left in account.leftovers if left.place):
                is_run = left.style is Style.CODE and left.file in account.files.values()
                if defines(left.whole, cell.id) and not (is_run and cell.id in done):
                    yield flag(
                        "answer-elsewhere", exercise=cell.id, file=left.file, place=left.place
                    )
    closed = [left.file for left in files if not left.text and left.file not in account.forms]
    required = {
        name: master
        for name, master in masters.items()
        if exercises_in(master) and not master.bonus
    }
    empty = [n for n, m in required.items() if not any(c.id in account.answers for c in m.cells)]
    if closed and empty and account.files:
        yield flag("answers-may-be-in-a-file", notebooks=", ".join(empty), file=closed[0])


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
    assignment: Assignment, handed: HandedIn, rulings: Rulings | None = None
) -> Account:
    rulings = rulings or Rulings()
    masters, given = assignment.masters, assignment.given | from_masters(assignment.masters)
    retired, outdated = given.retired(masters), given.outdated_tests(masters)
    work = assemble(masters, handed, retired, rulings.copies, outdated, assignment.editions)
    account = Account(**vars(work))
    account.rulings, account.earlier = rulings, since_their_handout(assignment, handed, account)
    _take_their_cases(assignment, handed, account)
    account.own_files = with_the_courses(account.own_files, assignment.files)
    account.leftovers = find_leftovers(masters, given, handed, account)
    account.saved = saved_runs(masters, handed, account)
    rejected = {file for name in rulings.copies for file in account.rivals.get(name, ())}
    rejected -= set(account.files.values())
    account.leftovers = [
        replace(left, weight=Weight.NONE) if left.file in rejected else left
        for left in account.leftovers
    ]
    account.written = written_answers(masters, account, handed.rest, account.leftovers, rulings)
    if all(answer.text for answer in account.written.values()):
        gathered = {part.cell.source for parts in account.parts.values() for part in parts}
        account.leftovers = [left for left in account.leftovers if left.whole not in gathered]
    for e in exercises(masters):
        found = account.written[e.name].digest if e.written else code_digest(masters, account, e)
        account.digests[e.name] = found
    account.review += [*handed.unread, *account.earlier.review, *_doubts(masters, handed, account)]
    return account
