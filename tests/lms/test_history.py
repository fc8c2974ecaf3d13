"""Resubmissions, repeated downloads, and what Canvas and Moodle really do."""

import os
import shutil
from datetime import datetime

import pytest
from helpers import (
    call,
    grades,
    notebooks,
    one,
    read_csv,
    to_bytes,
    type_in,
    zipped,
)
from terms import under

from assignment2.exceptions import BadInput
from grader.authoring.release import student_files
from grader.course import Course, change_settings
from grader.lms.collect import collect
from grader.scores.override import override
from grader.scores.update import grade_class

DUE = datetime.fromisoformat("2027-03-01T23:59:00-05:00")
WORKSHEET = "Identifier,Full name,Status,Group,Grade,Maximum Grade,Last modified (submission),Last modified (grade),Feedback comments\n"
LATE = '"Thursday, 4 March 2027, 1:00 PM"'


@pytest.fixture
def download(course, tmp_path):
    """Collect a new zip of these files."""

    def collecting(files, roster=None):
        path = tmp_path / f"download-{len(list(tmp_path.glob('*.zip')))}.zip"
        path.write_bytes(zipped(files) + path.name.encode())  # no two are copies
        os.utime(path, ns=(0, len(list(tmp_path.glob("*.zip")))))
        if roster:
            (roster_file := tmp_path / "roster.csv").write_text(roster, "utf-8")
        done = collect(Course.open(course.root), path, roster_file if roster else None)
        done.path = path
        return done

    return collecting


def submitted(course, student="ada"):
    folder = course.folder("submitted", student)
    return {
        p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()
    }


def blank_prose(course, **answers):
    return notebooks(course, why="", opinion="", **answers)


def test_three_notebooks_with_numbered_names_are_three(course, download):
    work = notebooks(course)
    download({f"ada_1_{i}_hw-{i}.ipynb": n for i, n in enumerate(work.values(), 1)})
    assert submitted(course, "1") == {name: to_bytes(n) for name, n in work.items()}


def test_one_notebook_handed_in_again_replaces_that_notebook(course, download):
    first = download(under("ada/", notebooks(course, double="") | {"proof.pdf": b"%PDF"}))
    grade_class(course)
    type_in(course, "ada", "why", 2)
    type_in(course, "ada", "opinion", 1)
    assert download({"ada/fixed.ipynb": notebooks(course)["1_sums.ipynb"]}).outcomes == {
        "ada": "replaced"
    }
    assert collect(course, first.path).outcomes == {"ada": "older"}
    grade_class(course)
    assert (one(course).status, one(course).score) == ("graded", 22) and "proof.pdf" in submitted(
        course
    )
    assert [path.name for path in course.root.glob("superseded/ada/*/*")] == ["1_sums.ipynb"]


@pytest.mark.parametrize(
    "content",
    [b'{"cells": [', to_bytes({"cells": [{"cell_type": "code", "source": "def double(): 0"}]})],
)
def test_what_is_not_a_copy_of_a_notebook_does_not_replace_it(course, download, content):
    download(under("ada/", work := notebooks(course)))
    download({"ada/1_sums.ipynb": content})
    assert submitted(course)["1_sums.ipynb"] == to_bytes(work["1_sums.ipynb"])
    assert content in submitted(course).values()


def test_a_blank_notebook_over_a_finished_one_goes_to_review(course, download):
    download(under("ada/", notebooks(course)))
    download({"ada/1_sums.ipynb": student_files(course.source_notebooks)["1_sums.ipynb"]})
    grade_class(course)
    assert "handed in again blank" in one(course).review[0]


