"""How plain nbgrader commands, and Formgrader's buttons, reach the grader.

They do so through `exporter_class`, since no preprocessor is called for a notebook that does not
parse. Each exporter passes any other assignment to the one that the course had.
"""

import csv
import shutil
from datetime import UTC
from functools import cached_property
from pathlib import Path
from typing import Any

from nbconvert.exporters import HTMLExporter, NotebookExporter
from nbgrader.converters.base import NbGraderException
from nbgrader.plugins.export import CsvExportPlugin, ExportPlugin
from traitlets.utils.importstring import import_item

from assignment2.exceptions import read_text
from grader.authoring.release import release
from grader.course import NAME, Course
from grader.execution.queue import check_sandbox
from grader.lms.export import export_csv
from grader.migrations import open_course
from grader.outputs import allow_replacing, holds_work, refuse_an_input
from grader.pages.feedback import feedback_page, put_in_the_zip
from grader.scores.formgrader import LEFT_OVER
from grader.scores.ledger import open_ledger
from grader.scores.standings import Standing, Status, standings, version_notes
from grader.scores.update import grade_student
from grader.tables import as_text, number

_OF_A_STUDENT = ("last_name", "first_name", "email")


def _course(plugin: Any) -> Course:
    return open_course(Path(plugin.config.CourseDirectory.root))


