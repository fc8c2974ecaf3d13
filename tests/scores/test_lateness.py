"""Which time counts, how late it is, and when a TA must decide."""

import re
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from dateutil import tz
from helpers import call, cell, grades, hand_in, one, zipped
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from terms import BUG, NEW_YORK, WORKSHEET, Downloads, grade, participant, under, work

from assignment2.exceptions import BadInput
from grader.course import Course, change_settings
from grader.course.settings import CourseSettings
from grader.scores.deadlines import Deadlines, policy_in_words
from grader.scores.lateness import LatePolicy
from grader.scores.override import override
from grader.submission.history import UploadInfo

pytestmark = pytest.mark.slow
AUTUMN = {"timezone": "America/New_York", "due": "2027-11-06T20:00:00"}
NO_ZONE = {"due": "2027-11-06T20:00:00-04:00"}
EXTENDED = {"extensions": {"ada": "2027-11-09"}}


@pytest.fixture
def download(course):
    change_settings(course.root, **NEW_YORK)
    return Downloads(course)


def on(day, hour="12:00", student="ada"):
    return f"student_id,submitted_at\n{student},2027-03-0{day} {hour}\n"


def outcome(course, student="ada"):
    """The percentage that is taken off, or else the code of the review."""
    s = one(course, student)
    return s.flags[0].code if s.flags else round(100 * s.late_penalty / (s.auto + s.bonus))


@pytest.mark.parametrize(
    "roster, expected",
    [
        ("student_id,submitted_at\nada,\n", "latest-upload-has-no-time"),
        ("Student,ID,Section,SIS Login ID\nAda,101,A,ada\n", "latest-upload-has-no-time"),
        ("student_id\nada\n", 0),
    ],
)
def test_emailed_work_with_no_time_goes_to_a_ta_if_the_class_has_times(
    course, download, roster, expected
):
    download(under("ada/", work(course)), roster)
    grade(course)
    assert outcome(course, course.students()[0]) == expected


def test_collect_says_when_new_work_came_if_that_is_after_the_due_date(course, download):
    source = download.write(under("ada/", work(course)) | under("bo/", work(course)))
    roster = download.saved("times.csv", on(1) + "bo,2027-03-02 14:05 UTC\n")
    collect = "grader", "collect", course.root, source, "--roster", roster
    late = [line for line in call(*collect).splitlines() if "due date" in line]
    assert late == ["after the course's due date: bo, on Tuesday 2 March 2027, 09:05 (EST)"]
    assert "due date" not in call(*collect)


@pytest.mark.parametrize(
    "changes, when, expected",
    [
        (AUTUMN, "2027-11-07 19:30 -05:00", 10),
        (AUTUMN, "2027-11-07 20:01 -05:00", 20),
        (AUTUMN | EXTENDED, "2027-11-09 19:30 -05:00", 0),
        (AUTUMN, "2027-11-06 20:00:30 -04:00", 0),
        (AUTUMN, "2027-11-07 20:01:00.000000 EST", 20),
        (AUTUMN, "2027-11-07 00:01", 10),
        (AUTUMN, "2027-11-06 20:01:00 XYZ", "time-unreadable"),
        (AUTUMN, "2027-11-06 20:01:00 -04:00", 10),
        (AUTUMN | {"due": "2027-03-13T20:00:00"}, "2027-03-14 20:30 -04:00", 20),
        (NO_ZONE, "2027-11-07 19:30 -05:00", "clocks-may-have-changed"),
        (NO_ZONE | EXTENDED, "2027-11-09 19:30 -05:00", "clocks-may-have-changed"),
        (NO_ZONE, "2027-11-07 12:00 -05:00", 10),
        (NO_ZONE, "2027-11-06 20:00:30 -04:00", 0),
    ],
)
def test_a_late_day_is_a_calendar_day(course, changes, when, expected):
    change_settings(course.root, **changes)
    hand_in(course, "ada", work(course) | {"timestamp.txt": when.encode()})
    assert outcome(grade(course)) == expected


