"""What each student handed in, and the solutions, as passages. Nothing is run."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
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
from grader.similarity.fingerprints import Kind, Print, key_of, of_code, of_prose
from grader.submission.extras import HELP_CELL
from grader.submission.personal_cases import literal_answer

SOLUTIONS = "solutions"
#: In characters, of one passage and of all that one student has. The rest is not compared.
_LONGEST, _MOST = 20_000, 400_000
_TEXTS = (".py", ".txt", ".md", ".tex")


@dataclass(frozen=True)
class Passage:
    #: The exercise that it answers, or else where it is.
    place: str
    text: str
    is_code: bool
    #: For an answer that can be told right or wrong, all of it as one key.
    answer: int | None = None
    is_wrong: bool = False
    #: The words of the personal case that it should answer.
    case: str = ""
    is_personal: bool = False
    is_added: bool = False

    def prints(self) -> list[Print]:
        prints = of_code(self.text) if self.is_code else of_prose(self.text)
        if self.is_personal:  # its numbers say which case it was, and nothing of who wrote it
            prints = [each for each in prints if each.kind is not Kind.CODE]
        if self.is_added:
            prints = [each._replace(kind=max(each.kind, Kind.ASIDE)) for each in prints]
        if self.answer is not None:
            prints.append(Print(Kind.WRONG, self.answer, 0, 0))
        return prints


@dataclass
class Author:
    id: str
    #: Partners have the same one.
    team: str
    is_in_class: bool
    passages: list[Passage] = field(default_factory=list)
    name: str = ""


def _key(exercise: str, answer: Sequence[str | int]) -> int:
    return hash(tuple(key_of(str(part)) for part in (exercise, *answer)))


def _own(
    cells: Iterable[tuple[str, Cell]], handout_history: HandoutHistory
) -> Iterator[tuple[str, Cell]]:
    """Each once. Prose loses the handout's lines, and code keeps them, so that it still reads."""
    seen, room = {"", *(text.strip("\n") for text in handout_history.texts)}, _MOST
    for file, cell in cells:
        text = cell.source[:_LONGEST].strip("\n")
        if text not in seen and not cell.is_code:
            text = "\n".join(
                line for line in text.split("\n") if plain(line) not in handout_history.lines
            )
        if text not in seen and room > 0:
            seen.add(text)
            room -= len(text)
            yield file, cell | {"source": text}


class _Reader:
    def __init__(self, course: Course, prefix: str) -> None:
        self.course, self.prefix, source_notebooks = course, prefix, course.source_notebooks
        self.coded = [cell.id for cell in cells_in(source_notebooks, Role.ANSWER)]
        self.exercises, self.slots = (
            {e.name for e in course.exercises},
            case_numbers(source_notebooks),
        )
        self.groups, handout_versions = (
            groups_in(course, saved_roster(course)),
            course.handout_versions,
        )
        self.cases = cache(
            lambda name: by_exercise(
                source_notebooks, cases_for(source_notebooks, name, handout_versions)
            )
        )

    def _cells(self, student: str) -> tuple[list[tuple[str, Cell]], set[str]]:
        """With the file that each is in; and the exercises that are known to be wrong."""
        (handed, inputs), record = (
            handed_in(self.course, student),
            load_record(self.course, student),
        )
        cells = []
        for file, content in handed.notebooks.items():
            try:
                cells += [(file, cell) for cell in read_notebook_bytes(file, content).cells]
            except BadInput as error:
                warn(f"{self.prefix}{student}: not compared: {error}")
        for file, content in handed.rest.items():
            if file.lower().endswith(_TEXTS) and not self.course.handout_history.has_file(content):
                kind = "code" if file.lower().endswith(".py") else "markdown"
                cells.append((file, Cell.new("", kind, content.decode(errors="replace"))))
        cells = [(file, cell) for file, cell in cells if cell.name != HELP_CELL]
        tests = record.result.tests if record.result and record.inputs == inputs else {}
        failing = {e for e, outcome in tests.items() if outcome.is_wrong}
        return list(_own(cells, self.course.handout_history)), failing

    def _passage(self, file: str, cell: Cell, name: str, failing: set[str]) -> Passage:
        place, text = cell.name, cell.source
        if place not in self.exercises:
            defined = (e for e in self.coded if cell.is_code and e in text and defines(text, e))
            place = next(defined, file)
        if place in self.slots and (handout_history := literal_answer(text)):
            case = None if is_the_solutions(name) else self.cases(name).get(place)
            is_wrong = not case or handout_history != case.answer
            key, words = _key(place, handout_history), case.text if case else ""
            return Passage(place, text, True, key, is_wrong, words, is_personal=True)
        if place in failing:
            code = tuple(each.key for each in of_code(text) if each.kind is Kind.CODE)
            return Passage(place, text, True, hash(code), is_wrong=True)
        return Passage(place, text, cell.is_code, is_added=place not in self.exercises)

    def author(self, student: str) -> Author:
        cells, failing = self._cells(student)
        naming = (c for _, c in cells if c.is_code and NAME in c.source)
        names = typed_names(s for cell in naming for s in statements_of(cell.name, cell.source))
        name = names[0][1] if names else ""
        team = self.groups[student].members[0] if student in self.groups else student
        passages = [self._passage(file, cell, name, failing) for file, cell in cells]
        return Author(self.prefix + student, self.prefix + team, not self.prefix, passages, name)


def _solutions(versions: Sequence[SourceNotebooks]) -> Author:
    passages = []
    for source_notebooks in versions:
        cases = by_exercise(source_notebooks, [case.text for case in read_bank()[1]])
        for cell in (
            c
            for each in source_notebooks.values()
            for c in solved(each).having(Role.ANSWER, Role.WRITTEN)
        ):
            case = cases.get(cell.id)
            about = (_key(cell.id, case.answer), False, case.text, True) if case else ()
            passages.append(Passage(cell.id, cell.source, cell.is_code, *about))
    return Author(SOLUTIONS, f"/{SOLUTIONS}", False, list(dict.fromkeys(passages)))


@dataclass
class Everyone:
    students: list[Author]
    solutions: Author
    #: The keys of all that any handout has held.
    handout: set[int]


def read_class(course: Course, earlier: Mapping[str, Course]) -> Everyone:
    """`earlier` has other terms, by the name that their students are listed under."""
    students = list[Author]()
    for prefix, each in ({"": course} | {f"{name}/": old for name, old in earlier.items()}).items():
        reader = _Reader(each, prefix)
        students += map(reader.author, each.students())
    versions = [each.source_notebooks for each in (course, *earlier.values())]
    texts = {text for each in (course, *earlier.values()) for text in each.handout_history.texts}
    for source_notebooks in published_notebooks().values():
        versions.append(
            {
                n: each
                for n, each in apply_settings(source_notebooks, CourseSettings()).items()
                if n in course.source_notebooks
            }
        )
        texts.update(history_of(versions[-1]).texts)
    handout = {each.key for text in texts for each in [*of_code(text), *of_prose(text)]}
    return Everyone([s for s in students if s.passages], _solutions(versions), handout)
