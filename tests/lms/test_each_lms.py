"""A class goes from each LMS's download to its upload. Canvas's is in test_canvas_api.py."""

import csv
import io
import zipfile
from datetime import UTC

import pytest
from helpers import call, contents, grades, hand_in, one, read_csv, zipped
from small_class import EXPECTED, NAMES, NUMBERS, attempts, exported, march
from terms import NEW_YORK, WORKSHEET, Downloads, grade, participant, under, work

from assignment2.exceptions import BadInput
from grader.course import change_settings

pytestmark = pytest.mark.slow


@pytest.fixture
def download(course):
    change_settings(course.root, **NEW_YORK)
    return Downloads(course)


def feedback(course):
    return zipfile.ZipFile(course.root / "feedback.zip").namelist()


def test_moodle(course, download):
    statuses = {"bo": " - 1 day 9 hours late", "di": " - 9 hours 6 mins late"}
    for number, (student, when, content) in enumerate(attempts(course)):
        status = "Submitted for grading" + statuses.get(student, "") * bool(number)
        due = (
            "Friday, 5 March 2027, 11:59 PM"
            if student == "cy"
            else "Monday, 1 March 2027, 11:59 PM"
        )
        row = participant(
            NUMBERS[student], NAMES[student], status, f"{when:%A, %d %B %Y, %I:%M %p}", due
        )
        name = f"{NAMES[student]}_{NUMBERS[student]}_assignsubmission_file/hw.zip"
        download({name: content}, WORKSHEET + row)
    assert "“Grade”" in exported(course, "moodle")
    assert [row["Grade"] for row in read_csv(course.root / "moodle.csv")] == EXPECTED


def blackboard_files(course, usernames):
    files = {}
    for student, when, content in attempts(course):
        stem = f"Assignment_2_{usernames[student]}_attempt_{when:%Y-%m-%d-%H-%M-%S}"
        receipt = f"Name: {NAMES[student]} ({usernames[student]})\r\nAssignment: Assignment_2\r\n"
        files |= {f"{stem}_my_work.zip": content, f"{stem}.txt": receipt.encode()}
    return files


def test_blackboard(course, download):
    column = "HW 2 [Total Pts: 20 Score] |123456"
    header = ["Last Name", "First Name", "Username", "Student ID", "Last Access", "Availability"]
    header += ["Total [Total Pts: up to 30 Score] |1", "HW 1 [Total Pts: 10 Score] |2", column]
    rows = [
        [*name.split()[::-1], s, "", "", "Yes", "9", "9", "Needs Grading"]
        for s, name in NAMES.items()
    ]
    csv.writer(sheet := io.StringIO(), quoting=csv.QUOTE_ALL).writerows([header, *rows])
    change_settings(course.root, extensions={"cy": "2027-03-05"})
    done = download(blackboard_files(course, {s: s for s in NAMES}), "\ufeff" + sheet.getvalue())
    assert (done.unplaced, done.nothing) == ([], ["ed"])
    assert f"“{column}”" in exported(course, "blackboard", "--column", "hw 2")
    rows = read_csv(course.root / "blackboard.csv")
    assert [*rows[0]] == [*header[:4], column] and [row[column] for row in rows] == EXPECTED
    assert download(download.last).outcomes == dict.fromkeys(["ada", "bo", "cy", "di"], "unchanged")


@pytest.mark.parametrize("usernames", [NUMBERS, {s: f"s_{n}_1" for s, n in NUMBERS.items()}])
def test_blackboard_with_no_roster_is_each_student(course, download, usernames):
    done = download(blackboard_files(course, usernames))
    assert [*done.outcomes] == [str(name) for name in usernames.values()][:4]


def brightspace_files(course, between, has_usernames):
    files = {"index.html": b"<html>"}
    for student, when, content in attempts(course):
        who = f"{student} " * has_usernames + NAMES[student]
        files[f"{NUMBERS[student]}-55 - {who} - Mar {when.day}, 2027 905 AM{between}a - b.zip"] = (
            content
        )
    return files


