"""Reading the students' submissions and the solutions as texts. No code is run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.matching import defines
from assignment2.notebook.notebooks import Cell, Role, SourceNotebooks, cells_in
from assignment2.notebook.statements import statements_of
from assignment2.notebook.variants import (
    NAME,
    case_numbers,
    cases_for,
    is_the_solutions,
    typed_names,
)
from grader.common.files import warn
from grader.course import Course
from grader.course.case_bank import by_exercise, read_bank
from grader.course.handout_history import HandoutHistory, history_of, plain
from grader.course.originals import published_notebooks
from grader.course.roster import saved_roster
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import apply_settings, solved
from grader.scores.partners import groups_in
from grader.scores.records import handed_in, load_record
from grader.similarity.fingerprints import (
    EvidenceKind,
    Fingerprint,
    code_fingerprints,
    prose_fingerprints,
    stable_hash,
)
from grader.submission.extras import HELP_CELL
from grader.submission.personal_cases import literal_answer

SOLUTIONS = "solutions"
#: Characters beyond these limits are not compared.
_MAX_PER_TEXT, _MAX_PER_STUDENT = 20_000, 400_000
_TEXT_SUFFIXES = (".py", ".txt", ".md", ".tex")


@dataclass(frozen=True)
class SubmittedText:
    """One cell or file of an author's."""

    #: The exercise that the text answers, or else the name of its file.
    place: str
    text: str
    is_code: bool
    #: A hash of the whole answer, for wrong code and for an answer to a personal case.
    answer_key: int | None = None
    is_wrong: bool = False
    #: The words of the personal case that the author was given.
    case: str = ""
    is_personal: bool = False
    #: True if the text answers no exercise.
    is_added: bool = False

    def fingerprints(self) -> list[Fingerprint]:
        """Return the fingerprints of the text's runs, and one of the whole answer if it has one."""
        found = code_fingerprints(self.text) if self.is_code else prose_fingerprints(self.text)
        if self.is_personal:  # Such code says which case was answered, and not who wrote it.
            found = [each for each in found if each.kind is not EvidenceKind.CODE]
        if self.is_added:  # Added code and prose count as comments. Names stay names.
            found = [each._replace(kind=max(each.kind, EvidenceKind.COMMENT)) for each in found]
        if self.answer_key is not None:
            found.append(Fingerprint(EvidenceKind.WRONG_ANSWER, self.answer_key, 0, 0))
        return found


@dataclass
class Author:
    """A student of this term or an earlier one, or the solutions."""

    id: str
    #: Partners have the same team.
    team: str
    is_in_class: bool
    texts: list[SubmittedText]
    typed_name: str = ""


@dataclass
class ClassWork:
    """All the work that is compared. This term's students come first."""

    students: list[Author]
    solutions: Author
    #: The keys of the fingerprints in every version of the handout.
    handout_keys: set[int]


def _answer_key(exercise: str, answer: Sequence[str | int]) -> int:
    return hash(tuple(stable_hash(str(part)) for part in (exercise, *answer)))


def _without_handout(
    cells: Iterable[tuple[str, Cell]], given: HandoutHistory
) -> Iterator[tuple[str, Cell]]:
    """Yield each cell that the student wrote or changed, once, with the name of its file.

    Prose loses the handout's lines. Code keeps them, so that a TA can still read the code.
    """
    seen = {"", *(text.strip("\n") for text in given.texts)}
    room = _MAX_PER_STUDENT
    for file, cell in cells:
        text = cell.source[:_MAX_PER_TEXT].strip("\n")
        if text not in seen and not cell.is_code:
            text = "\n".join(line for line in text.split("\n") if plain(line) not in given.lines)
        if text not in seen and room > 0:
            seen.add(text)
            room -= len(text)
            yield file, cell | {"source": text}


