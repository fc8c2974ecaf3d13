"""From an LMS's download to its upload."""

import shutil
import unicodedata
import zipfile
from datetime import datetime

import nbformat
import pytest
from helpers import call, fixture_course, grades, notebooks, read_csv, zipped
from terms import work

from assignment2.exceptions import BadInput
from grader.course import Course, change_settings
from grader.course.roster import read_roster
from grader.lms.collect import collect
from grader.lms.downloads import place
from grader.lms.export import export_lms
from grader.scores.override import override
from grader.scores.standings import standings
from grader.scores.update import grade_class

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Assignment 1 (70),Assignment 2 (71)
,,,,,,Manual Posting
    Points Possible,,,,,10.00,20.00
"Núñez, Ana",101,u1,ana,A,9.00,
"Lee, Sam",102,u2,sam1,A,,
"Lee, Sam",103,u3,sam2,B,8.00,
"=2+2, Bo",104,u4,bo,B,7.00,
"Away, Cy",105,u5,cy,B,7.00,12.00
"Excused, Di",106,u6,di,B,7.00,EX
"""
MOODLE = """Identifier,Full name,Email address,Status,Grade,Maximum Grade,Last modified (submission),Last modified (grade)
Teilnehmer/in731,Zoë Ng,z@example.org,Submitted,,20.00,"Monday, 1 March 2027, 11:00 PM",-
Teilnehmer/in732,Sam Lee,s@example.org,Submitted - 1 day 1 hour late,,20.00,"Wednesday, 3 March 2027, 1:00 AM",-
Teilnehmer/in733,Sam Lee,t@example.org,No submission,15.00,20.00,-,-
"""
DUE = datetime.fromisoformat("2027-03-01T23:59:00-05:00")


def save(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def canvas_zip(course, path):
    right, wrong = work(course), work(course, mean="def mean(v): return 0")
    return save(
        path,
        zipped(
            {f"núñezana_101_900{i}_{name}": nb for i, (name, nb) in enumerate(wrong.items())}
            | {
                "núñezana_101_9100_1_sums-1.ipynb": right["1_sums.ipynb"],
                "leesam_102_9200_submission.zip": zipped(wrong),
                "lee_2_sam_103_9300_submission-2.zip": zipped(
                    {f"hw/{n}": c for n, c in right.items()}
                ),
                "22bo_LATE_104_9400_submission.zip": zipped(right),
                "excuseddi_106_9500_submission.zip": zipped(right),
                "awaycy_105_link.html": b"",
                "stranger_999_9600_submission.zip": zipped(right),
                "__MACOSX/._leesam_102_9200_submission.zip": b"",
                ".DS_Store": b"",
            }
        ),
    )


@pytest.mark.slow
def test_canvas_from_zip_to_upload(course, tmp_path):
    download, roster = canvas_zip(course, tmp_path / "d.zip"), save(tmp_path / "g.csv", CANVAS)
    said = call("grader", "collect", course.root, download, "--roster", roster)
    assert "6 new" in said and "from 105, only link.html" in said and said.count("not placed") == 1
    assert "6 unchanged" in call("grader", "collect", course.root, download)
    assert (course.folder("submitted", "103") / "1_sums.ipynb").exists()
    grade_class(course)
    said = call("grader", "export", course.root, "--format", "canvas")
    assert "left out 105 (failed)" in said and "left out 106: excused" in said
    points, *rows = read_csv(course.root / "canvas.csv")
    assert points["Student"] == "    Points Possible" and "Assignment 1 (70)" not in points
    assert {r["ID"]: r["Assignment 2 (71)"] for r in rows} == {
        "101": "19",
        "102": "14",
        "103": "19",
        "104": "19",
    }
    assert rows[3]["Student"] == "'=2+2, Bo"
    feedback = zipfile.ZipFile(course.root / "feedback.zip")
    inner = zipfile.ZipFile(feedback.open("leesam_102_9200_submission.zip"))
    assert b"14 / 20" in inner.read("feedback.html")
    notebook = nbformat.reads(feedback.read("núñezana_101_9100_1_sums-1.ipynb").decode(), 4)
    assert "19 / 20" in notebook.cells[0].outputs[0].data["text/html"]
    assert grades(course)["105"]["score"] == ""

    clean = (course.root / "canvas.csv").read_bytes()
    excel = (
        CANVAS.replace(", ", "\0")
        .replace(",", ";")
        .replace("\0", ", ")
        .replace("\n", "\r\n;;;;;;\r\n")
    )
    excel = "\ufeffNLP, spring;;\r\n\r\n" + excel.replace(
        "Student;ID;SIS User ID", "STUDENT;id;sis user id"
    )
    collect(course, download, save(roster, excel))
    export_lms(course, standings(course), "canvas", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == clean

    collect(course, download, save(roster, excel.replace("20.00", "10,00")))
    export_lms(course, standings(course), "canvas", tmp_path / "commas.csv")
    assert read_csv(tmp_path / "commas.csv", delimiter=";")[1]["Assignment 2 (71)"] == "9,5"

    change_settings(course.root, due=DUE)
    course = Course.open(course.root)
    assert [s.student for s in standings(course) if s.status == "review"] == ["104"]
    assert (
        override(course, "104", "late_penalty", 2, "a day late in SpeedGrader").status == "graded"
    )


def test_moodle_from_zip_to_upload(tmp_path):
    course = fixture_course(tmp_path / "course", due=DUE)
    zoe = unicodedata.normalize("NFD", "Zoë Ng_731_assignsubmission_file")
    files = {f"{zoe}/{name}": nb for name, nb in notebooks(course, opinion="").items()}
    files["Sam Lee_732_assignsubmission_file_submission.zip"] = zipped(
        work(course) | {"timestamp.txt": b"2020-01-01"}
    )
    download, roster = save(tmp_path / "d.zip", zipped(files)), save(tmp_path / "w.csv", MOODLE)
    collect(course, download, roster)
    grade_class(course)
    assert "left out 731 (unmarked)" in call("grader", "export", course.root, "--format", "moodle")
    override(course, "731", "why", 3, "marked here")
    assert "capped 731 at 20" in call("grader", "export", course.root, "--format", "moodle")
    rows = read_csv(course.root / "moodle.csv")
    assert ",".join(rows[0]) == MOODLE.partition("\n")[0]
    assert [(r["Identifier"][-3:], r["Grade"]) for r in rows] == [("731", "20"), ("732", "15.2")]
    assert f"{zoe}/feedback.html" in zipfile.ZipFile(course.root / "feedback.zip").namelist()

    for settings, penalty in [
        ({"extensions": {"732": DUE.replace(day=2)}}, 1.9),
        ({"late": {"grace_minutes": 61}}, 0),
        ({"late": {"percent_per_day": 80, "max_percent": 50}}, 9.5),
    ]:
        change_settings(course.root, **settings)
        assert next(standings(Course.open(course.root), "732")).late_penalty == penalty


@pytest.mark.slow
def test_folders_and_zips_with_a_plain_roster(course, tmp_path):
    folder = tmp_path / "in"
    (folder / "ADA" / "assignment2").mkdir(parents=True)
    save(folder / "ADA" / "assignment2" / "work.zip", zipped(work(course)))
    for name in ("b@example.org", "Sam Lee"):
        save(folder / f"{name}.zip", zipped(work(course)))
    save(folder / "evil.zip", zipped({"../../x.ipynb": b"{}"}))
    roster = "Student ID\tName\tEmail\nada\tAda\t\nbo\tSam Lee\tb@example.org\n=cy\tSam Lee\t\nevil\t\t\n"
    done = collect(course, folder, save(tmp_path / "r.csv", roster))
    assert done.outcomes == {"ada": "new", "bo": "new", "evil": "refused"} and done.nothing == [
        "=cy"
    ]
    assert "any of =cy, bo" in done.unplaced[0][1] and "evil.zip: refused" in done.notes[0]
    shutil.rmtree(folder / "ADA")
    save(folder / "ada.zip", zipped(work(course, double="")))
    assert collect(course, folder).outcomes["ada"] == "replaced"
    assert list(course.root.glob("superseded/ada/*/1_sums.ipynb"))
    grade_class(course)
    rows = grades(course)
    assert {k: r["status"] for k, r in rows.items()} == {
        "'=cy": "missing",
        "ada": "graded",
        "bo": "graded",
        "evil": "failed",
    }


def test_an_older_download_replaces_nothing(course, tmp_path):
    for attachment, answer, outcome in [(5, "# new", "new"), (4, "# old", "older")]:
        files = {f"ada_1_{attachment}_s.zip": zipped(work(course, double=answer))}
        assert collect(course, save(tmp_path / "d.zip", zipped(files))).outcomes == {"1": outcome}


def test_a_download_that_escapes_is_refused(course, tmp_path):
    download = save(tmp_path / "d.zip", zipped({"a/x.ipynb": b"", "..\\up.ipynb": b""}))
    assert "d.zip: refused" in call("grader", "collect", course.root, download, code=2)
    assert course.students() == []


@pytest.mark.parametrize(
    "path, student, file",
    [
        ("doejo_12_345_1_sums.ipynb", "12", "1_sums.ipynb"),
        ("LATE_anon_aB3x9_77_work.zip", "anon_aB3x9", "work.zip"),
        ("Participant_731_assignsubmission_file_/a_b.ipynb", "731", "a_b.ipynb"),
        ("Jo_2_Doe_731_assignsubmission_file_a.ipynb", "731", "a.ipynb"),
    ],
)
def test_names_without_a_roster(path, student, file):
    placed = place(path, "", None, ["1_sums"])
    assert (placed.student, placed.file) == (student, file)


def test_an_ambiguous_name_needs_the_roster():
    with pytest.raises(BadInput, match="2 or 12"):
        place("jo_2_12_345_a.zip", "", None, [])


@pytest.mark.parametrize(
    "content, message",
    [
        (b"student_id\nz\xf6e\n", "line 2: not UTF-8"),
        (b"student_id\na\n\na\n", "line 4: a is also on line 2"),
        (b"name,grade\na,1\n", "no header row"),
        (b"student_id\n../a\n", "line 2: .* cannot be"),
        (b"student_id,name\na,Lee,Sam\n", "line 2: more cells"),
    ],
)
def test_bad_rosters(tmp_path, content, message):
    with pytest.raises(BadInput, match=f"r.csv.*{message}"):
        read_roster(save(tmp_path / "r.csv", content))


def test_an_ambiguous_date_is_refused(tmp_path):
    course = fixture_course(tmp_path / "course", due=DUE)
    download = save(tmp_path / "d.zip", zipped({"ada.zip": zipped(work(course))}))
    with pytest.raises(BadInput, match="line 2: .* ambiguous"):
        collect(
            course, download, save(tmp_path / "r.csv", "id,submitted_at\nada,03/01/2027 10:00\n")
        )
