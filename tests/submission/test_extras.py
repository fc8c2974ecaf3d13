"""A blank question gets 0, unless the student added prose, a picture or a document."""

import base64
import json
import os
import tempfile
import zipfile
from pathlib import Path

import nbformat
import pytest
from helpers import (
    add_cell,
    as_formgrader_shows,
    cell,
    edit_source,
    fixture_course,
    hand_in,
    notebooks,
    one,
    picture,
    pictures_in,
    zipped,
)
from hypothesis import Phase, given, note, settings
from hypothesis import strategies as st
from nbclient import NotebookClient

from assignment2.notebook.notebooks import Role
from assignment2.running.outcomes import Outcome
from grader.authoring.handout import handout_files
from grader.authoring.release import student_files, write_handout
from grader.common.files import write_zip
from grader.course import Course, init_course
from grader.execution.results import NotebookResult, Result
from grader.lms.collect import collect
from grader.scores.formgrader_pages import marking_files
from grader.scores.records import handed_in
from grader.scores.update import grade_class
from grader.submission.answers import BLANK
from grader.submission.parsed import parse_submission
from grader.submission.review_messages import describe

RED, BLUE = (255, 0, 0), (0, 0, 255)
RED64 = base64.b64encode(picture(RED)).decode()


def untouched(course):
    return {
        name: json.loads(content)
        for name, content in student_files(course.source_notebooks).items()
    }


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    course = init_course(tmp_path_factory.mktemp("real") / "course", "practice")
    return course, json.dumps(untouched(course))


def seen(course, files):
    """Collect a zip of these. Return the account, and Formgrader's files without running code."""
    with tempfile.TemporaryDirectory() as folder:
        student = f"s{len(course.students())}"
        Path(folder, f"{student}.zip").write_bytes(zipped(files))
        assert collect(course, Path(folder)).unplaced == []
    parsed = parse_submission(course.assignment, handed_in(course, student)[0])
    tests = {e.name: Outcome(0) for e in course.exercises}
    result = Result(notebooks={"all": NotebookResult(digest="", tests=tests)})
    return parsed, marking_files(course.source_notebooks, parsed, result, {})


def final_zeros(parsed):
    return [name for name, answer in parsed.written.items() if answer.digest == BLANK]


def _output(kind, data):
    return {"output_type": "display_data", "metadata": {}, "data": {kind: data}}


WORDS = st.sampled_from(["zebra42", "The quagga grazes here", "ŵyn a ŷd", "斑马在这里"])
AS_CODE = ["So, it is {}", "# {}", '"""{}"""', "x = 'It is {}'", "Math(r'\\text{{{}}}')"]
AS_CODE += ["def f():\n    '{}'", "%%latex\n{}"]
AS_MARKDOWN = ["{}", "- {}", "$$\\text{{{}}}$$", "```\n{}\n```", "<p>{}</p>", "> {}"]
AS_PICTURE = [
    ("![](data:image/png;base64,{})", {}),
    ("<img width=9 src='data:image/png;base64,{}'/>", {}),
    ("![x][1]\n\n[1]: data:image/png;base64,{}", {}),
    ("![](attachment:my%20work.png)", {"my work.png": {"image/png": RED64}}),
    ("", {"image.png": {"image/png": RED64}}),
]
FILES = [
    "notes.txt",
    "a/b/NOTES",
    ".hidden",
    "README.md",
    "assignment2/trees.txt",
    "x.R",
    "é:?.tex",
]
FILES += ["data/x.csv", "answers.pdf", "a.docx", "page.html", "build/x.md", "x.ipynb", "x.zip/y"]