COLUMN = "Assignment 2 Points Grade <Numeric MaxPoints:20 Weight:10>"
BRIGHTSPACE = (
    f"OrgDefinedId,Username,Last Name,First Name,{COLUMN},End-of-Line Indicator\n"
    + "".join(
        f"#00{NUMBERS[s]},#{s},{','.join(name.split()[::-1])},,#\n" for s, name in NAMES.items()
    )
)


@pytest.mark.parametrize("between, has_usernames", [("/", False), (" - ", True)])
def test_brightspace(course, download, between, has_usernames):
    change_settings(course.root, extensions={"cy": "2027-03-05"})
    assert download(brightspace_files(course, between, has_usernames), BRIGHTSPACE).unplaced == []
    exported(course, "brightspace")
    rows = read_csv(course.root / "brightspace.csv")
    assert [*rows[0].values()] == ["#00101", "#ada", "19", "#"]
    assert [row[COLUMN] for row in rows] == EXPECTED
    assert feedback(course)[3].endswith(f"Di Fay - Mar 2, 2027 905 AM{between}feedback.html")


def test_brightspace_with_no_roster_and_then_with_one(course, download):
    done = download(brightspace_files(course, "/", False))
    assert [*done.outcomes] == ["101", "102", "103", "104"]
    change_settings(course.root, extensions={"cy": "2027-03-05"})
    assert set(download(download.last, BRIGHTSPACE).outcomes.values()) == {"unchanged"}
    exported(course, "brightspace")
    assert [row[COLUMN] for row in read_csv(course.root / "brightspace.csv")] == EXPECTED


def test_namesakes_in_brightspace_are_not_one_student(course, download):
    files = brightspace_files(course, "/", False)
    files["999-55 - Ada Lee - Mar 1, 2027 1035 PM/a.zip"] = zipped(work(course))
    done = download(files, BRIGHTSPACE)
    assert "ada" not in done.outcomes and "101, 999 would all be" in done.unplaced[0][1]


def test_work_with_no_owner_is_remembered_until_a_ta_names_one(course, download):
    roster = BRIGHTSPACE + "#00106,#ada2,Lee,Ada,,#\n#00107,#zoe,Cruz - Diaz,Zoë Ann,,#\n"
    names = ["1-5 - Ada Lee - Mar 3, 2027 905 AM", "2-5 - Stranger - Mar 3, 2027 905 AM"]
    names += ["3-5 - Zoë Ann Cruz - Diaz - Mar 1, 2027 905 AM"]
    done = download({f"{name}/a.zip": zipped(work(course)) for name in names}, roster)
    assert [*done.outcomes] == ["zoe"] and "lists 2 with no owner" in done.notes[0]
    zeros = "grader", "export", grade(course).root, "--missing-as-zero"
    assert "has no owner for 1-5 - Ada Lee" in call(*zeros, code=2)
    assert "Next: fill in" in call("grader", "status", course.root)
    text = (path := course.root / "unplaced.csv").read_text("utf-8")
    path.write_text(text.replace('AM",,', 'AM",ADA2,', 1).replace('AM",,', 'AM",None,'), "utf-8")
    assert download(download.last).unplaced == [] and one(grade(course), "ada2").score == 15.2
    assert "given 0: ada, bo, cy, di, ed." in call(*zeros)
    hand_in(course, "bo", work(course))
    assert one(grade(course), "bo").lateness_flag.code == "not-collected"


