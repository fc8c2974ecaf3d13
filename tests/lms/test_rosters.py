"""A roster is merged, never replaced."""

import pytest
from helpers import grades, zipped
from terms import WORKSHEET, Downloads, grade, participant, under, work

from assignment2.exceptions import BadInput
from grader.course.roster import read_roster, saved_roster
from grader.scores.partners import groups_in

CLASS = "student_id,name,group\nada,Ada,red\nbo,Bo,red\ncy,Cy,\n"
GRADEBOOK = "Student,ID,SIS Login ID,Section,Assignment 2 (7)\n    Points Possible,,,,20\nAda,1,ada,A,\nBo,2,bo,A,\nCy,3,cy,A,\n"


@pytest.fixture
def download(course):
    return Downloads(course)


def partners(course):
    return {group.members for group in groups_in(course, saved_roster(course)).values()}


def test_a_roster_of_one_late_student_drops_nobody(course, download):
    download(under("ada/", work(course)), CLASS)
    done = download(under("cy/", work(course)), "id,timestamp\ncy,2027-03-04 12:00\n")
    assert "lacks them: ada, bo" in done.notes[0]
    assert {s: row["score"] for s, row in grades(grade(course)).items()} == dict.fromkeys(
        ["ada", "bo", "cy"], "19"
    )
    (old,) = (course.root / "backups" / "rosters").iterdir()
    assert str(old) in done.notes[1] and old.read_text("utf-8") == CLASS
    assert saved_roster(course).students["cy"] == ["cy", "Cy", "", "2027-03-04 12:00"]


def test_groups_that_were_added_by_hand_stay(course, download):
    rows = GRADEBOOK.splitlines()
    by_hand = "".join(
        f"{row},{g}\n" for row, g in zip(rows, ["group", "", "red", "red", ""], strict=True)
    )
    download({"ada_1_5_a.zip": zipped(work(course))}, by_hand)
    download(download.last, GRADEBOOK.replace("(7)", "(8)") + "Di,4,di,B,\n")
    assert partners(course) == {("1", "2")}
    assert saved_roster(course).header[4:] == ["Assignment 2 (8)", "group"]


def test_whoever_is_regrouped_is_listed(course, download):
    download(under("ada/", work(course)), CLASS)
    done = download(download.last, "student_id,group\nbo,blue\ncy,blue\n")
    assert [note for note in done.notes if note.startswith("regrouped")] == [
        "regrouped: ada is with nobody, and was with bo",
        "regrouped: bo is with cy, and was with ada",
        "regrouped: cy is with bo, and was with nobody",
    ]


def test_a_table_of_groups_is_merged_too(course, download):
    roster = "student_id\nada\nbo\ncy\ndi\n"
    for text, expected in [
        ("ada,red\nbo,red\n", {("ada", "bo")}),
        ("cy,blue\ndi,blue\n", {("ada", "bo"), ("cy", "di")}),
        ("ada,\n", {("cy", "di")}),
    ]:
        groups = download.saved("groups.csv", f"student_id,group\n{text}")
        download(under("ada/", work(course)), roster, groups_file=groups)
        assert partners(course) == expected


def test_a_plain_table_adds_to_an_lms_sheet(course, download):
    download({"ada_1_5_a.zip": zipped(work(course))}, GRADEBOOK)
    download(download.last, "login,submitted_at\nada,2027-03-04 12:00\n")
    roster = saved_roster(course)
    assert (roster.lms, roster.submitted_at("1").day, len(roster.preamble)) == ("canvas", 4, 1)
    with pytest.raises(BadInput, match="line 2: zed is not on the roster in Canvas's sheet"):
        download(download.last, "login\nzed\n")


def test_a_sheet_with_other_ids_is_refused(course, download):
    download(under("ada/", work(course)), CLASS)
    with pytest.raises(BadInput, match="cannot be merged, because it has other ids"):
        download(download.last, GRADEBOOK)


@pytest.mark.parametrize(
    "header", ["StudentID,Submitted At", "student-id;SUBMITTED_AT", "ID,Timestamp"]
)
def test_a_column_is_known_however_it_is_spaced(download, header):
    row = header.translate({ord(c): "" for c in header if c not in ",;"}).join(
        ["ada", "2027-03-04 12:00"]
    )
    assert read_roster(download.saved("r.csv", f"{header}\n{row}")).submitted_at("ada").day == 4


def test_an_override_that_moodle_no_longer_has_is_gone(course, download):
    files = under("Ada_1_assignsubmission_file/", work(course))
    download(files, WORKSHEET + participant(1, "Ada", due="5 March 2027, 1:00 PM"))
    done = download(files, "Identifier,Full name,Grade\nParticipant 1,Ada,\n")
    assert done.notes[0] == "another due date for 1: none, where it was 5 March 2027, 1:00 PM"


@pytest.mark.parametrize(
    "text",
    [
        'ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung\nTeilnehmer/in731,Zoë,z@b.de,Abgegeben,,"20,00"\n',
        'ID,Fullständigt namn,E-postadress,Status,Betyg,Maximalt betyg\nDeltagare 731,Zoë,z@b.se,Inskickad,,"20,00"\n',
        "Identifiant,Nom complet,Statut,Note\nParticipant 731,Zoë,Remis,\n",
    ],
)
def test_a_worksheet_in_another_language(download, text):
    with pytest.raises(
        BadInput, match="switch Moodle to English, both to download it and to upload"
    ):
        read_roster(download.saved("r.csv", text))