@st.composite
def plantings(draw):
    """(a function that puts something in a submission, the words or None for a picture)"""
    words = draw(st.none() | WORDS)
    number, place = draw(st.integers(0, 5)), draw(st.integers(0, 99))
    new, output = {"cell_type": "markdown", "metadata": {}, "source": ""}, None
    how = draw(st.sampled_from(["cell", "within", "output", "file", "other notebook"]))
    if words is None:
        source, new["attachments"] = draw(st.sampled_from(AS_PICTURE))
        new["source"] = source.format(RED64)
        html = f'<img src="data:image/png;base64,{RED64}">'
        output = draw(st.sampled_from([_output("image/png", RED64), _output("text/html", html)]))
    else:
        new["cell_type"] = draw(st.sampled_from(["markdown", "raw", "code"]))
        forms = AS_CODE if new["cell_type"] == "code" else AS_MARKDOWN
        new["source"] = draw(st.sampled_from(forms)).format(words)
        outputs = [_output(kind, words) for kind in ("text/latex", "text/html", "text/markdown")]
        output = draw(st.sampled_from(outputs))
    name = draw(st.sampled_from(FILES))
    other = draw(st.sampled_from(["Untitled.ipynb", ".ipynb_checkpoints/a.ipynb", "old/draft"]))
    runs = draw(st.sampled_from(["show()", "print(1)", "1"]))

    note(f"{how}, at {number}/{place}: {new} {output} {name} {other}")

    def plant(files):
        """Return the notebook, if the words went into its code, or under a question in a copy."""
        cells = list(files.values())[number]["cells"]
        cells[:] = [each for each in cells if each["id"] != "help_used"]  # that answers nothing
        if how == "file":
            start = {"pdf": b"%PDF-1.4\n", "ocx": b"PK\0", "tml": b"<html><p>"}.get(name[-3:], b"")
            files[name] = start + words.encode() if words else picture(RED)
        elif how == "other notebook":
            files[other] = {"cells": [*cells[:place], new]}
        elif how == "within":
            old = cells[place % len(cells)]
            is_prose_in_code = old["cell_type"] == "code" and words
            old["source"] = (
                "".join(old["source"])
                + "\n"
                + (f"# {words}" if is_prose_in_code else new["source"])
            )
            old["attachments"] = new.get("attachments", {})
            if not words and old["cell_type"] == "code":
                old["cell_type"] = "markdown"
        else:
            shown = {"cell_type": "code", "metadata": {}, "source": runs, "outputs": [output]}
            cells.insert(place % len(cells), shown if how == "output" else new)

        is_in_code = old["cell_type"] == "code" if how == "within" else new["cell_type"] == "code"
        follows_a_question = any(
            c["cell_type"] == "markdown" and c["metadata"].get("nbgrader", {}).get("solution")
            for c in cells[:place]
        )
        is_its_own = is_in_code or (how == "other notebook" and follows_a_question)
        return list(files)[number] if is_its_own and how not in ("file", "output") else ""

    return plant, words


def check_planting(real, planting, is_stripped):
    (course, handout), (plant, words) = real, planting
    only = plant(files := json.loads(handout))
    asked = [e for e in course.exercises if e.written and only in ("", f"{e.notebook}.ipynb")]
    for each in (c for n in files.values() if isinstance(n, dict) for c in n["cells"]):
        if is_stripped:
            each["metadata"] = {}
            each.pop("id", None)
    parsed, pages = seen(course, files)
    answered = [name for name, answer in parsed.written.items() if answer.text]
    zeroed = {e.name for e in asked} & {*final_zeros(parsed)}
    assert not zeroed or (len(answered) == 1 and not parsed.extras)
    (e,) = (e for e in course.exercises if e.name == [*answered, "cross_entropy"][0])
    page = as_formgrader_shows(pages[f"{e.notebook}.ipynb"])
    linked = [pages.get(link["href"], b"") for link in page.select("a[href]")]
    if words:
        assert words in page.get_text() or any(words.encode() in file for file in linked)
    else:
        assert RED in [image.getpixel((0, 0))[:3] for image in pictures_in(page)]


@pytest.mark.slow
@settings(max_examples=5)
@given(planting=plantings(), is_stripped=st.booleans())
def test_what_is_planted_anywhere_reaches_a_ta(real, planting, is_stripped):
    check_planting(real, planting, is_stripped)


@pytest.mark.release
@settings(max_examples=int(os.environ.get("PLANTINGS", 60)), phases=[Phase.generate])
@given(planting=plantings(), is_stripped=st.booleans())
def test_what_is_planted_anywhere_reaches_a_ta_at_length(real, planting, is_stripped):
    check_planting(real, planting, is_stripped)


def test_a_clean_submission_has_no_extra_material(real):
    write_zip(real[0].root / "assignment2.zip", handout := handout_files(real[0]))
    course, around = (
        Course.open(real[0].root),
        handout | {"parser.pt": b"PK", "dev.predicted.conllu": b"1"},
    )
    parsed, _ = seen(course, notebooks(course, derive_centre="YOUR ANSWER HERE") | around)
    assert (parsed.extras, parsed.review, final_zeros(parsed)) == ([], [], ["derive_centre"])
    assert not list(course.root.glob("*/*/*/assignment2/running"))


