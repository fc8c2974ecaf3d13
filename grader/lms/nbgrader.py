"""How plain nbgrader commands, and Formgrader's buttons, reach the grader."""

from functools import cached_property
from pathlib import Path
from typing import Any

from nbconvert.exporters import NotebookExporter
from nbgrader.converters.base import NbGraderException
from nbgrader.plugins.export import ExportPlugin

from assignment2.exceptions import read_text
from grader.authoring.release import prove, remove_secrets, student_notebook
from grader.course import NAME, Course
from grader.execution.queue import check_sandbox
from grader.lms.export import export_csv
from grader.pages.feedback import feedback_page, put_in_the_zip
from grader.scores.formgrader import LEFT_OVER
from grader.scores.ledger import open_ledger
from grader.scores.standings import standings, version_notes
from grader.scores.update import grade_student


def _course(plugin: Any) -> Course:
    return Course.open(Path(plugin.config.CourseDirectory.root))


class _Step(NotebookExporter):
    """nbgrader asks an exporter for each notebook's output, and writes that where it belongs.

    An exporter is used rather than a preprocessor because it comes before the file is parsed,
    and so also gets the notebooks that nbformat would reject.
    """

    extension = ".ipynb"

    @cached_property
    def course(self) -> Course:
        return _course(self)

    def output(self, notebook: str, student: str) -> str:
        raise NotImplementedError

    def from_filename(self, filename: str, resources: Any = None, **_: Any) -> tuple[Any, Any]:
        about = resources["nbgrader"]
        if about["assignment"] != NAME:
            raise NbGraderException(f"this course folder is for {NAME} alone")
        text = self.output(about["notebook"], about["student"])
        return text, resources | {"output_extension": self.extension}


class Autograde(_Step):
    """Grades a whole submission when nbgrader asks for the first of its notebooks."""

    student: str | None = None

    def output(self, notebook: str, student: str) -> str:
        course = self.course
        if student != self.student:
            with open_ledger(course, syncs=self.student is None) as ledger:
                if self.student is None:
                    course.remember_handout()
                    check_sandbox(course)
                result = grade_student(ledger, student, force=True)
                ledger.name_students()
            self.student = student
            if result and result.failure:
                raise NbGraderException(result.failure)
        if notebook not in course.masters:  # dropped from the course, but still in the gradebook
            return read_text(course.folder("submitted", student) / f"{notebook}.ipynb")
        return read_text(course.folder("autograded", student) / f"{notebook}.ipynb")


class Release(_Step):
    def output(self, notebook: str, student: str) -> str:
        if notebook not in self.course.masters:
            raise NbGraderException(f"{notebook} is left out by course.toml; use `grader release`")
        prove(self.course)
        with open_ledger(self.course, syncs=True):
            self.course.remember_handout()
        remove_secrets(self.course)
        return student_notebook(self.course.masters[notebook])


class Feedback(_Step):
    """nbgrader wants a page for each notebook, and each is the whole page."""

    extension = ".html"
    student, page = "", ""

    def output(self, notebook: str, student: str) -> str:
        if student != self.student:
            s = next(standings(self.course, student))
            self.student, self.page = student, feedback_page(self.course, s)
            put_in_the_zip(self.course, s, self.page)
        return self.page


class Solution(_Step):
    def output(self, notebook: str, student: str) -> str:
        raise NbGraderException("use `grader solutions`: this command would release hidden tests")


class Export(ExportPlugin):
    def export(self, gradebook: Any) -> None:
        course, wanted = _course(self), set(map(str, self.student))
        chosen = [s for s in standings(course) if not wanted or s.student in wanted]
        export_csv(course, chosen, Path(self.to or "grades.csv"))
        for line in version_notes(course, chosen):
            self.log.info(line)


def configure(config: Any, root: Path) -> None:
    config.CourseDirectory.root = str(root)
    config.CourseDirectory.course_id = "default_course"
    # nbgrader copies every other file verbatim: into the release, and again for each student.
    supporting = ["*.py", "*.pyc", "*.conllu", "*.pt", "*.zip", "*.toml", "*.json", "*.md"]
    config.CourseDirectory.ignore = [".*", "__pycache__", "feedback", LEFT_OVER, *supporting]
    config.Autograde.exporter_class = Autograde
    config.GenerateAssignment.exporter_class = Release
    config.GenerateFeedback.exporter_class = Feedback
    config.GenerateSolution.exporter_class = Solution
    config.ExportApp.plugin_class = Export
