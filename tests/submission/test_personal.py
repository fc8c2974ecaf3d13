"""Personal cases in the real notebooks 3 and 5, from the name that is typed to the grade."""

import json
import re
import zipfile

import nbformat
import pytest
from helpers import (
    add_cell,
    call,
    cell,
    grades,
    hand_in,
    notebooks,
    one,
    real_course,
    run,
    thaw,
    to_bytes,
    unzipped_handout,
)

from assignment2.cases import sentence_to_parse
from assignment2.exceptions import BadInput
from assignment2.notebook.files import HandedIn
from assignment2.notebook.variants import MODEL_NAME, NAME_CELL, case_numbers, draw
from grader.authoring.release import write_handout
from grader.authoring.solutions import execute
from grader.course import Course, change_settings
from grader.course.case_bank import answers_of, cases_by_text, read_bank
from grader.course.originals import published_notebooks
from grader.course.source_notebooks import apply_settings, as_files, solved
from grader.migrations import open_course
from grader.pages.feedback import feedback_page
from grader.pages.report import named_mistakes
from grader.scores.update import grade_class
from grader.submission.parsed import parse_submission
from grader.submission.personal_cases import literal_answer
from grader.submission.review_messages import describe

THREE, FIVE = "3_transitions.ipynb", "5_errors.ipynb"
one_class = pytest.mark.xdist_group("personal")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = real_course(tmp_path_factory.mktemp("personal") / "course", term="spring")
    write_handout(course)
    return Course.open(course.root)


def work(course, name, typed=None, **answers):
    """The answers to one name's cases, perhaps under another."""
    if typed is not None:
        answers[NAME_CELL] = f'MY_NAME = "{typed}"'
    own = notebooks(course, name, **answers)
    return {file: own[file] for file in (THREE, FIVE)}


def work_of_1_0(course):
    old = as_files(
        {
            n: solved(m)
            for n, m in apply_settings(published_notebooks()["1.0"], course.settings).items()
        }
    )
    return {file: json.loads(old[file]) for file in (THREE, FIVE)}


def read(course, files):
    return parse_submission(course.assignment, HandedIn({n: to_bytes(c) for n, c in files.items()}))


def personal_points(s, course):
    return sum(s.marks[exercise].points for exercise in case_numbers(course.source_notebooks))


def in_jupyter(course, folder, files):
    """Restart and Run All in an unzipped handout, and save."""
    zipfile.ZipFile(course.root / "assignment2.zip").extractall(folder)
    home = folder / "assignment2"
    for file, notebook in files.items():
        (home / file).write_bytes(to_bytes(notebook))
    for file in files:
        node = nbformat.read(home / file, 4)
        node.cells = [c for c in node.cells if c.id not in ("profile", "browse", "step")]
        execute(node, home, None, 120)
        nbformat.write(node, home / file)
    return home, {file: json.loads((home / file).read_bytes()) for file in files}


@pytest.fixture(scope="module")
def graded(course, tmp_path_factory):
    home, ran = in_jupyter(course, tmp_path_factory.mktemp("home"), work(course, "Zoë O'Brien"))
    renamed = json.loads(json.dumps(ran))
    cell(renamed[THREE], NAME_CELL)["source"] = 'MY_NAME = "Z. Brien"'
    from_the_picture = "def case_1(): return {}, parse_1.heads[{} - 1], {}".format(
        *re.search(
            r'return (".*", (\d+)), \d+, (\d+)',
            answers_of(course.source_notebooks, "Fay")["case_1"],
        ).groups()
    )
    moves = answers_of(course.source_notebooks, "Gil")["moves_by_hand"].rpartition("return")[2]
    computed = f"def moves_by_hand():\n    return {moves}[: 2 * len(my_sentence)]"
    (course.root / "roster.csv").write_text("student_id,group\ncy,Red\ndi,Red\n", "utf-8")
    for student, files in {
        "zoe": ran,
        "renamed": renamed,
        "respelt": work(course, "Tom", typed="Tom Baker"),
        "gil": work(course, "Gil", moves_by_hand=computed),
        "bo": work(course, "Bo Li", typed="Bo Li"),
        "bob": work(course, "Bo Li", typed="li, bo"),
        "cy": work(course, "Cy Young"),
        "di": work(course, "Cy Young"),
        "fay": work(course, "Fay", case_1=from_the_picture),
        "copied": work(course, MODEL_NAME, typed="Eve Smith"),
        "verbatim": work(course, MODEL_NAME),
        "last_term": work_of_1_0(course),
    }.items():
        hand_in(course, student, files)
    grade_class(course)
    return home, ran