@pytest.mark.release
def test_an_untouched_handout_that_was_run_is_a_final_zero(tmp_path):
    course = init_course(tmp_path / "course", "practice")
    zipfile.ZipFile(write_handout(course)).extractall(tmp_path / "download" / "ada")
    home = tmp_path / "download" / "ada" / "assignment2"
    for path in sorted(home.glob("*.ipynb")):
        notebook = nbformat.read(path, 4)
        NotebookClient(
            notebook, allow_errors=True, resources={"metadata": {"path": home}}
        ).execute()
        nbformat.write(notebook, path)
    collect(course := Course.open(course.root), tmp_path / "download")
    grade_class(course)
    assert (one(course).status, one(course).score) == ("graded", 0)
    assert parse_submission(course.assignment, handed_in(course, "ada")[0]).extras == []


def at_the_end(work):
    add_cell(work["6_probe.ipynb"], work["6_probe.ipynb"]["cells"][-1]["id"], "zebra", "markdown")


def under_the_experiments_code(work):
    add_cell(work["5b_words.ipynb"], "experiment", "zebra", "markdown")


def in_an_answers_docstring(work):
    answer = cell(work["1_word2vec.ipynb"], "softmax")
    answer["source"] = "".join(answer["source"]).replace("Probabilities", "zebra")


def through_math(work):
    add_cell(work["1_word2vec.ipynb"], "derive_centre", "Math(r'\\text{zebra}')")


def in_a_sentence_that_is_valid_python(work):
    add_cell(work["1_word2vec.ipynb"], "derive_centre", "So, it is zebra")


def in_a_pdf(work):
    work["answers.pdf"] = b"%PDF-1.4 zebra"


def in_another_answer(work):
    cell(work["1_word2vec.ipynb"], "derive_outside")["source"] = "zebra. For v, see above."


def pasted_from_another_question(work):
    notebook = work["1_word2vec.ipynb"]
    pasted = cell(notebook, "cross_entropy") | {"id": "pasted", "source": "zebra"}
    notebook["cells"].insert(notebook["cells"].index(cell(notebook, "derive_centre")), pasted)


@pytest.mark.slow
@pytest.mark.parametrize(
    "move",
    [
        *(at_the_end, under_the_experiments_code, in_an_answers_docstring, through_math),
        *(in_a_pdf, in_another_answer, pasted_from_another_question),
        in_a_sentence_that_is_valid_python,
    ],
)
def test_an_answer_out_of_its_place_is_no_final_zero(real, move):
    move(work := notebooks(real[0], derive_centre="YOUR ANSWER HERE"))
    parsed, pages = seen(real[0], work)
    page = as_formgrader_shows(pages["1_word2vec.ipynb"])
    linked = b"".join(pages.get(link["href"], b"") for link in page.select("a[href]"))
    assert final_zeros(parsed) == parsed.review == []
    assert "zebra" in page.get_text() or b"zebra" in linked


def test_the_help_that_a_student_declares_is_kept_and_opens_no_question(real):
    work = notebooks(real[0], derive_centre="", help_used="**Help that I used:** my friend Zebra")
    parsed, _ = seen(real[0], work)
    assert final_zeros(parsed) == ["derive_centre"] and parsed.help.endswith("friend Zebra")


def test_code_is_not_extra_material(real):
    work = notebooks(real[0], derive_centre="")
    add_cell(work["1_word2vec.ipynb"], "softmax_test", "zebra = softmax(np.array([5, 7]))")
    cell(work["4_parser.ipynb"], "course")["source"] = 'TREEBANK = "practice"\nEPOCHS = 9'
    parsed, _ = seen(real[0], work | {"helpers.py": b"ZEBRA = 1"})
    assert (final_zeros(parsed), parsed.extras) == (["derive_centre"], [])


@pytest.mark.parametrize(
    "softmax", ["def softmax(x):\n    return (", "def softmax(x): ...  # to do"]
)
def test_a_syntax_error_or_a_comment_opens_no_question_of_another_notebook(real, softmax):
    work = {"1_word2vec.ipynb": notebooks(real[0], softmax=softmax)["1_word2vec.ipynb"]}
    blank = [e.name for e in real[0].exercises if e.written and e.notebook != "1_word2vec"]
    assert final_zeros(seen(real[0], work)[0]) == blank and len(blank) > 7


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return fixture_course(tmp_path_factory.mktemp("small") / "course")