def test_a_time_with_no_zone_follows_a_zone_that_is_set_later(course):
    change_settings(course.root, **NO_ZONE)
    Downloads(course)(under("ada/", work(course)), "id,submitted_at\nada,2027-11-07 20:30\n")
    assert outcome(grade(course)) == 20
    change_settings(course.root, timezone="America/New_York")
    assert outcome(course) == 20


def test_times_are_kept_for_a_due_date_that_is_set_later(course):
    Downloads(course)(under("ada/", work(course)), on(3))
    change_settings(course.root, **NEW_YORK)
    assert outcome(grade(course)) == 20


@pytest.mark.parametrize(
    "text, message",
    [
        ('timezone = "New York"', "timezone: no zone is called New York"),
        ("due = 2027-03-01T23:59:00", "due: .* has no zone. Set one"),
        ('timezone = "UTC"\ndue = 2027-03-01', "due: '2027-03-01' is ambiguous or partial"),
        ('timezone = "America/New_York"\ndue = 2027-04-01T23:59:00-05:00', "in another season"),
    ],
)
def test_a_doubtful_deadline_is_refused(course, text, message):
    (course.root / "course.toml").write_text(f"format = 2\n{text}\n", "utf-8")
    with pytest.raises(BadInput, match=f"course.toml: .*{message}"):
        Course.open(course.root)


def test_the_handout_gives_the_zone():
    assert "Due Monday 1 March 2027, 23:59 (EST)" in policy_in_words(CourseSettings(**NEW_YORK))
    anywhere = CourseSettings(timezone="America/New_York", due="2027-03-01T23:59:00-12:00")
    assert "Tuesday 2 March 2027, 06:59 (EST)" in policy_in_words(anywhere)


def days_by_walking(when, due, zone, grace):
    """Find, minute by minute, when dateutil's wall clock first shows a time after each deadline."""

    def first_late(deadline):
        moment = deadline.replace(tzinfo=UTC) - timedelta(hours=15)
        while moment.astimezone(zone).replace(tzinfo=None) <= deadline - timedelta(hours=2):
            moment += timedelta(minutes=30)
        while moment.astimezone(zone).replace(tzinfo=None) <= deadline:
            moment += timedelta(minutes=1)
        return moment

    if when < first_late(due) + timedelta(minutes=grace):
        return 0
    return next(days for days in range(1, 99) if when < first_late(due + timedelta(days)))


#: A day on which each zone's clocks change, by an hour or by half of one, or do not.
CHANGES = [
    ("America/New_York", "2027-11-07"),
    ("America/New_York", "2027-03-14"),
    ("Europe/London", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("Australia/Lord_Howe", "2027-04-04"),
    ("Asia/Kolkata", "2027-03-14"),
]


@settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    change=st.sampled_from(CHANGES),
    days_before=st.integers(0, 4),
    clock=st.sampled_from(["09:00", "17:30", "23:59"]),
    extra_days=st.lists(st.integers(0, 4), min_size=1, max_size=3),
    days=st.integers(-1, 7),
    seconds=st.sampled_from([-3600, -1800, 0, 1800, 3600, 40000]),
    nudge=st.sampled_from([-1, 0, 30, 59, 60, 599, 660]),
    free=st.integers(0, 3),
    grace=st.sampled_from([0, 10]),
    has_a_zone=st.booleans(),
)
def test_lateness_agrees_with_a_simple_model(
    course, change, days_before, clock, extra_days, days, seconds, nudge, free, grace, has_a_zone
):
    """A course with no zone may ask a TA, but must never give another penalty than the model."""
    name, zone = change[0], tz.gettz(change[0])
    due = datetime.fromisoformat(f"{change[1]}T{clock}") - timedelta(days_before)
    partners = {f"s{i}": (due + timedelta(extra)).date() for i, extra in enumerate(extra_days)}
    when = due.replace(tzinfo=zone).astimezone(UTC) + timedelta(days, seconds + nudge)
    chosen = CourseSettings(
        timezone=name * has_a_zone,
        due=due if has_a_zone else due.replace(tzinfo=ZoneInfo(name)).isoformat(),
        extensions=partners,
        late={"grace_minutes": grace, "percent_per_day": 15, "max_percent": 70},
    )
    course = Course(course.root, chosen)
    policy = LatePolicy(Deadlines(course, None), "s0", [*partners], free)
    found = policy.lateness(course, "s0", UploadInfo(when=when))
    late = days_by_walking(when, due + timedelta(max(extra_days)), zone, grace)
    expected = min(70, 15 * max(0, late - free)), min(late, free)
    assert found[:2] == expected and not found.flag or (found.flag and not has_a_zone)