def test_collecting_again_never_undoes_a_repair(course, download):
    files = under("ada/", notebooks(course) | {"2_chain.ipynb": b"{", "junk.ipynb": b"{"})
    first = download(files)
    folder = course.folder("submitted", "ada")
    (folder / "2_chain.ipynb").write_bytes(to_bytes(notebooks(course)["2_chain.ipynb"]))
    (folder / "junk.ipynb").unlink()
    repaired = submitted(course)
    assert collect(course, first.path).outcomes == download(files).outcomes == {"ada": "unchanged"}
    assert submitted(course) == repaired
    download(files | {"ada/new.txt": b"new"})
    assert submitted(course) == repaired | {"new.txt": b"new"}
    shutil.rmtree(folder)
    collect(course, first.path)
    assert submitted(course)["2_chain.ipynb"] == b"{"


def test_each_version_keeps_its_own_time(course, download):
    change_settings(course.root, due=DUE)
    roster = "student_id,submitted_at\nada,2027-03-0{} 12:00\n".format
    download(under("ada/", blank_prose(course, double="")), roster(1))
    second = download(under("ada/", blank_prose(course)))
    grade_class(Course.open(course.root))
    assert "no time for its latest version" in one(course).review[0]
    download(under("ada/", blank_prose(course)), roster(3))
    assert (one(course).status, one(course).late_penalty) == ("graded", 3.8)
    download(under("ada/", blank_prose(course)), roster(9))
    collect(Course.open(course.root), second.path)
    assert one(course).late_penalty == 3.8 and "no change to an answer" in one(course).notes[0]


def test_clearing_a_review_leaves_lateness_to_be_decided(course, download):
    change_settings(course.root, due=DUE)
    download({"ada_LATE_1_5_hw.zip": zipped(blank_prose(course) | {"x.ipynb": b"{"})})
    grade_class(course := Course.open(course.root))
    (cause,) = override(course, "1", "review", None, "x is empty").review
    assert "calls it late" in cause
    with pytest.raises(BadInput, match="lateness alone"):
        override(course, "1", "review", None, "again")


@pytest.mark.parametrize("roster", [None, "student_id\nada\nbo\n"])
@pytest.mark.parametrize("wrapping", ["Downloads/submissions/", "a/b/c/", "zip"])
def test_a_class_in_any_wrapping_is_a_class(course, download, wrapping, roster):
    files = under("ada/assignment2/", notebooks(course)) | {"bo.zip": zipped(notebooks(course))}
    files = {"x/all.zip": zipped(files)} if wrapping == "zip" else under(wrapping, files)
    done = download(files | {"list.txt": b"ada, bo"}, roster)
    assert done.outcomes == {"ada": "new", "bo": "new"} and len(done.unplaced) == 1


def test_one_student_with_a_folder_for_each_part_is_one(course, download):
    parts = {f"part {i}/{name}": n for i, (name, n) in enumerate(notebooks(course).items())}
    assert download({"ada.zip": zipped(parts)}).outcomes == {"ada": "new"}


def test_two_sections_are_not_two_students(course, download):
    notebook = notebooks(course)["1_sums.ipynb"]
    with pytest.raises(BadInput, match="A: it looks like several students' work"):
        download({f"{section}/{s}/hw.ipynb": notebook for section in "AB" for s in "xyz"})


@pytest.mark.needs("Linux")
def test_names_in_latin_1(course, tmp_path):
    folder = tmp_path / "download" / os.fsdecode("zoë".encode("latin-1"))
    folder.mkdir(parents=True)
    for name, content in [*blank_prose(course).items(), ("naïve.txt", b"Because.")]:
        (folder / os.fsdecode(f"é{name}".encode("latin-1"))).write_bytes(to_bytes(content))
    call("grader", "collect", course.root, folder.parent)
    shutil.copytree(folder, course.folder("submitted", "bo"))
    grade_class(course)
    assert {(row["status"], row["auto"]) for row in grades(course).values()} == {("unmarked", "17")}
    assert "énaïve.txt" in submitted(course, "zoë")


def test_canvas_renames_a_module_that_is_uploaded_again(course, download):
    work = blank_prose(course, double="from utils import double")
    download({"ada_1_1_hw.zip": zipped(work), "ada_1_2_utils.py": b"double = abs"})
    download({"ada_1_3_utils-1.py": b"def double(x): return 2 * x"})
    grade_class(course)
    assert (one(course, "1").status, one(course, "1").auto) == ("graded", 17)