@pytest.mark.parametrize(
    "source, attachments, files",
    [
        *((source.format(RED64), attachments, {}) for source, attachments in AS_PICTURE[:4]),
        ("![a](attachment:my work.png)", {"my work.png": {"image/png": [RED64]}}, {}),
        ('<img src="attachment:a.png" width="90%">', {"a.png": {"image/png": RED64}}, {}),
        ("![](figures/My%20work.PNG 'title')", {}, {"figures/my work.png": picture(RED)}),
        ("<IMG SRC=C:\\Users\\ada\\a.gif>", {}, {"a.gif": picture(RED, kind="GIF")}),
        ("![](a.png) ![](https://example.org/b.png)", {}, {"a.png": picture(RED), "b.png": b""}),
    ],
)
@pytest.mark.slow
def test_a_picture_shows_in_its_answer(small, source, attachments, files):
    work = notebooks(small)
    cell(work["1_sums.ipynb"], "why").update(source=source, attachments=attachments)
    parsed, pages = seen(small, work | files)
    (image,) = pictures_in(as_formgrader_shows(pages["1_sums.ipynb"]).select(".nbgrader_cell")[2])
    assert image.convert("RGB").getpixel((0, 0)) == RED and parsed.extras == []


def test_two_pictures_of_one_name_and_a_photo_in_an_output(small):
    work, photo = notebooks(small), picture((0, 128, 0), (4032, 3024), "JPEG")
    notebook, source = work["1_sums.ipynb"], "![image.png](attachment:image.png)"
    add_cell(notebook, "why", "Image('photo.jpg')")
    notebook["cells"][7]["outputs"] = [_output("image/jpeg", base64.b64encode(photo).decode())]
    add_cell(notebook, "why", source, "markdown")
    for each, colour in zip(notebook["cells"][6:8], (RED, BLUE), strict=True):
        data = base64.b64encode(picture(colour)).decode()
        each.update(source=source, attachments={"image.png": {"image/png": data}})
    red, blue, shown = pictures_in(as_formgrader_shows(seen(small, work)[1]["1_sums.ipynb"]))
    assert (red.getpixel((0, 0)), blue.getpixel((0, 0)), shown.size) == (RED, BLUE, (1400, 1050))


def test_a_file_that_a_browser_would_run_is_linked_as_text(small):
    script = b"<html><p>hi<script>alert(1)</script><img src=//example.org/x>"
    _, pages = seen(small, notebooks(small) | {"a.html": script, "<b>.svg.xhtml": b"\0" + script})
    page = as_formgrader_shows(pages["1_sums.ipynb"])
    assert not page.select("script, b, [src]")
    assert {Path(name).suffix for name in pages} == {".ipynb", ".txt"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, status, auto",
    [("1_sums.txt", "unmarked", 17), ("homework", "unmarked", 17)]
    + [(name, "review", 10) for name in ("hw.py", "hw.html", "hw.pdf")],
)
def test_a_notebook_under_another_name_or_in_another_form(course, name, status, auto):
    import jupytext
    from nbconvert import HTMLExporter

    work = notebooks(course)
    node = nbformat.reads(text := json.dumps(work.pop("1_sums.ipynb")), 4)
    forms = {
        ".py": lambda: jupytext.writes(node, "py:percent"),
        ".html": lambda: HTMLExporter().from_notebook_node(node)[0],
        ".pdf": lambda: "%PDF-1.4",
    }
    hand_in(course, "ada", work | {name: forms.get(Path(name).suffix, lambda: text)().encode()})
    grade_class(course)
    s = one(course)
    assert (s.status, s.auto, s.marks["why"].unmarked) == (status, auto, True)
    assert name in "".join(s.review or s.notes)


def test_code_typed_as_text_goes_to_review(small):
    work = untouched(small)
    add_cell(
        work["1_sums.ipynb"], "title", "```\ndef double(x):\n    return 2 * x\n```", "markdown"
    )
    assert "double is not started, but" in describe(seen(small, work)[0].review)[0]


def test_the_text_of_an_earlier_handout_is_not_extra_material(course):
    hand_in(course, "ada", untouched(course))
    edit_source(course, "1_sums", "A small assignment", "A tiny assignment")
    grade_class(course := Course.open(course.root))
    assert (one(course).status, one(course).score) == ("graded", 0)
    assert any("tiny" in c.source for c in course.source_notebooks["1_sums"].having(Role.TEXT))


def test_a_file_past_the_limit_is_named(tmp_path):
    course = fixture_course(tmp_path / "course", limits={"submission_mb": 1})
    hand_in(course, "ada", notebooks(course) | {"scan.pdf": bytes(2**20)})
    grade_class(course)
    assert one(course).review == ["scan.pdf: refused, because it passes the limit of 1 MB"]


def test_what_setting_up_leaves_in_a_folder_is_not_extra_material(course):
    made = ["uv.lock", ".venv/pyvenv.cfg", "assignment2.egg-info/PKG-INFO"]
    hand_in(course, "ada", untouched(course) | dict.fromkeys(made, b"version = 1"))
    assert parse_submission(course.assignment, handed_in(course, "ada")[0]).extras == []
