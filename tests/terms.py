"""Downloads as each LMS makes them, and a quick way to grade a class that has the right answers."""

import functools
import io
import os
import tarfile
import tempfile
from pathlib import Path

from helpers import fixture_course, hand_in, notebooks, to_bytes, zipped

from grader.course import Course
from grader.lms.collect import collect
from grader.scores.records import StudentRecord, load_record, save_record
from grader.scores.update import grade_class

NEW_YORK = {"timezone": "America/New_York", "due": "2027-03-01T23:59:00"}
#: The right answers earn 19, with the bonus and without the written ones. These lose 2.
BUG = {"double": "def double(x): return 4"}
WORKSHEET = (
    "Identifier,Full name,Status,Due date,Group,Grade,Maximum Grade,Grade can be changed,"
    "Last modified (submission),Last modified (grade)\n"
)


def work(course, **answers):
    return notebooks(course, **{"why": "", "opinion": ""} | answers)


def under(folder, files):
    return {f"{folder}{name}": content for name, content in files.items()}


def tarred(files, compression="gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in files.items():
            (member := tarfile.TarInfo(name)).size = len(to_bytes(content))
            archive.addfile(member, io.BytesIO(to_bytes(content)))
    return buffer.getvalue()


def participant(
    number, name, status="Submitted for grading", when="-", due="", group="", open="Yes"
):
    return f'Participant {number},{name},"{status}","{due}",{group},,20.00,{open},"{when}",-\n'


class Downloads:
    """Collects a new zip each time that it is called. `last` is the latest one."""

    def __init__(self, course):
        self.root, self.count = course.root, 0

    def saved(self, name, content):
        (path := self.root.parent / name).write_bytes(
            content.encode() if type(content) is str else content
        )
        return path

    def write(self, files):
        self.count += 1
        self.last = self.saved(f"download-{self.count}.zip", zipped(files) + b" " * self.count)
        os.utime(self.last, ns=(0, self.count))
        return self.last

    def __call__(self, files, roster=None, **options):
        source = files if isinstance(files, Path) else self.write(files)
        roster = roster and self.saved(f"sheet-{self.count}.csv", roster)
        return collect(Course.open(self.root), source, roster, **options)


@functools.cache
def _right_result():
    with tempfile.TemporaryDirectory() as folder:
        hand_in(course := fixture_course(Path(folder, "course")), "a", work(course))
        grade_class(course)
        return load_record(course, "a").result


def grade(course):
    """As in a regrade, only a notebook that differs from the right one is run in a kernel."""
    course = Course.open(course.root)
    for student in course.students():
        if not load_record(course, student).result:
            save_record(course, student, StudentRecord(result=_right_result()))
    grade_class(course)
    return course
