"""The store of marks: what a mark belongs to, and what survives damage."""

import json
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest
from helpers import call, edit_source, fixture_course, grades, hand_in, notebooks, one, type_in
from nbgrader.api import MissingEntry

from assignment2.exceptions import BadInput
from grader.course import NAME, Course, change_settings
from grader.scores.gradebook import open_gradebook
from grader.scores.override import override
from grader.scores.records import load_record
from grader.scores.store import open_store
from grader.scores.stored_answers import read_submission
from grader.scores.update import grade_class, save_result

pytestmark = pytest.mark.slow

DUE = datetime.fromisoformat("2027-03-01T23:59:00-05:00")


@pytest.fixture(scope="module")
def marked_once(tmp_path_factory):
    """Ada has 17 for her code, 2 for `why` and 2 + 1 of bonus."""
    course = fixture_course(tmp_path_factory.mktemp("marked") / "course")
    hand_in(course, "ada", notebooks(course))
    grade_class(course)
    type_in(course, "ada", "why", 2, "Nearly.")
    type_in(course, "ada", "opinion", 1)
    assert (one(course).status, one(course).score) == ("graded", 22)
    return course


@pytest.fixture
def marked(marked_once, tmp_path):
    return Course.open(shutil.copytree(marked_once.root, tmp_path / "course"))


def regrade(course, **answers):
    hand_in(course, "ada", notebooks(course, **answers))
    grade_class(Course.open(course.root))
    return one(course)


def page(course):
    return (course.folder("autograded", "ada") / "1_sums.ipynb").read_text("utf-8")


def box(course, name="why"):
    with open_gradebook(course) as book:
        grade = book.find_grade(name, "1_sums", NAME, "ada")
        return grade.id, grade.manual_score, grade.max_score


def test_a_changed_answer_shows_its_old_mark_and_one_that_comes_back_has_it(marked):
    log, (old_id, _, _) = (marked.root / "marks.jsonl").read_bytes(), box(marked)
    assert regrade(marked, why="Something else.").status == "unmarked"
    assert "was given 2 of 3 and the comment “Nearly.”" in page(marked)
    with open_gradebook(marked) as book, pytest.raises(MissingEntry):
        book.find_grade_by_id(old_id)  # so a page that was left open cannot mark the new answer
    type_in(marked, "ada", "why", 1)
    s = regrade(marked)
    assert (s.score, s.marks["why"].comment, box(marked)[1]) == (22, "Nearly.", 2)
    assert (marked.root / "marks.jsonl").read_bytes().startswith(log)


def test_a_mark_on_a_file_lasts_as_long_as_the_file(course):
    hand_in(course, "ada", {"answers.pdf": b"%PDF one"})
    regrade(course, why="See the PDF.", opinion="")
    for name in ("why", "opinion"):
        type_in(course, "ada", name, 1)
    assert regrade(course, why="See the PDF.", opinion="", mean="").status == "graded"
    hand_in(course, "ada", {"answers.pdf": b"%PDF two"})
    marks = regrade(course, why="See the PDF.", opinion="").marks
    assert marks["why"].unmarked and marks["opinion"].unmarked


def test_an_override_does_not_outlive_a_change_of_indentation(course):
    answer = "def mean(v):\n    t = 0\n    for x in v:\n        t += x\n{}return t / len(v) + 1"
    regrade(course, mean=answer.format("    "))
    override(course, "ada", "mean", 4, "off by one")
    assert regrade(course, mean=answer.format("    "), double="").marks["mean"].points == 4
    assert regrade(course, mean=answer.format("        ")).marks["mean"].points == 0


def test_edits_to_the_source_notebooks_keep_and_rescale_marks(marked):
    source_notebook = json.loads((path := marked.folder("source") / "1_sums.ipynb").read_bytes())
    question = [c for c in source_notebook["cells"] if c["id"] in ("why_text", "why")]
    twin = json.loads(json.dumps(question).replace("why", "how").replace("Why", "How"))
    at = source_notebook["cells"].index(question[1]) + 1
    path.write_text(
        json.dumps(
            source_notebook
            | {"cells": [*source_notebook["cells"][:at], *twin, *source_notebook["cells"][at:]]}
        ),
        "utf-8",
    )
    assert regrade(Course.open(marked.root), how="Twice.").marks["how"].unmarked
    path.write_text(json.dumps(source_notebook), "utf-8")
    change_settings(marked.root, points={"why": 6})
    grade_class(Course.open(marked.root))
    assert (one(marked).status, one(marked).written, box(marked)[1:]) == ("graded", 4, (4, 6))
    edit_source(marked, "1_sums", "names distributivity", "names the law")
    assert grade_class(Course.open(marked.root)) == {} and "names the law" in page(marked)


def test_undo_restores_the_mark_from_before(marked):
    override(marked, "ada", "why", 3, "generous")
    assert box(marked)[1] == 3
    assert override(marked, "ada", "why", None, "a slip").written == box(marked)[1] == 2