@pytest.mark.parametrize(
    "status, when, due, expected",
    [
        ("Submitted for grading", "4 March 2027, 1:00 PM", "5 March 2027, 11:59 PM", 0),
        ("Submitted for grading", "2 March 2027, 3:00 AM", "", "lms-disagrees"),
        ("Submitted for grading - 3 hours 1 min late", "2 March 2027, 3:00 AM", "", 10),
        ("Submitted for grading - 22 hours late - Graded", "3 March 2027, 2:59 AM", "", "lms-disagrees"),
        ("Submitted for grading - 2 hours late", "2 March 2027, 6:59 AM", "", 10),
        ("Submitted for grading - 1 day 3 hours late", "3 March 2027, 3:40 AM", "", 20),
        ("Submitted for grading - 1 hour late", "1 March 2027, 9:59 PM", "", "lms-disagrees"),
        ("Submitted for grading - 30 secs late", "1 March 2027, 11:59 PM", "", 0),
        ("Submitted for grading - 1 hour late", "1 March 2027, 1:00 PM", "1 March 2027, 12:00 PM", "lms-disagrees"),
    ],
)  # fmt: skip
def test_moodles_status_is_a_second_witness(course, download, status, when, due, expected):
    row = participant(7, "Ada Lee", status, when, due)
    download(under("Ada Lee_7_assignsubmission_file/", work(course)), WORKSHEET + row)
    assert outcome(grade(course), "7") == expected


def test_a_worksheet_in_the_wrong_zone_is_put_right_with_another(course, download):
    files = under("Ada Lee_7_assignsubmission_file/", work(course))
    download(files, WORKSHEET + participant(7, "Ada Lee", when="2 March 2027, 3:00 AM"))
    right = WORKSHEET + participant(7, "Ada Lee", when="1 March 2027, 10:00 PM")
    download(download.last, right, corrects_times=True)
    assert outcome(grade(course), "7") == 0


@pytest.mark.parametrize("is_a_copy", [False, True])
def test_a_newer_roster_with_the_older_download_goes_to_review(course, download, is_a_copy):
    download(under("ada/", work(course, **BUG)), on(1))
    old = download.saved("copy.zip", download.last.read_bytes()) if is_a_copy else download.last
    done = download(old, on(4))
    assert "another time for ada: 2027-03-04 12:00, where it was 2027-03-01 12:00" in done.notes
    assert (outcome(grade(course)), one(course).late_penalty) == ("time-changed", 0)
    download(under("ada/", work(course)))
    assert (outcome(grade(course)), one(course).auto) == (30, 17)


def test_so_does_a_new_time_for_someone_whom_the_download_lacks(course, download):
    download(under("ada/", work(course)), on(1) + "bo,\n")
    download(under("bo/", work(course)), on(4) + "bo,2027-03-01 12:00\n")
    assert outcome(grade(course)) == "time-changed"
    assert override(Course.open(course.root), "ada", "review", None, "same files").score == 19


def run_again(course):
    files = work(course, why="It distributes.", opinion="Fine.")
    cell(files["1_sums.ipynb"], "double")["execution_count"] = 7
    return files


