"""A budget of free late days, and extensions from a CSV."""

from datetime import UTC, datetime, timedelta

import pytest
from helpers import call, grades, hand_in, one

from assignment2.exceptions import BadInput
from grader.course import Course, change_settings
from grader.course.roster import saved_roster
from grader.scores.deadlines import open_deadline_messages
from grader.scores.extensions import read_allowances
from grader.scores.gradebook import open_gradebook
from grader.scores.override import override

pytestmark = pytest.mark.xdist_group("class")
DUE = datetime.fromisoformat("2027-03-01T23:59:00-05:00")
ROSTER = "student_id,email\nada,ada@example.org\nbob,\ncyd,\ndee,\neve,\n101,\n"


def with_file(course, text, **late):
    (course.root / "roster.csv").write_text(ROSTER, "utf-8")
    (course.root / "late.csv").write_text(text, "utf-8")
    change_settings(course.root, due=DUE, late={"file": "late.csv"} | late)
    return Course.open(course.root)


def test_free_days_are_spent_before_any_penalty_and_what_is_left_is_exported(graded):
    course = with_file(graded, "student_id,days,late_days_left\nbob,,1\ncyd,2,\n", free_days=3)
    for student in ("ada", "bob", "cyd", "dee"):
        hand_in(course, student, {"timestamp.txt": b"2027-03-04 12:00:00 UTC"})
    override(course, "dee", "late_penalty", 0, "ill")
    found = {s: (row["late_penalty"], row["late_days_left"]) for s, row in grades(course).items()}
    assert found == {
        **{"ada": ("0", "0"), "bob": ("1.4", "0"), "cyd": ("0", "2")},
        **{"dee": ("0", "3"), "eve": ("0", "3"), "101": ("", "3")},
    }
    assert one(course, "bob").feedback_notes[-2:] == [
        "3 days late, with 1 free late day used: 20% off",
        "0 free late days left",
    ]


@pytest.mark.parametrize(
    "text, student",
    [
        ("student_id,due\nada,2027-03-04 23:59", "ada"),
        ("Extensions\n\nEmail;Due Date;why\nADA@example.org;4 March 2027;ill\n;;\n", "ada"),
        ("id,due\nada,2027-03-04 23:59 UTC-05:00", "ada"),
        ('id,due\nada,"Friday 5 March 2027, 06:59 (GMT+2)"', "ada"),
        ("ID,Extension\n101.0,3\n101,2027-03-05T04:59Z", "101"),
        ("\ufeffStudent ID\tdays\tdue\r\nAda\t3 days\t\r\n", "ada"),
    ],
)
def test_an_extension_however_it_is_written(course, text, student):
    course = with_file(course, text)
    assert read_allowances(course, saved_roster(course)) == {student: (DUE + timedelta(3), None)}


@pytest.mark.parametrize(
    "row, message",
    [
        ("adda,2,,", "adda is not on the roster"),
        (",2,,", "it names no student"),
        ("ada,,03/04/2027,", "'03/04/2027' is ambiguous"),
        ("ada,,Friday,", "'Friday' is ambiguous or partial"),
        ("ada,,2026-03-04,", "'2026-03-04' is before the due date"),
        ("ada,,46450,", "'46450' is not a date"),
        ("ada,,2072-03-04,", "'2072-03-04' is over a year after"),
        ("ada,46450,,", "'46450' is too many days"),
        ("ada,,04.03,", "'04.03' is ambiguous or partial"),
        ("ada,,2027-03-04 23:59 AOE,", "AOE is not a zone"),
        ("ada,,2027-03-04 23:59 +99:00,", ".* is not a date"),
        ("ada,2,2027-03-09,", "give one extension"),
        ("ada,,,1.5", "late_days_left is a whole number"),
        ("ada,1,,,x", "more cells than"),
        ("bob,2,,", "line 2 says something else about bob"),
    ],
)
def test_a_mistake_gets_its_file_line_and_cause(course, row, message):
    course = with_file(course, f"student_id,days,due,late_days_left\nbob,1,,\n{row}\n")
    with pytest.raises(BadInput, match=f"late.csv, line 3: {message}"):
        read_allowances(course, saved_roster(course))


def test_a_file_that_is_not_there(course):
    change_settings(course.root, late={"file": "late.csv"})
    assert "course.toml, late.file: there is no file" in call(
        "grader", "export", course.root, code=2
    )


@pytest.mark.parametrize(
    "days, expected",
    [
        (-1, ["not due until Monday 1 March", "open for ada, bob, until Saturday", "free late"]),
        (3, ["open for bob, until Saturday 6 March", "free late days can be spent until Sunday"]),
        (6.1, ["could still earn 90% of its points"]),
        (15.1, []),
    ],
)
def test_who_can_still_hand_in(course, days, expected):
    change_settings(course.root, extensions={"ada": DUE + timedelta(2)})
    course = with_file(course, "id,days\nbob,5\n", free_days=1)
    said = list(open_deadline_messages(course, DUE + timedelta(days), {}))
    assert all(words in line for words, line in zip(expected, said, strict=True))


def test_a_student_can_spend_their_days_after_a_partners_extension(course):
    course = with_file(course, "id,days,late_days_left\nada,4,0\n", free_days=3)
    pair = dict.fromkeys(["ada", "bob"], ["ada", "bob"])
    assert [
        sum(
            "free late days" in line
            for line in open_deadline_messages(course, DUE + timedelta(5), each)
        )
        for each in ({}, pair)
    ] == [0, 1]


def test_a_file_that_would_be_misread(course):
    course = with_file(course, "id,days,Days\nada,4,\n")
    assert "line 1: two columns are called days" in call("grader", "export", course.root, code=2)
    course = with_file(course, "id,late_days_left,Days granted\nada,1,2\n")
    assert "days_granted is not read" in call("grader", "export", course.root, code=2)
    course = with_file(course, "id,late_days_left\nada,1\n")
    out = course.root / "late.csv"
    assert "spent twice" in call("grader", "export", course.root, "--out", out, code=2)


@pytest.mark.slow
def test_solutions_warn_while_an_extension_is_open(course):
    now = datetime.now(UTC)
    change_settings(course.root, extensions={"ada": now + timedelta(9)})
    with open_gradebook(course) as book:  # as Formgrader does
        book.update_or_create_assignment(
            "assignment2", duedate=now.replace(tzinfo=None) + timedelta(1)
        )
    said = call("grader", "solutions", course.root)
    assert "WARNING: an extension is open for ada" in said and "is not due until" in said
