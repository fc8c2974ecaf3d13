"""The plug-in that makes nbgrader's commands, and Formgrader's buttons, call this grader.

It hooks in through `exporter_class`, which is the first of our code that nbgrader's converters run.
Each of our exporters passes any other assignment to the exporter that the course had before.
"""

import csv
from datetime import UTC
from functools import cached_property
from pathlib import Path
from typing import Any

from nbconvert.exporters import HTMLExporter, NotebookExporter
from nbgrader.converters.base import BaseConverter, NbGraderException
from nbgrader.plugins.export import CsvExportPlugin, ExportPlugin
from traitlets.utils.importstring import import_item

from assignment2.exceptions import BadInput, Refused, read_text
from grader.authoring.release import release
from grader.common.tables import escape_formula, number
from grader.course import NAME, Course
from grader.course.output_files import allow_replacing, has_outside_edits, refuse_an_input
from grader.execution.queue import check_sandbox
from grader.lms.export import export_csv
from grader.migrations import open_course
from grader.pages.feedback import write_feedback
from grader.scores.gradebook import name_students
from grader.scores.standings import Standing, Status, standings, version_notes
from grader.scores.store import open_store
from grader.scores.update import grade_student

_OF_A_STUDENT = ("last_name", "first_name", "email")


def _course(plugin: Any) -> Course:
    return open_course(Path(plugin.config.CourseDirectory.root))


class _ConverterStep(NotebookExporter):
    """An exporter that steps in before nbgrader's converter touches this assignment.

    Left to itself, a converter deletes its output folder first, and again if anything fails.
    """

    #: The exporter for the course's other assignments.
    for_others: Any = NotebookExporter

    def __init__(self, config: Any = None, **kw: Any) -> None:
        super().__init__(config, **kw)
        self.others = self.for_others(config=config, **kw)
        self.file_extension = self.others.file_extension
        self._preprocessors = self.others._preprocessors
        self.converter: Any = kw["parent"]
        self.convert_the_rest = self.converter.convert_notebooks
        self.converter.convert_notebooks = self._convert

    @classmethod
    def section_names(cls) -> list[str]:
        """Use NotebookExporter's config sections, since `Autograde` is nbgrader's own section."""
        return NotebookExporter.section_names()

    @cached_property
    def course(self) -> Course:
        return _course(self)

    def run(self) -> None:
        """Do this step for our assignment. `ours` has the folders that nbgrader found for it."""
        raise NotImplementedError

    def _convert(self) -> None:
        found = self.converter.assignments
        self.ours = {folder: found.pop(folder) for folder in [*found] if Path(folder).name == NAME}
        self.convert_the_rest()
        try:
            if self.ours:
                self.run()
        except (BadInput, Refused) as error:
            self.log.error(error)
            raise NbGraderException(str(error)) from None

    def from_filename(self, filename: str, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        self.others._preprocessors = self._preprocessors  # nbgrader sets this for each pass
        return self.others.from_filename(filename, resources=resources)


class Autograde(_ConverterStep):
    """Grades a whole submission when nbgrader asks for the first of its notebooks.

    nbgrader asks before it parses the file, so this also gets notebooks that nbformat would reject.
    """

    student: str | None = None

    def run(self) -> None:
        check_sandbox(self.course.assignment)
        with open_store(self.course, syncs=True):
            self.course.remember_handout()
        self.converter.assignments = self.ours
        self.convert_the_rest()

    def from_filename(self, filename: str, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        if (about := resources["nbgrader"])["assignment"] != NAME:
            return super().from_filename(filename, resources)
        course, student, notebook = self.course, about["student"], about["notebook"]
        if student != self.student:
            with open_store(course) as store:
                result = grade_student(store, student, force=True)
                name_students(store.db, course)
            self.student = student
            if result and result.failure:
                raise NbGraderException(result.failure)
        # A notebook that the course has dropped may still be in the gradebook.
        folder = course.folder(
            "autograded" if notebook in course.source_notebooks else "submitted", student
        )
        return read_text(folder / f"{notebook}.ipynb"), resources | {"output_extension": ".ipynb"}


class Release(_ConverterStep):
    """Runs `grader release`."""

    def run(self) -> None:
        BaseConverter.init_assignment(self.converter, NAME, ".")  # it copies the supporting files
        release(self.course)
        self.converter.set_permissions(NAME, ".")


class Feedback(_ConverterStep):
    """Runs `grader feedback`, for the students that nbgrader was asked about."""

    for_others = HTMLExporter

    def run(self) -> None:
        asked = self.converter.coursedir
        excluded = asked.student_id_exclude.split(",")
        everyone = standings(self.course, None if asked.student_id == "*" else asked.student_id)
        chosen = [s for s in everyone if s.student not in excluded]
        write_feedback(self.course, chosen, asked.student_id == "*" and not any(excluded))


class Solution(_ConverterStep):
    """Refuses `nbgrader generate_solution`, which would release the hidden tests."""

    def run(self) -> None:
        raise Refused("use `grader solutions`: this command would release hidden tests")


def _add_rows(path: Path, course: Course, everyone: list[Standing], gradebook: Any) -> None:
    """Append this assignment's scores to the CSV that nbgrader has exported.

    They come from the standings, since the gradebook knows of no penalty, partner or total set by
    hand.
    """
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
            csv.writer(file, lineterminator="\n").writerow(
                escape_formula(row[key]) for key in columns
            )


class Export(ExportPlugin):
    """Writes our grades.csv if only this assignment is asked for.

    Otherwise the course's own plug-in exports the rest, and our rows are added if it is nbgrader's
    CSV plug-in.
    """

    for_others: Any = CsvExportPlugin

    def _target(self, course: Course) -> Path:
        """Choose the file, and keep a copy of one that is about to be replaced."""
        path = Path(self.to or "grades.csv")
        if self.student and not self.to and path.exists():
            path = Path("grades-selected.csv")
            self.log.warning(f"grades.csv is left as it is. These students' rows are in {path}.")
        refuse_an_input(course, path)
        if path.is_file() and has_outside_edits(course, path) and path.suffix.lower() != ".csv":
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
    """Make nbgrader use our classes for this assignment. `file` is its nbgrader_config.py."""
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