def test_undo_twice_takes_back_the_override_and_never_the_mark(marked):
    override(marked, "ada", "why", 3, "generous")
    for reason in ("a slip", "a slip", "once more"):
        assert override(marked, "ada", "why", None, reason).written == 2
    assert one(marked).status == "graded"


def test_the_same_override_twice_is_one_and_one_undo_takes_it_back(marked):
    count = len(one(marked).events)
    for _ in range(2):
        override(marked, "ada", "why", 3, "generous")
    s = override(marked, "ada", "why", None, "a slip")
    assert (s.written, len(s.events), s.events[-1].cancels) == (2, count + 2, [s.events[-2].id])


def test_a_formgrader_page_cannot_overwrite_a_mark_that_it_did_not_show(marked):
    type_in(marked, "ada", "why", 1)
    shown = box(marked)[0]
    assert one(marked).written == 1 and box(marked)[0] == shown  # so that it can save again
    override(marked, "ada", "why", 3, "on appeal")
    with open_gradebook(marked) as book, pytest.raises(MissingEntry):
        book.find_grade_by_id(shown)


def test_two_commands_that_store_one_student_at_once_keep_formgraders_pages(marked):
    record, parsed = load_record(marked, "ada"), read_submission(marked, "ada", {})

    def store_repeatedly(_):
        with open_store(marked) as store:
            for _ in range(8):
                save_result(store, "ada", record.inputs, record.result, parsed)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(store_repeatedly, range(2)))
    names = sorted(path.name for path in marked.step("autograded").glob("ada/*/*"))
    assert (
        names == [f"{name}.ipynb" for name in marked.source_notebooks] and one(marked).score == 22
    )


def test_an_emptied_bonus_box_awaits_a_mark(marked):
    type_in(marked, "ada", "opinion")
    assert one(marked).status == "unmarked"


def test_a_due_date_changed_in_formgrader_counts(marked):
    change_settings(marked.root, due=DUE)
    hand_in(marked, "ada", {"timestamp.txt": b"2027-03-03 12:00:00 UTC"})
    assert one(marked).late_penalty == 4.4
    with open_gradebook(marked) as book:
        book.update_or_create_assignment(NAME, duedate="2027-03-04 00:00:00 +0000")
    assert "changed in Formgrader" in call("grader", "grade", marked.root)
    assert one(marked).late_penalty == 0
    assert "2027-03-03T19:00:00-05:00" in (marked.root / "course.toml").read_text("utf-8")


def test_a_mark_can_be_given_while_the_class_is_being_graded(marked):
    with marked.writing():
        assert override(marked, "ada", "why", 3, "again").written == 3


def cut(share):
    return lambda path: path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def scribble(path):
    content = path.read_bytes()
    path.write_bytes(
        content[: len(content) // 3] + b"\xff" * 9000 + content[len(content) // 3 + 9000 :]
    )


@pytest.mark.parametrize("file", ["gradebook.db", "marks.jsonl"])
def test_either_of_the_log_and_the_gradebook_rebuilds_the_other(marked, file):
    override(marked, "ada", "late_penalty", 1, "late")
    before = grades(marked)
    for damage in (lambda path: path.unlink(), cut(0), cut(0.6), scribble):
        damage(marked.root / file)
        said = call("grader", "export", marked.root)
        assert file in said and "ebuil" in said
        assert grades(marked) == before and box(marked)[1] == 2
        assert "note" not in call("grader", "export", marked.root)


def test_damage_to_both_names_the_line(marked):
    (marked.root / "gradebook.db").unlink()
    log = marked.root / "marks.jsonl"
    log.write_bytes(log.read_bytes().replace(b'"points":2.0', b'"points":'))
    assert "marks.jsonl, line " in call("grader", "export", marked.root, code=2)
    log.write_bytes(b'{"format": 3}\n')
    with pytest.raises(BadInput, match="later release"):
        one(marked)


@pytest.mark.parametrize("content", [b"", b"[]", b'{"result": 3}'])
def test_a_damaged_record_is_made_again(marked, content):
    (marked.root / "records" / "ada.json").write_bytes(content)
    assert "records/ada.json is damaged" in grades(marked)["ada"]["notes"]
    grade_class(marked)
    assert (one(marked).status, one(marked).score) == ("graded", 22)


def test_storing_a_student_reads_no_table_of_students_from_end_to_end(marked, monkeypatch):
    statements, connect = [], sqlite3.connect

    def tracing(*arguments, **options):
        (db := connect(*arguments, **options)).set_trace_callback(statements.append)
        return db

    monkeypatch.setattr(sqlite3, "connect", tracing)
    regrade(marked, why="New.")
    db, own = connect(marked.root / "gradebook.db"), [s for s in statements if "'ada'" in s]
    plans = [row[3] for s in own for row in db.execute(f"explain query plan {s}")]
    of_the_masters = {"SCAN notebook", "SCAN c"}
    assert len(own) > 10 and {plan for plan in plans if plan.startswith("SCAN")} <= of_the_masters