@pytest.mark.release
@one_class
@pytest.mark.parametrize(
    "student, points, review",
    [
        ("zoe", 8, ""),
        ("cy", 8, ""),
        ("di", 8, ""),
        ("fay", 8, ""),
        ("bo", 8, "the name typed, “Bo Li”, drew the same cases for bob"),
        ("bob", 8, "the name typed, “li, bo”, drew the same cases for bo"),
        ("renamed", 0, "the pictures saved in the notebook are of other cases"),
        ("respelt", 0, "right for cases that another name or term draws"),
        ("gil", 8, "moves_by_hand is worked out by code"),
        ("copied", 0, ""),
        ("verbatim", 8, "the solutions' own"),
        ("last_term", 0, "no name is typed"),
    ],
)
def test_a_grade_is_for_the_students_own_cases(course, graded, student, points, review):
    s = one(course, student)
    assert personal_points(s, course) == points
    assert [review in cause for cause in s.review] == ([True] if review else [])


@pytest.mark.release
@one_class
def test_jupyter_check_and_feedback_show_the_cases_that_are_graded(course, graded):
    home, ran = graded
    pictured = re.findall(r"Arc diagram of: ([\w ]+)", json.dumps([ran[THREE], ran[FIVE]]))
    cases = draw("Zoë O'Brien", "spring")
    assert [text for text in dict.fromkeys(pictured) if text in cases] == cases
    assert run("assignment2", "check", FIVE, cwd=home).count("answered") == 6
    page = feedback_page(course, one(course, "zoe"))
    assert re.findall(r"Arc diagram of: ([\w ]+)", page) == cases and "right answer" not in page


@pytest.mark.release
def test_a_course_that_released_the_fixed_cases_still_grades_them(tmp_path):
    course = open_course(thaw("real-course", tmp_path / "course"))
    call("grader", "upgrade", course.root, "--yes")
    write_handout(course := Course.open(course.root))
    slip = work_of_1_0(course)
    cell(slip[FIVE], "case_1")["source"] = 'def case_1(): return "pp", 7, 5, 2'
    for student, files in {
        "old": slip,
        "updated": work(course, MODEL_NAME, typed=""),
        "named_later": work(course, MODEL_NAME, typed="Ada"),
        "new": work(course, "Bo"),
    }.items():
        hand_in(course, student, files)
    grade_class(course, ["old", "updated", "named_later", "new"])
    rows = grades(course)
    found = {
        s: (personal_points(one(course, s), course), rows[s]["status"]) for s in rows if s != "ada"
    }
    assert found == {
        "old": (7, "review"),
        "updated": (8, "unmarked"),
        "named_later": (0, "review"),
        "new": (8, "unmarked"),
    }
    assert {flag.code for flag in one(course, "old").flags} == {"not-in-handout"}  # new exercises
    assert "practice" not in rows["old"]["notes"]
    assert "the cases of an earlier handout" in rows["named_later"]["notes"]


@one_class
@pytest.mark.slow
def test_a_name_is_found_wherever_jupyter_would_set_it_and_is_not_extra_material(course):
    files = work(course, "Ada King Lovelace")
    assert (parsed := read(course, files)).name == "Ada King Lovelace"
    assert (parsed.extras, parsed.review) == ([], [])
    add_cell(files[THREE], "end", 'MY_NAME = "A Friend"')
    assert read(course, files).name == "Ada King Lovelace"
    files = work(course, "Ada", typed=" ")
    add_cell(files[THREE], NAME_CELL, "MY_NAME: str = 'Ada'")
    for each in (each for notebook in files.values() for each in notebook["cells"]):
        each.update(id="", metadata={})
    assert read(course, files).cases == draw("Ada", "spring")


@pytest.mark.slow
@one_class
@pytest.mark.parametrize("number", range(8))
def test_answers_to_other_cases_are_in_doubt_with_no_picture_saved(course, number):
    name = f"Student {number}"
    files = work(course, name)
    assert read(course, files).other_cases == {}
    other = work(course, f"{name} Jr", typed=name)
    assert read(course, files | {THREE: other[THREE]}).other_cases.keys() == {"moves_by_hand"}
    files_to_review = read(course, files | {FIVE: other[FIVE]}).other_cases
    assert len(files_to_review) >= 3 and "moves_by_hand" not in files_to_review


