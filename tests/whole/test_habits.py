"""Ordinary habits in the real notebooks. Each starts from the model answers."""

import pytest
from helpers import add_cell, call, cell, notebooks, to_bytes, unzipped_handout

from assignment2.notebook.files import HandedIn
from grader.authoring.audit import model_answers
from grader.course import Course, change_settings, init_course
from grader.execution.runner import grade_submission
from grader.submission.review_messages import describe

pytestmark = pytest.mark.release
HABITS = {}


class Work(dict):
    """Only the notebooks that a habit touches are handed in, and those that it names."""

    def __init__(self, course):
        self.all, self.right, self.files = (
            notebooks(course),
            model_answers(course.source_notebooks),
            {},
        )

    def having(self, name):
        file = next(f for f, n in self.all.items() if any(c["id"] == name for c in n["cells"]))
        return self.setdefault(file, self.all[file])

    def answer(self, name, source):
        cell(self.having(name), name)["source"] = source

    def edit(self, name, old, new):
        assert old in self.right[name]
        self.answer(name, self.right[name].replace(old, new))

    def add(self, after, source):
        add_cell(self.having(after), after, source)

    def with_the_parser(self):
        for name in ("dropout", "oracle", "predict"):
            self.having(name)


def habit(function):
    HABITS[function.__name__] = function


@habit
def stub_left_and_an_alias_under_it(w):
    w.answer("softmax", "def softmax(x):\n    raise NotImplementedError()")
    w.add("softmax", w.right["softmax"].replace("softmax", "softmax_v2") + "\nsoftmax = softmax_v2")


@habit
def helper_corrected_in_the_next_cell(w):
    w.answer("softmax", "def helper(x): return x\ndef softmax(x): return helper(x)")
    w.add("softmax", w.right["softmax"].replace("softmax", "helper"))


@habit
def import_that_would_install(w):
    w.add(
        "softmax_text",
        "try:\n    from scipy.special import logsumexp\nexcept ImportError:\n    !pip install scipy",
    )
    w.edit("naive_softmax", '"""\n', '"""\n    assert logsumexp([0]) == 0\n')


@habit
def helper_handed_in(w):
    w.files["utils.py"] = b"def top(x): return x.max(axis=-1, keepdims=True)"
    w.add("softmax_text", "from utils import top")
    w.edit("softmax", "x.max(axis=-1, keepdims=True)", "top(x)")


@habit
def helper_written_by_a_cell(w):
    w.add("softmax_text", "from utils import top")
    w.add("softmax_text", "%%writefile utils.py\ndef top(x): return x.max(axis=-1, keepdims=True)")
    w.edit("softmax", "x.max(axis=-1, keepdims=True)", "top(x)")


@habit
def list_that_is_extended(w):
    w.add("softmax_text", "AXES = []\nAXES.extend([-1])")
    w.edit("softmax", "axis=-1", "axis=AXES[0]")


@habit
def constant_set_under_a_magic(w):
    w.add("softmax_text", "%time AXIS = -1")
    w.edit("softmax", "axis=-1", "axis=AXIS")


@habit
def constant_looped_over_after_the_check(w):
    w.add("softmax_text", "T = 1.0")
    w.edit("softmax", "    exp = ", "    x = x / T\n    exp = ")
    w.add("softmax_test", "for T in (0.1, 10):\n    print(softmax(np.ones(2)))")


@habit
def star_import_in_the_last_cell(w):
    w.add("softmax_text", "from numpy import exp")
    w.answer(
        "softmax",
        w.right["softmax"]
        .replace("exp =", "e =")
        .replace("np.exp", "exp")
        .replace("exp / exp", "e / e"),
    )
    w.add(w.having("softmax")["cells"][-1]["id"], "from sympy import *")


@habit
def last_branch_that_raises(w):
    w.edit("apply_move", "    else:", "    elif move in (LEFT, RIGHT):")
    cell(w.having("apply_move"), "apply_move")["source"] += (
        "\n    else:\n        raise NotImplementedError"
    )
    w.with_the_parser()


@habit
def all_that_the_gate_rests_on(w):
    """Several habits at once, because each run trains a parser."""
    w.with_the_parser()
    w.add("dropout_test", "np.seterr(all='raise')")
    w.edit("ParserNetwork", "return self.output(h)", "return h")
    forward = "def forward(self, ids):\n    return self.output(self.dropout(self.hidden_state(ids), self.p_drop, self.training))"
    w.add("ParserNetwork", f"{forward}\nParserNetwork.forward = forward")
    w.add("apply_move_test", "Configuration.taken = lambda self, w: self.left[w] + self.right[w]")
    w.edit("oracle", "config.left[s1] + config.right[s1]", "config.taken(s1)")
    w.answer("legal_moves", "def legal_moves(config): return True, True, True")
    w.add("legal_moves", w.right["legal_moves"])
    w.add("predict", "predict = torch.compile(predict)")


@habit
def experiment_that_trains_for_an_hour(w):
    w.with_the_parser()
    w.add(
        "together",
        "train_parser(parser_code(), load_treebank(TREEBANK, 'train'), Recipe(epochs=9000))",
    )
    w.add("oracle", "while True:\n    pass")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    init_course(root := tmp_path_factory.mktemp("habits") / "course", "practice")
    change_settings(root, limits={"test_seconds": 8})
    return Course.open(root)


def graded(course, work):
    handed = HandedIn({name: to_bytes(n) for name, n in work.items()}, files=work.files)
    return grade_submission(course.assignment, handed)[0]


@pytest.mark.parametrize("name", HABITS)
def test_right_work_gets_every_point_and_no_review(course, name):
    HABITS[name](work := Work(course))
    result = graded(course, work)
    tests = [
        t for file in work for t in result.notebooks[file.removesuffix(".ipynb")].tests.values()
    ]
    assert [test.diagnosis for test in tests if test.share < 1] == result.all_review == []


def test_a_package_that_the_grader_lacks_goes_to_a_ta(course):
    work = Work(course)
    work.add("softmax_text", "from einops_of_mine import reduce")
    work.edit("softmax", "x.max(axis=-1, keepdims=True)", "reduce(x, '... n -> ... 1', 'max')")
    (cause,) = describe(graded(course, work).all_review)
    assert "softmax fails, and imports einops_of_mine" in cause


def test_check_and_grading_both_use_the_courses_settings(tmp_path, monkeypatch):
    init_course(root := tmp_path / "course", "practice")
    change_settings(root, gate=99.9, epochs=1)
    work = Work(course := Course.open(root))
    work.with_the_parser()
    typed = ['TREEBANK = "mine"', "GATE = 50", "EPOCHS = 12", "SEED = 0"]
    cell(work["4_parser.ipynb"], "course")["source"] = "\n".join(typed)
    monkeypatch.chdir(unzipped_handout(course, tmp_path, work))
    said, result = call("assignment2", "check", "4_parser.ipynb", code=1), graded(course, work)
    assert all(f"`{line}`".replace('"', "'") in said for line in typed[:3])
    assert f"dev UAS is {result.uas[0]:.2f}, and the gate is 99.9" in said
    assert (result.tests["gate"].share, result.all_review) == (0, [])
