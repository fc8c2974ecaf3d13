"""Archives of every kind, and what is kept of each upload."""

import io
import struct
import tarfile

import pytest
from helpers import contents, one, to_bytes, zipped
from terms import BUG, NEW_YORK, WORKSHEET, Downloads, grade, participant, tarred, under, work

from grader.course import change_settings
from grader.submission.review_messages import describe

pytestmark = pytest.mark.slow


@pytest.fixture
def download(course):
    change_settings(course.root, **NEW_YORK)
    return Downloads(course)


def on(day):
    return f"student_id,submitted_at\nada,2027-03-0{day} 12:00\n"


def with_header_field(archive, offset, value):
    """Change a field of every member, in the zip's index."""
    head, *members = archive.split(b"PK\x01\x02")
    changed = [m[: offset - 4] + struct.pack("<H", value) + m[offset - 2 :] for m in members]
    return b"PK\x01\x02".join([head, *changed])


@pytest.mark.parametrize(
    "name, compression",
    [("s.tar.gz", "gz"), ("s.TGZ", "gz"), ("s.tar", ""), ("s.tar.xz", "xz"), ("s.zip", "bz2"), ("s.tar (1).gz", "gz")],
)  # fmt: skip
def test_a_corrected_tar_is_graded_with_its_own_lateness(course, download, name, compression):
    download({"ada/submission.zip": zipped(work(course, **BUG))}, on(1))
    download({f"ada/{name}": tarred(under("./hw/", work(course)), compression)}, on(2))
    assert (one(grade(course)).status, one(course).score) == ("graded", 17.1)


def test_each_upload_is_kept_whole(course, download):
    first, second = zipped(work(course, **BUG) | {"a.txt": b"a"}), tarred(work(course))
    download({"ada/first.zip": first}, on(1))
    download({"ada/second.tar.gz": second}, on(2))
    kept = {
        path.as_posix(): content
        for path, content in contents(course.root / "history" / "ada").items()
    }
    assert (kept["1-original/first.zip"], kept["2-original/second.tar.gz"]) == (first, second)
    assert kept["1/1_sums.ipynb"] == to_bytes(work(course, **BUG)["1_sums.ipynb"])
    assert {"2/2_chain.ipynb", "1/a.txt"} <= kept.keys() and "2/a.txt" not in kept


def test_a_class_can_be_a_tar_of_tars(course, download):
    path = download.saved(
        "class.tgz", tarred({f"{s}.tar.gz": tarred(work(course)) for s in ("ada", "bo")})
    )
    assert download(path).outcomes == {"ada": "new", "bo": "new"}


def test_a_zip_from_powershell(course, download):
    files = work(course, double="from helpers.maths import double")
    files |= {"helpers\\": b"", "helpers\\maths.py": b"def double(x): return 2 * x"}
    download({"ada/s.zip": zipped(under("hw\\", files))}, on(1))
    assert (one(grade(course)).status, one(course).score) == ("graded", 19)


def tar_with(member, content=b""):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize(
    "name, make, cause",
    [
        (
            "s.zip",
            lambda files: with_header_field(zipped(files), 10, 9),
            "compressed with Deflate64",
        ),
        ("s.zip", lambda files: with_header_field(zipped(files), 8, 1), "it has a password"),
        ("s.7z", lambda files: b"7z\xbc\xaf\x27\x1c", "it is a 7-Zip archive"),
        ("s.zip", lambda files: b"Rar!\x1a\x07", "it is a RAR archive"),
        ("s.tar.gz", lambda files: tarred(files)[:-99], "not a whole zip or tar"),
        ("s.tar.gz", lambda files: tarred(under("../", files)), "leads out of its folder"),
        ("s.tar.gz", lambda files: tarred({"a.ipynb": bytes(11 * 2**20)}), "passes the limit"),
    ],
)
def test_an_archive_that_cannot_be_opened_is_kept_and_named(course, download, name, make, cause):
    change_settings(course.root, limits={"submission_mb": 1, "test_seconds": 2})
    done = download({f"ada/{name}": (content := make(work(course)))}, on(1))
    assert done.outcomes == {"ada": "refused"} and cause in done.notes[0]
    assert (course.folder("submitted", "ada") / name).read_bytes() == content
    assert one(grade(course)).status == "failed" and cause in one(course).notes[0]


def test_after_good_work_it_goes_to_review_and_a_later_upload_replaces_it(course, download):
    download(under("ada/", work(course)), on(1))
    download({"ada/fix.rar": b"Rar!"}, on(2))
    assert "fix.rar: cannot be opened" in one(grade(course)).review[0]
    download(under("ada/", work(course, **BUG)), on(3))
    assert (
        one(grade(course)).status == "graded"
        and "fix.rar could not be opened" in one(course).notes[0]
    )


def test_a_link_in_a_tar_is_not_followed(course, download):
    (link := tarfile.TarInfo("1_sums.ipynb")).type, link.linkname = (
        tarfile.SYMTYPE,
        "../../course.toml",
    )
    assert "is a link" in download({"ada/s.tar.gz": tar_with(link), "bo/a.zip": b""}).unplaced[0][1]


@pytest.mark.parametrize(
    "again", ["axis-1.v2.txt", "axis-0f8fad5b-d9cb-469f-a165-70867728950e.v2.txt"]
)
def test_canvas_renames_a_file_before_its_first_dot(course, download, again):
    files = work(course, double="def double(x): return int(open('axis.v2.txt').read()) * x")
    download({"ada_1_1_hw.zip": zipped(files), "ada_1_2_axis.v2.txt": b"3"})
    download({f"ada_1_3_{again}": b"2", "ada_1_4_scan-1.pdf": b"%PDF"})
    folder = course.folder("submitted", "1")
    assert (folder / "axis.v2.txt").read_bytes() == b"2" and (folder / "scan-1.pdf").exists()


def test_merge_markers_are_named(course, download):
    files = work(course) | {
        "2_chain.ipynb": b'{\n<<<<<<< HEAD\n "cells": []\n=======\n>>>>>>> main\n}'
    }
    download(under("ada/", files), on(1))
    assert describe(one(grade(course)).flags) == [
        "2_chain.ipynb, line 2: this is an unfinished git merge, with both versions still in it"
    ]


def test_moodle_groups_whose_names_differ_by_a_dot(course, download):
    rows = participant(1, "Ada", group="Team 1.1") + participant(2, "Bo", group="Team 11")
    files = {
        "Team 1.1_8_assignsubmission_file/a.txt": b"a",
        "Team 11_9_assignsubmission_file/b.txt": b"b",
    }
    download(files, WORKSHEET + rows)
    assert [[p.name for p in course.folder("submitted", s).iterdir()] for s in "12"] == [
        ["a.txt"],
        ["b.txt"],
    ]
