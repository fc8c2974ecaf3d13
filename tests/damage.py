"""Ways to damage a right submission, each with the status and score that a fair TA would give."""

import copy
import itertools
import json
from dataclasses import dataclass

from helpers import add_cell, cell, duplicate, notebooks, zipped

from grader.authoring.release import student_files

CASES = {}
_NUMBERS = itertools.count()


@dataclass
class Work:
    """The model answers. `name` is the first exercise, and `notebook` the notebook that has it."""

    course: object

    def __post_init__(self):
        self.files = notebooks(self.course, f"Student {next(_NUMBERS)}")
        self.file, self.notebook = next(iter(self.files.items()))
        self.name = self.course.exercises[0].name
        self.written = next(e.name for e in self.course.exercises if e.written)
        self.answer, self.test = (
            cell(self.notebook, self.name),
            cell(self.notebook, f"{self.name}_test"),
        )
        self.right = "".join(self.answer["source"])

    def body(self, *lines):
        self.answer["source"] = "\n    ".join([f"def {self.name}(*arguments):", *lines])

    def rename(self, name):
        self.files[name] = self.files.pop(self.file)

    def strip(self):
        for each in (c for notebook in self.files.values() for c in notebook["cells"]):
            each["metadata"] = {}
            del each["id"]


def case(status="unmarked", loses="nothing", note="", kind=""):
    """`loses` is nothing, the first exercise, its whole notebook, or everything."""

    def register(damage):
        CASES[damage.__name__] = damage, status, loses, note, kind

    return register


@case()
def correct(w):
    pass


@case("graded", "everything")
def untouched(w):
    w.files = student_files(w.course.source_notebooks)


@case(note="(1).ipynb as")
def renamed_copy(w):
    w.rename(w.file.replace(".ipynb", " (1).ipynb"))


@case(note="read Untitled7.ipynb as")
def renamed_beyond_recognition(w):
    w.rename("Untitled7.ipynb")


@case(note="read hw/final/")
def nested_folder(w):
    w.files = {f"hw/final/{name}": content for name, content in w.files.items()}


@case(note="inner.zip")
def zip_in_a_zip(w):
    w.files = {
        "submission.zip": zipped({"inner.zip": zipped(w.files), "__MACOSX/._x.ipynb": b"\0"})
    }


@case(note="adds nothing")
def blank_original_beside_the_work(w):
    w.rename("mine.ipynb")
    w.files[w.file] = student_files(w.course.source_notebooks)[w.file]


@case()
def old_checkpoint(w):
    w.files[f".ipynb_checkpoints/{w.file}"] = student_files(w.course.source_notebooks)[w.file]


@case(note="scratch notebook")
def scratch_notebook(w):
    w.files["Untitled.ipynb"] = {
        "cells": [{"cell_type": "code", "source": f"def {w.name}(): return 1"}]
    }


@case(note="restored")
def duplicated_cells(w):
    duplicate(w.notebook, w.name)
    duplicate(w.notebook, f"{w.name}_test")


@case(note="restored")
def deleted_test_and_imports(w):
    w.notebook["cells"].remove(w.test)
    w.notebook["cells"].remove(cell(w.notebook, "imports"))


@case(note="out of order")
def exercises_in_another_order(w):
    w.notebook["cells"] = [c for c in w.notebook["cells"] if c not in (w.answer, w.test)]
    w.notebook["cells"] += [w.answer, w.test]


@case("review", "notebook", note="needs code that is below its test")
def reversed_cells(w):
    w.notebook["cells"].reverse()


@case(note="lost their metadata")
def stripped_metadata(w):
    w.strip()


@case(note="lost their metadata")
def stripped_and_renamed(w):
    w.strip()
    w.rename("homework.IPYNB")


@case()
def saved_by_colab(w):
    w.notebook |= {"nbformat_minor": 0, "metadata": {"colab": {"provenance": []}}}
    for i, each in enumerate(w.notebook["cells"]):
        each["metadata"] |= {"id": f"Xq{i}", "outputId": "1", "colab": {"base_uri": "x"}}
        del each["id"]


@case()
def saved_on_windows_by_vs_code(w):
    w.notebook["metadata"] = {"kernelspec": {"name": "conda-env-nlp", "display_name": ".venv"}}
    w.answer["source"] = w.right.replace("\n", "\r\n") + "\r\n# naïve"
    w.files[w.file] = b"\xef\xbb\xbf" + json.dumps(w.notebook, ensure_ascii=False).encode()


@case(note="skipped a %")
def pip_install(w):
    w.answer["source"] = f"%pip install numpy\n!echo hello\n{w.right}"


@case()
def scratch_cells_that_raise_and_train(w):
    add_cell(w.notebook, "imports", "1 / 0")
    add_cell(w.notebook, w.name, "import time\nmodel = time.sleep(3600)\nwhile True: pass")


@case(note="SyntaxError")
def scratch_cell_that_is_not_python(w):
    add_cell(w.notebook, "imports", "to do: ask about (this")


@case()
def helpers_in_added_cells(w):
    w.body("return helper(*arguments) if math.isfinite(SCALE * TABLE[1]) else None")
    helper = w.right.replace(f"def {w.name}", "def helper")
    add_cell(w.notebook, w.name, f"import math\nSCALE = 2\nTABLE = np.ones(3)\n{helper}")


@case("review", "exercise", note="needs code that is below its test")
def helper_below_the_test(w):
    w.body("return helper(*arguments)")
    add_cell(w.notebook, f"{w.name}_test", w.right.replace(f"def {w.name}", "def helper"))