@one_class
@pytest.mark.parametrize(
    "line",
    [
        "    assert len(moves) == 2 * len(my_sentence)",
        "    print(my_sentence.words)",
        "    if len(moves) != 2 * len(my_sentence.words):\n        raise ValueError(my_sentence)",
    ],
)
def test_moves_that_are_checked_against_the_sentence_are_still_by_hand(course, line):
    moves = answers_of(course.source_notebooks, "Gil")["moves_by_hand"].rpartition("return")[2]
    answer = f"def moves_by_hand():\n    moves = {moves}\n{line}\n    return moves"
    assert read(course, work(course, "Gil", moves_by_hand=answer)).review == []
    computed = answer.replace("return moves", "return oracle_moves(my_sentence)")
    assert read(course, work(course, "Gil", moves_by_hand=computed)).review[0].code == "not-by-hand"


@one_class
@pytest.mark.release
def test_answers_to_someone_elses_cases_are_not_something_to_teach_again(course, graded):
    assert personal_points(copier := one(course, "respelt"), course) == 0
    assert named_mistakes(course, [one(course, "copied")])
    assert named_mistakes(course, [copier]) == []


@one_class
def test_a_slip_in_ones_own_case_is_no_doubt_though_it_would_be_right_for_another(course):
    errors = [case for case in read_bank()[0] if case.kind != "by hand"]
    slips = {}
    for number, text in enumerate(draw("Ada", "spring")[1:], 1):
        arcs = [*enumerate(cases_by_text()[text].shown.heads, 1)]
        for other in (c for c in errors if c.answer[1:3] in arcs and c.text != text):
            slips[f"case_{number}"] = f"def case_{number}(): return {other.as_code}"
    assert len(slips) == 6 and read(course, work(course, "Ada", **slips)).other_cases == {}


@pytest.mark.parametrize(
    "body, given",
    [
        ('"""Mine."""; print(1); return " PP", 7, 5, 3', ("pp", 7, 5, 3)),
        ('kind = "vp"; word, wrong = 7, 5; return [kind, word, wrong, 3]', ("vp", 7, 5, 3)),
        ('S = SHIFT; moves: list = [S, "left"]; return moves', ("shift", "left")),
        ("moves = [SHIFT]; moves.append(LEFT); return moves", None),
        ("moves = [SHIFT]; moves += [LEFT]; return moves", None),
        ('return "pp", 7, parse_1.heads[6], 3', None),
        ("return 7", None),
        ("return (", None),
    ],
)
def test_an_answer_is_read_off_only_where_that_is_sure(body, given):
    assert literal_answer(f"def answer():\n    {body}") == given


@one_class
def test_a_name_that_grading_would_not_use_is_pointed_out_at_home(
    course, tmp_path, monkeypatch, capsys
):
    files = work(course, "Di", my_name='MY_NAME = "Di"\nMY_NAME += " Evans"')
    monkeypatch.chdir(tmp_path)
    sentence_to_parse("Di Evans", "spring")
    monkeypatch.chdir(unzipped_handout(course, tmp_path, {THREE: to_bytes(files[THREE])}))
    sentence_to_parse("di", "spring")
    assert "grading" not in capsys.readouterr().out
    sentence_to_parse("Di Evans", "spring")
    assert "grading would use Di." in capsys.readouterr().out and read(course, files).name == "Di"


@one_class
def test_no_name_is_no_doubt_until_a_case_is_answered(course):
    blank = dict.fromkeys(case_numbers(course.source_notebooks), "")
    assert read(course, work(course, "", **blank)).review == []
    assert read(course, work(course, MODEL_NAME, **blank)).review == []
    del blank["case_2"]
    assert describe(read(course, work(course, "", **blank)).review) == [
        "no name is typed between the quotes of MY_NAME, so there is no case for case_2"
    ]


def test_the_term_cannot_change_under_students(tmp_path):
    write_handout(course := real_course(tmp_path / "course", term="Spring 2027"))
    change_settings(course.root, term="Autumn")
    with pytest.raises(BadInput, match='put back term = "Spring 2027"'):
        _ = Course.open(course.root).assignment


@one_class
@pytest.mark.parametrize(
    "drop, asked_in",
    [
        (["moves_by_hand"], ["3_transitions"]),
        (["3_transitions"], ["1_word2vec"]),
        (["3_transitions", "5_errors"], []),
        (["moves_by_hand", "5_errors"], []),
    ],
)
def test_the_name_is_asked_once_while_a_case_is_left(course, drop, asked_in):
    source_notebooks = Course(
        course.root, course.settings.model_copy(update={"drop": drop})
    ).source_notebooks
    cells = [
        (name, each)
        for name, source_notebook in source_notebooks.items()
        for each in source_notebook.cells
    ]
    assert [name for name, each in cells if each.id == NAME_CELL] == asked_in
    assert [name for name, each in cells if "MY_NAME =" in each.source] == asked_in
    assert not any("def moves_by_hand" in each.source for _, each in cells)
