"""The class that goes through each LMS.

Ada is on time, Bo is two days late, Cy is as late but has an extension, and Di corrects a mistake
a day late. Ed hands nothing in.
"""

from datetime import datetime
from zoneinfo import ZoneInfo

from helpers import call, grades, zipped
from terms import BUG, grade, work

NAMES = {"ada": "Ada Lee", "bo": "Bo Ng", "cy": "Cy Ox", "di": "Di Fay", "ed": "Ed Poe"}
NUMBERS = dict(zip(NAMES, range(101, 106), strict=True))
EXPECTED = ["19", "15.2", "19", "17.1"]


def march(day):
    return datetime(2027, 3, day, 9, 5, tzinfo=ZoneInfo("America/New_York"))


def attempts(course):
    """Yield the student, the time and the zip of each attempt."""
    right = zipped(work(course))
    yield "di", march(1), zipped(work(course, **BUG))
    for student, day in [("ada", 1), ("bo", 3), ("cy", 3), ("di", 2)]:
        yield student, march(day), right


def exported(course, lms, *options):
    assert [row["status"] for row in grades(grade(course)).values()].count("graded") == 4
    return call("grader", "export", course.root, "--format", lms, *options)