class _TermReader:
    """Reads the students of one course, and puts `prefix` before their ids."""

    def __init__(self, course: Course, prefix: str) -> None:
        source_notebooks, handout_versions = course.source_notebooks, course.handout_versions
        self.course, self.prefix = course, prefix
        self.exercises = {exercise.name for exercise in course.exercises}
        self.code_exercises = [cell.id for cell in cells_in(source_notebooks, Role.ANSWER)]
        self.personal_exercises = case_numbers(source_notebooks)
        self.groups = groups_in(course, saved_roster(course))
        self.cases = cache(
            lambda name: by_exercise(
                source_notebooks, cases_for(source_notebooks, name, handout_versions)
            )
        )

    def _read(self, student: str) -> tuple[list[tuple[str, Cell]], set[str]]:
        """Return the student's cells with their files' names, and the exercises graded wrong."""
        handed, inputs = handed_in(self.course, student)
        history, cells = self.course.handout_history, []
        for file, content in handed.notebooks.items():
            try:
                cells += [(file, cell) for cell in read_notebook_bytes(file, content).cells]
            except BadInput as error:
                warn(f"{self.prefix}{student}: not compared: {error}")
        for file, content in handed.rest.items():
            if file.lower().endswith(_TEXT_SUFFIXES) and not history.has_file(content):
                cell_type = "code" if file.lower().endswith(".py") else "markdown"
                cells.append((file, Cell.new("", cell_type, content.decode(errors="replace"))))
        cells = [(file, cell) for file, cell in cells if cell.name != HELP_CELL]
        record = load_record(self.course, student)
        tests = record.result.tests if record.result and record.inputs == inputs else {}
        failing = {exercise for exercise, outcome in tests.items() if outcome.is_wrong}
        return list(_without_handout(cells, history)), failing

    def _text(self, file: str, cell: Cell, typed_name: str, failing: set[str]) -> SubmittedText:
        """Return the cell as a text, with the exercise that it answers and whether it is wrong."""
        place, text = cell.name, cell.source
        if place not in self.exercises:
            candidates = self.code_exercises if cell.is_code else []
            place = next((e for e in candidates if e in text and defines(text, e)), file)
        if place in self.personal_exercises and (answer := literal_answer(text)):
            case = None if is_the_solutions(typed_name) else self.cases(typed_name).get(place)
            return SubmittedText(
                place,
                text,
                is_code=True,
                answer_key=_answer_key(place, answer),
                is_wrong=not case or answer != case.answer,
                case=case.text if case else "",
                is_personal=True,
            )
        if place in failing:
            keys = tuple(f.key for f in code_fingerprints(text) if f.kind is EvidenceKind.CODE)
            return SubmittedText(place, text, is_code=True, answer_key=hash(keys), is_wrong=True)
        return SubmittedText(place, text, cell.is_code, is_added=place not in self.exercises)

    def author(self, student: str) -> Author:
        """Return the student's work as an author's texts."""
        cells, failing = self._read(student)
        naming = (cell for _, cell in cells if cell.is_code and NAME in cell.source)
        names = typed_names(s for cell in naming for s in statements_of(cell.name, cell.source))
        name = names[0][1] if names else ""
        team = self.groups[student].members[0] if student in self.groups else student
        texts = [self._text(file, cell, name, failing) for file, cell in cells]
        return Author(self.prefix + student, self.prefix + team, not self.prefix, texts, name)


def _solutions(versions: Sequence[SourceNotebooks]) -> Author:
    """Return the model answers of every version of the assignment, as one author's texts."""
    texts = []
    for source_notebooks in versions:
        cases = by_exercise(source_notebooks, [case.text for case in read_bank()[1]])
        for source_notebook in source_notebooks.values():
            for cell in solved(source_notebook).having(Role.ANSWER, Role.WRITTEN):
                text = SubmittedText(cell.id, cell.source, cell.is_code)
                if case := cases.get(cell.id):
                    key = _answer_key(cell.id, case.answer)
                    text = replace(text, answer_key=key, case=case.text, is_personal=True)
                texts.append(text)
    return Author(SOLUTIONS, f"/{SOLUTIONS}", is_in_class=False, texts=list(dict.fromkeys(texts)))


def read_class(course: Course, earlier: Mapping[str, Course]) -> ClassWork:
    """Read the work of a course and of earlier terms, whose students are listed as `name/id`."""
    terms = {"": course} | {f"{name}/": term for name, term in earlier.items()}
    students: list[Author] = []
    for prefix, term in terms.items():
        students += map(_TermReader(term, prefix).author, term.students())
    versions = [term.source_notebooks for term in terms.values()]
    handout = {text for term in terms.values() for text in term.handout_history.texts}
    for source_notebooks in published_notebooks().values():
        released = apply_settings(source_notebooks, CourseSettings())
        versions.append({n: released[n] for n in released if n in course.source_notebooks})
        handout.update(history_of(versions[-1]).texts)
    keys = {f.key for text in handout for f in code_fingerprints(text) + prose_fingerprints(text)}
    return ClassWork([s for s in students if s.texts], _solutions(versions), keys)