@pytest.mark.slow
def test_canvas_anonymously_and_then_by_name(course, download):
    sheet = "LastName,FirstName,ID,SIS User ID,Section,Notes,Assignment 2 (7)\n,Points Possible,,,,,20\nLee,Ada,1,u1,A,ill in May,\n"
    work = zipped(notebooks(course, opinion=""))
    done = download({"anon_aB3_55_hw.zip": work}, sheet)
    assert "turn anonymous grading off" in done.notes[0] and done.nothing == []
    grade_class(course)
    type_in(course, "anon_aB3", "why", 1)
    assert "turn anonymous grading off" in call(
        "grader", "export", course.root, "--format", "canvas"
    )
    assert download({"leeada_1_55_hw.zip": work}).outcomes == {"anon_aB3": "unchanged"}
    call("grader", "export", course.root, "--format", "canvas")
    _, row = read_csv(course.root / "canvas.csv")
    assert list(row.values()) == ["Lee", "Ada", "1", "u1", "A", "20"] and list(grades(course)) == [
        "anon_aB3"
    ]
    assert "Ran 1. In all: 1 graded" in call(
        "grader", "grade", course.root, "--student=1", "--force"
    )
    assert "penalty of 2 points" in call(
        "grader", "override", course.root, "1", "late_penalty", "2", "--reason=late"
    )
    override(course, "1", "total", 15, "on appeal")
    assert grades(course)["anon_aB3"]["score"] == "15"


@pytest.mark.slow
def test_moodles_drafts_extensions_comments_and_second_uploads(course, download):
    change_settings(course.root, due=DUE)
    extension = "Submitted for grading - Extension granted until: {} - Graded".format
    statuses = [
        "Draft (not submitted)",
        extension("Wednesday, 3 March 2027, 5:00 PM - 20 hours late"),
        extension("soon"),
    ]
    rows = [f'Participant {i},S {i},"{s}",,,20,{LATE},-,stale\n' for i, s in enumerate(statuses)]
    work = zipped(blank_prose(course))
    download(
        {f"S {i}_{i}_assignsubmission_file/hw.zip": work for i in range(3)},
        WORKSHEET + "".join(rows),
    )
    grade_class(Course.open(course.root))
    draft, extended, unclear = grades(course).values()
    assert "draft" in draft["notes"] and "'soon' is not a date" in unclear["notes"]
    assert [row["status"] for row in (draft, unclear)] == ["review", "review"]
    assert "second upload" in call("grader", "export", course.root, "--format", "moodle")
    (row,) = read_csv(course.root / "moodle.csv")
    assert row["Grade"] == "17.1" and "Feedback comments" not in row


def test_a_moodle_groups_number_is_not_a_participants(course, download):
    rows = [
        f"Participant {i},{name},,{group},,20,-,-,\n"
        for i, name, group in [
            (5, "Ada Lee", "Red"),
            (6, "Bo Ng", "Blue_2"),
            (7, "Cy Ox", "Blue_2"),
        ]
    ]
    files = {
        f"{name}_5_assignsubmission_file/hw.zip": zipped(notebooks(course))
        for name in ("Blue 2", "Green")
    }
    done = download(files, WORKSHEET + "".join(rows))
    assert done.outcomes == {"6": "new", "7": "new"}
    assert "participant 5 is Ada Lee, and not Green" in done.unplaced[0][1]


def test_a_damaged_history_is_begun_again(course, download):
    first = download(under("ada/", blank_prose(course)))
    grade_class(course)
    (course.root / "history" / "ada" / "uploads.json").write_bytes(b"{")
    assert "uploads.json is damaged" in one(course).review[0]
    assert collect(course, first.path).outcomes == {"ada": "unchanged"}
    assert one(course).status == "graded"