def test_sakai(course, download):
    change_settings(course.root, extensions={"cy": "2027-03-05"})
    rows, files = {}, {}
    for student, when, content in attempts(course):
        first, last = NAMES[student].split()
        utc, late = (
            f"{when.astimezone(UTC):%Y-%m-%dT%H:%M:%S}Z",
            "Late" if when.day > 1 else "On time",
        )
        rows[student] = f'"{student}","{student}","{last}","{first}","","{utc}","{late}"\n'
        own = {
            "timestamp.txt": utc.encode(),
            "comments.txt": b"",
            "feedbackText.html": b"",
            f"{last}, {first}({student})_submissionText.html": b"",
            "Submission attachment(s)/a.zip": content,
        }
        files |= under(f"HW 2/{last}, {first}({student})/", own)
        top = '"HW 2","SCORE_GRADE_TYPE"\n""\n"Display ID","ID","Last Name","First Name","grade","Submission date","Late submission"\n'
        assert (
            download(files | {"HW 2/grades.csv": (top + "".join(rows.values())).encode()}).unplaced
            == []
        )
    assert "gives no maximum" in exported(course, "sakai")
    upload = zipfile.ZipFile(course.root / "sakai.zip")
    title, empty, header, *rows = csv.reader(upload.read("HW 2/grades.csv").decode().splitlines())
    assert (title[0], empty, header[0]) == ("HW 2", [""], "Display ID")
    assert [row[4] for row in rows] == EXPECTED
    assert b"15.2" in upload.read("HW 2/Ng, Bo(bo)/Feedback Attachment(s)/feedback.html")


def gradescope_files(submissions):
    files, metadata = {}, "---\n"
    for number, (students, when, content) in enumerate(submissions):
        files[f"assignment_9_export/submission_{number}/a.zip"] = content
        metadata += f"submission_{number}:\n  :submitters:\n"
        for s in students:
            metadata += (
                f"  - :name: {NAMES[s]}\n    :sid: 0{NUMBERS[s]}\n    :email: {s}@example.org\n"
            )
        metadata += (
            f"  :created_at: {when.astimezone(UTC):%Y-%m-%d %H:%M:%S}.123456000 Z\n  :score: 1.0\n"
        )
    return files | {"assignment_9_export/submission_metadata.yml": metadata.encode()}


def test_gradescope(course, download):
    change_settings(course.root, extensions={"0103": "2027-03-05"})
    first, *latest = [([student], when, content) for student, when, content in attempts(course)]
    download(gradescope_files([first]))
    download(gradescope_files(latest))
    rows = grades(grade(course))
    assert [*rows] == ["0101", "0102", "0103", "0104"]
    assert [(row["status"], row["score"]) for row in rows.values()] == [
        ("graded", s) for s in EXPECTED
    ]


def test_gradescopes_partners_are_found_on_the_roster_by_address(course, download):
    roster = "student_id,email\nada,ada@example.org\nbo,BO@example.org\n"
    download(gradescope_files([(["ada", "bo"], march(1), zipped(work(course)))]), roster)
    assert one(grade(course), "bo").group.members == ("ada", "bo")


@pytest.mark.parametrize(
    "name",
    [
        "Student {} - 2027-03-01 10.35/1_sums.ipynb",
        "Lee, Ada (u{})/1_sums.ipynb",
        "hw2_s{}_20270301_103500_1_sums.ipynb",
        "{}.ipynb",
    ],
)
def test_a_download_that_matches_nothing_is_refused_by_name(course, download, name):
    notebook, before = work(course)["1_sums.ipynb"], contents(course.root)
    with pytest.raises(BadInput, match="download-1.zip: no file in it is any student's"):
        download({name.format(number): notebook for number in range(3)})
    assert contents(course.root).keys() - before.keys() <= {
        course.root.relative_to(course.root) / ".lock"
    }


def test_a_known_download_with_no_owners_can_still_be_given_out(course, download):
    with pytest.raises(BadInput, match="say whose they are in .*\n.*submission_metadata.yml"):
        download({"submission_1/a.zip": zipped(work(course))})
    assert course.students() == []
    path = course.root / "unplaced.csv"
    path.write_text(path.read_text("utf-8").replace("_1,,", "_1,ada,"), "utf-8")
    assert download(download.last).outcomes == {"ada": "new"}