class _Step(NotebookExporter):
    """nbgrader asks an exporter for each notebook's output, and writes that where it belongs.

    An exporter is used rather than a preprocessor because it comes before the file is parsed,
    and so also gets the notebooks that nbformat would reject.
    """

    #: What the course's other assignments go through.
    for_others: Any = NotebookExporter

    def __init__(self, config: Any = None, **kw: Any) -> None:
        super().__init__(config, **kw)
        self.others = self.for_others(config=config, **kw)
        self.file_extension = self.others.file_extension
        self._preprocessors = self.others._preprocessors

    @classmethod
    def section_names(cls) -> list[str]:
        """Not `Autograde`, which is the section of nbgrader's own class."""
        return NotebookExporter.section_names()

    @cached_property
    def course(self) -> Course:
        return _course(self)

    def output(self, notebook: str, student: str) -> str:
        raise NotImplementedError

    def from_filename(self, filename: str, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        about = resources["nbgrader"]
        if about["assignment"] != NAME:
            self.others._preprocessors = self._preprocessors  # nbgrader sets this for each pass
            return self.others.from_filename(filename, resources=resources)
        text = self.output(about["notebook"], about["student"])
        return text, resources | {"output_extension": self.file_extension}


class Autograde(_Step):
    """Grades a whole submission when nbgrader asks for the first of its notebooks."""

    student: str | None = None

    def output(self, notebook: str, student: str) -> str:
        course = self.course
        if student != self.student:
            with open_ledger(course, syncs=self.student is None) as ledger:
                if self.student is None:
                    course.remember_handout()
                    check_sandbox(course.assignment)
                result = grade_student(ledger, student, force=True)
                ledger.name_students()
            self.student = student
            if result and result.failure:
                raise NbGraderException(result.failure)
        if notebook not in course.masters:  # dropped from the course, but still in the gradebook
            return read_text(course.folder("submitted", student) / f"{notebook}.ipynb")
        return read_text(course.folder("autograded", student) / f"{notebook}.ipynb")


class Release(_Step):
    """`grader release`, when nbgrader asks for the first notebook."""

    is_done = False

    def output(self, notebook: str, student: str) -> str:
        if not self.is_done:
            release(self.course)
            self.is_done = True
        return read_text(self.course.folder("release") / f"{notebook}.ipynb")

    def from_filename(self, filename: str, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        """nbgrader writes a file for each master, so for one that is left out it writes another."""
        about = resources["nbgrader"]
        if about["assignment"] == NAME and about["notebook"] not in self.course.masters:
            about["notebook"] = resources["unique_key"] = min(self.course.masters)
        return super().from_filename(filename, resources)


class Feedback(_Step):
    """nbgrader wants a page for each notebook, and each is the whole page."""

    for_others = HTMLExporter
    student, page = "", ""

    def output(self, notebook: str, student: str) -> str:
        if student != self.student:
            s = next(standings(self.course, student))
            self.student, self.page = student, feedback_page(self.course, s)
            put_in_the_zip(self.course, s, self.page)
            shutil.rmtree(self.course.folder("feedback", student) / LEFT_OVER, ignore_errors=True)
        return self.page


class Solution(_Step):
    def output(self, notebook: str, student: str) -> str:
        raise NbGraderException("use `grader solutions`: this command would release hidden tests")


def _add_rows(path: Path, course: Course, everyone: list[Standing], gradebook: Any) -> None:
    """To nbgrader's own CSV. The gradebook knows of no penalty, partner or total set by hand."""
    known, due = {student.id: student for student in gradebook.students}, course.settings.due
    with path.open("r+", newline="") as file:  # noqa: PLW1514  (in nbgrader's encoding)
        columns = file.read().splitlines()[0].split(",")
        for s in everyone:
            penalty = 0 if s.total_by_hand else s.late_penalty
            score = s.score if s.status is Status.GRADED else None  # this file has no statuses
            raw, penalty = (None, None) if score is None else (score + (penalty or 0), penalty)
            row = {key: getattr(known.get(s.student), key, None) or "" for key in _OF_A_STUDENT}
            row |= {"assignment": NAME, "student_id": s.student, "score": number(score)}
            row |= {"raw_score": number(raw), "late_submission_penalty": number(penalty)}
            row |= {"max_score": number(course.max_score)}
            for key, when in (("duedate", due), ("timestamp", s.submitted_at)):
                row[key] = f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if when else ""
            csv.writer(file, lineterminator="\n").writerow(as_text(row[key]) for key in columns)


class Export(ExportPlugin):
    """Our grades.csv, if this is the only assignment asked for. Otherwise, the course's own."""

    for_others: Any = CsvExportPlugin

    def _target(self, course: Course) -> Path:
        """Choose the file, and keep a copy of one that is about to be replaced."""
        path = Path(self.to or "grades.csv")
        if self.student and not self.to and path.exists():
            path = Path("grades-selected.csv")
            self.log.warning(f"grades.csv is left as it is. These students' rows are in {path}.")
        refuse_an_input(course, path)
        if path.is_file() and holds_work(course, path) and path.suffix.lower() != ".csv":
            raise NbGraderException(f"{path} is not an export, so nothing was written to it")
        if path.is_file():
            self.log.info(f"The old {path} is kept as {course.set_aside(path, 'exports')}")
        return path

    def _export_ours(self, course: Course, path: Path, gradebook: Any, is_shared: bool) -> None:
        wanted = set(map(str, self.student))
        everyone = [s for s in standings(course) if not wanted or s.student in wanted]
        if is_shared:
            self.log.info(f"Adding the scores of {NAME}")
            _add_rows(path, course, everyone, gradebook)
            if count := sum(s.status in (Status.UNMARKED, Status.REVIEW) for s in everyone):
                self.log.warning(f"{count} of {NAME}'s scores await a TA, and are left empty.")
        else:
            path.unlink(missing_ok=True)
            export_csv(course, everyone, path)
        for line in version_notes(course, everyone):
            self.log.info(line)

    def export(self, gradebook: Any) -> None:
        names = [*map(str, self.assignment)] or [each.name for each in gradebook.assignments]
        others, course = [name for name in names if name != NAME], _course(self)
        is_a_csv = not others or self.for_others is CsvExportPlugin
        path = self._target(course) if is_a_csv else None
        if others:
            chosen = {"to": str(path or self.to), "student": self.student, "assignment": others}
            self.for_others(parent=self.parent, **chosen).export(gradebook)
        if NAME in names and path:
            self._export_ours(course, path, gradebook, bool(others))
        elif NAME in names:
            self.log.warning(f"{NAME} is left out: `grader export` has its scores.")
        if path:
            allow_replacing(course, path.read_bytes())


def join(config: Any, file: str) -> None:
    """Take over this assignment alone. `file` is the course's nbgrader_config.py."""
    config.CourseDirectory.setdefault("root", str(Path(file).parent.resolve()))
    for section, option, ours in [
        (config.Autograde, "exporter_class", Autograde),
        (config.GenerateAssignment, "exporter_class", Release),
        (config.GenerateFeedback, "exporter_class", Feedback),
        (config.GenerateSolution, "exporter_class", Solution),
        (config.ExportApp, "plugin_class", Export),
    ]:
        theirs = section.get(option, ours.for_others)
        theirs = import_item(theirs) if isinstance(theirs, str) else theirs
        section[option] = type(
            ours.__name__, (ours,), {"for_others": getattr(theirs, "for_others", theirs)}
        )


def configure(config: Any, root: Path) -> None:
    """Set up nbgrader for the course in `root`, with nbgrader's default id if it has none."""
    config.CourseDirectory.setdefault("course_id", "default_course")
    config.CourseDirectory.root = str(root)
    join(config, str(root / "nbgrader_config.py"))