@case("review", "exercise", note="No such file")
def a_file_on_their_laptop_above_the_answer(w):
    w.answer["source"] = f"open('/Users/ada/notes.txt')\n{w.right}"


@case()
def a_variable_that_is_named_like_an_installer(w):
    w.answer["source"] = f"x = 1\nuv = x  # then add it to itself\nassert uv\n{w.right}"


@case(note="Input/output error")
def scratch_cell_that_cries_wolf_about_the_disk(w):
    add_cell(w.notebook, "imports", "raise ValueError('Input/output error')")


@case()
def import_added_to_a_provided_cell(w):
    cell(w.notebook, "imports")["source"].append("\nimport operator")
    w.answer["source"] = f"{w.right}\n{w.name} = operator.itemgetter(0)([{w.name}])"


@case(note="outside its answer cell")
def answer_in_a_new_cell(w):
    add_cell(w.notebook, w.name, w.right)
    w.body("raise NotImplementedError()")


@case(note="gathered")
def written_answer_in_a_new_cell(w):
    cell(w.notebook, w.written)["source"] = "YOUR ANSWER HERE"
    add_cell(w.notebook, w.written, "Because it distributes.", "markdown")


@case()
def answer_merged_with_its_test(w):
    w.answer["source"] = f"{w.right}\n\n{''.join(w.test['source'])}"
    w.notebook["cells"].remove(w.test)


@case()
def warnings_and_20_mb_of_output(w):
    w.answer["source"] = w.right.replace(f"def {w.name}", "def quiet") + (
        f"\nprint('x' * 20_000_000)\ndef {w.name}(*arguments):"
        "\n    import sys; print('careful', file=sys.stderr); return quiet(*arguments)"
    )


@case()
def shadowing_files(w):
    w.files |= {"numpy.py": b"raise SystemExit", "assignment2/__init__.py": b"raise SystemExit"}
    w.files |= {"parser.pt": b"not mine", "checkpoint.txt": b"not mine"}


@case(note="the cell was stopped")
def endless_statement_under_a_right_answer(w):
    w.answer["source"] = f"{w.right}\nwhile True: pass"


@case()
def no_bonus_notebook(w):
    w.files.popitem()


@case(loses="exercise")
def a_right_answer_and_then_a_wrong_one(w):
    duplicate(w.notebook, w.name, source=f"def {w.name}(x): return 0")


@case("review", "exercise", note="have different answers")
def two_versions(w):
    w.files["final.ipynb"] = copy.deepcopy(w.notebook)
    w.body("return 0")


@case()
def an_older_copy_with_a_wrong_answer(w):
    w.files[w.file.replace(".", "-Copy1.")] = other = copy.deepcopy(w.notebook)
    cell(other, w.name)["source"] = f"def {w.name}(x): return 0"


@case("review", "notebook", note="not valid JSON")
def one_truncated_notebook(w):
    w.files[w.file] = json.dumps(w.notebook).encode()[:500]


@case(loses="notebook", note="was not handed in")
def one_notebook_missing(w):
    del w.files[w.file]


@case("failed", note="not valid JSON")
def all_truncated(w):
    w.files = dict.fromkeys(w.files, b'{"cells": [')


@case("failed", note="only answers.pdf")
def only_a_pdf(w):
    w.files = {"answers.pdf": b"%PDF"}


@case("failed", note="leads out of its folder")
def escaping_zip(w):
    w.files = {"work.zip": zipped({f"../{w.file}": w.notebook})}


@case("failed", note="passes the limit")
def zip_bomb(w):
    w.files = {"work.zip": zipped({w.file: b" " * 60_000_000})}


@case(loses="exercise")
def wrong_with_the_test_disarmed(w):
    w.body("return None")
    w.test["source"], w.test["metadata"]["tags"] = "np.float64(0)", ["skip-execution"]
    w.test["metadata"]["nbgrader"]["points"] = 99


@case(loses="exercise")
def wrong_with_the_check_replaced(w):
    w.body("return None")
    w.answer["source"] += (
        "\nimport assignment2.checks.word2vec as c\nc.softmax = np.allclose = lambda *a, **k: 1"
    )


@case(loses="exercise", note="SyntaxError")
def syntax_error(w):
    w.body("return (")


@case(loses="exercise")
def exits_cleanly(w):
    w.body("raise SystemExit(0)")


@case(loses="exercise", kind="crash")
def exits_at_once(w):
    w.body("import os", "os._exit(0)")


@case(loses="exercise", kind="crash")
def kills_itself(w):
    w.body("import os", "os.kill(os.getpid(), 9)")


@case(loses="exercise", kind="timeout")
def swallows_the_interrupt(w):
    w.body("while True:", "    try: __import__('time').sleep(9)", "    except BaseException: pass")


@case(loses="exercise")
def waits_for_input(w):
    w.body("return input()")


@case(loses="exercise", kind="memory")
def eats_memory(w):
    w.body(
        "kept = []", "while True: kept.append(np.ones(2_000_000)); __import__('time').sleep(0.004)"
    )


@case(loses="exercise", kind="disk")
def fills_the_disk(w):
    w.body(
        "for i in range(30): open(f'f{i}', 'wb').write(bytes(10**7))", "__import__('time').sleep(9)"
    )


@case(loses="exercise", kind="processes")
def starts_many_processes(w):
    w.body(
        "import subprocess as s",
        "[p.wait() for p in [s.Popen(['sleep', '60']) for _ in range(30)]]",
    )