@pytest.mark.parametrize(
    "why, later, expected",
    [
        ("It distributes.", lambda c: {"notes.txt": b"Sorry, I forgot my name."}, 0),
        ("", lambda c: {"notes.txt": b"Twice is once and once more."}, "later-upload-may-count"),
        ("It distributes.", run_again, 0),
        ("It distributes.", lambda c: work(c, why="It adds.", opinion="Fine."), 30),
        ("It distributes.", lambda c: {"work.7z": b"7z\xbc\xaf"}, "later-upload-may-count"),
    ],
)
def test_only_an_upload_that_changes_an_answer_sets_the_time(
    course, download, why, later, expected
):
    download(under("ada/", work(course, why=why, opinion="Fine.")), on(1))
    download(under("ada/", later(course)), on(4))
    s = one(grade(course))
    assert (s.lateness_flag.code if s.lateness_flag else outcome(course)) == expected


def test_a_module_that_an_answer_imports_is_part_of_it(course, download):
    first = work(course, double="from utils import double") | {"utils.py": b"double = abs"}
    download(under("ada/", first), on(1))
    download({"ada/utils.py": b"def double(x): return 2 * x"}, on(2))
    assert (outcome(grade(course)), one(course).auto) == (10, 17)


@pytest.mark.parametrize("folder", ["ada/", "ada/assignment2/"])
def test_a_students_own_timestamp_is_not_trusted(course, download, folder):
    files = under(folder, work(course) | {"timestamp.txt": b"2027-03-02 12:00:00 UTC"})
    files |= under("bo/", work(course))
    assert "--trust-timestamps" in "".join(download(files).notes)
    assert (outcome(grade(course)), one(course).submitted_at) == ("own-timestamp", None)
    download(download.last, trusts_timestamps=True)
    assert outcome(course) == 10


def test_nor_is_one_beside_a_roster_or_in_a_clone_under_submitted(course, download):
    files = work(course) | {"timestamp.txt": b"2027-02-01 12:00:00 UTC"}
    download(under("ada/", files), on(4) + "bo,\n")
    hand_in(course, "bo", files | {".git/HEAD": b"ref"})
    assert (outcome(grade(course)), outcome(course, "bo")) == (30, "own-timestamp")


def test_a_ta_can_still_correct_the_timestamp_in_submitted(course, download):
    download(under("ada/", work(course)), on(4))
    hand_in(course, "ada", {"timestamp.txt": b"2027-03-02 12:00:00 UTC"})
    download(download.last)
    assert outcome(grade(course)) == 10


def test_days_late_by_hand_are_treated_as_anyones(course, download):
    roster = "student_id,group\n1,red\n2,red\n"
    assert "override days_late" in "".join(
        download({"ada_LATE_1_5_a.zip": zipped(work(course))}, roster).notes
    )
    assert outcome(grade(course), "1") == "late-without-a-time"
    said = call("grader", "override", course.root, "2", "days_late", "3", "--reason=SpeedGrader")
    assert "penalty of 5.7 points" in said and outcome(course, "1") == 30
    change_settings(course.root, late={"free_days": 1})
    assert (outcome(course, "1"), grades(course)["1"]["late_days_left"]) == (20, "0")
    change_settings(course.root, extensions={"2": "2027-03-04"})
    assert (outcome(course, "1"), grades(course)["1"]["late_days_left"]) == (0, "1")
    download({"ada_LATE_1_6_a.zip": zipped(work(course, **BUG))})
    assert outcome(grade(course), "1") == "override-of-earlier-submission"


def test_a_newer_download_brings_canvas_verdict_up_to_date(course, download):
    download({"ada_LATE_1_5_a.zip": (content := zipped(work(course)))}, on(3, student="1"))
    first = download.last
    assert outcome(grade(course), "1") == 20
    download({"ada_1_5_a.zip": content})  # she has been given an extension in Canvas
    download(first)
    assert outcome(course, "1") == "lms-disagrees"


def test_canvas_late_needs_no_review_if_it_costs_nothing(course, download):
    change_settings(course.root, late={"percent_per_day": 0})
    download({"ada_LATE_1_5_a.zip": zipped(work(course))})
    assert outcome(grade(course), "1") == 0


def test_canvas_late_with_no_due_date_is_said(course):
    path = Downloads(course).write({"ada_LATE_1_5_a.zip": zipped(work(course))})
    said = call("grader", "collect", course.root, path)
    assert re.search("Canvas marks 1 LATE, but this course has no due date", said)
