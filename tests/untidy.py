"""Honest, untidy students, made at random from the model answers of any course."""

import copy
import json
import random

import jupytext
import nbformat
from helpers import add_cell, cell, notebooks, picture, printed, scan
from nbconvert import HTMLExporter

from grader.authoring.release import student_files

TICK = {"output_type": "stream", "name": "stdout", "text": "✓"}


class Student:
    """`typed` has the words of each answer that is typed anywhere, and `on_paper` the others."""

    def __init__(self, course, number):
        self.random, self.course = random.Random(number), course
        self.files, self.handout = notebooks(course, f"Student {number}"), _handout(course)
        self.typed, self.on_paper, self.number = {}, set(), number
        self.notebook = self.files[first := next(iter(self.files))]
        self.first, self.code = first, course.exercises[0].name
        self._leave_work_out()
        # Half have a scan or an export beside their notebooks.
        self._write(by_hand=number % 4 == 0)
        habits = [habit for name, habit in vars(Student).items() if name.startswith("habit_")]
        for habit in (habit for habit in habits if self.chance(0.2)):
            habit(self)
        if number % 4 == 2:
            self._export()
        if self.chance(0.15):
            self.files[first.replace(".ipynb", " (2).ipynb")] = self.files.pop(first)

    def chance(self, share):
        return self.random.random() < share

    def _leave_work_out(self):
        self.begun = set(self.course.source_notebooks)
        for name, source_notebook in [*self.course.source_notebooks.items()][1:]:
            is_optional = source_notebook.bonus or name == "5b_words"
            if self.chance(0.6 if source_notebook.bonus else 0.15 if is_optional else 0):
                self.files[f"{name}.ipynb"] = copy.deepcopy(self.handout[f"{name}.ipynb"])
                self.begun.remove(name)
                if self.chance(0.5):
                    del self.files[f"{name}.ipynb"]

    def _write(self, by_hand):
        for e in (e for e in self.course.exercises if e.written and e.notebook in self.begun):
            notebook, words = self.files[f"{e.notebook}.ipynb"], f"Zebra{self.number}{e.name}"
            answer, way = cell(notebook, e.name), self.random.random()
            answer["source"] = "YOUR ANSWER HERE"
            if by_hand and way < 0.7:
                self.on_paper.add(e.name)
                answer["source"] = self.random.choice(["", "See my scan.", answer["source"]])
            elif way < 0.9:
                self.typed[e.name] = answer["source"] = words
            elif way < 0.97:
                self.typed[e.name] = words
                after = self.random.choice([e.name, notebook["cells"][-1]["id"]])
                add_cell(notebook, after, words, "markdown")
                if after != e.name and self.chance(0.5):
                    notebook["cells"].remove(answer)
        if by_hand and self.chance(0.5):
            self.files["scan.pdf"] = scan("white", "ivory", (self.number, 0, 0))
        elif by_hand:
            self.files |= {f"IMG_{i}.jpg": picture((i, 99, 0), (40, 30), "JPEG") for i in (9, 200)}

    def _export(self):
        file = self.random.choice([name for name in self.handout if name in self.files])
        node, kind = nbformat.reads(json.dumps(self.files[file]), 4), self.random.randrange(3)
        self.files[file.replace("ipynb", ("pdf", "html", "py")[kind])] = (
            lambda: printed(self.files[file]),
            lambda: HTMLExporter(template_name="basic").from_notebook_node(node)[0].encode(),
            lambda: jupytext.writes(node, "py:percent").encode(),
        )[kind]()

    def _edit(self, change):
        answer = cell(self.notebook, self.code)
        answer["source"] = change("".join(answer["source"]))

    def habit_keeps_an_older_copy(self):
        older = copy.deepcopy(self.handout[self.first])
        if self.chance(0.7):
            cell(older, self.code)["source"] = f"def {self.code}(x):\n    return x"
        self.files[self.first.replace(".ipynb", "-Copy1.ipynb")] = older

    def habit_breaks_an_answer_after_it_ticked(self):
        self._edit(
            lambda _: self.random.choice([f"def {self.code}(x):\n    return {end}" for end in "0("])
        )
        cell(self.notebook, self.code)["execution_count"] = 40
        cell(self.notebook, f"{self.code}_test").update(execution_count=5, outputs=[TICK])

    def habit_comments(self):
        self._edit(lambda source: f"# I got help with this in office hours\n{source}")

    def habit_installs_and_experiments(self):
        add_cell(self.notebook, "imports", "%pip install numpy")
        add_cell(self.notebook, f"{self.code}_test", "print(undefined_name)")

    def habit_hands_in_the_whole_folder(self):
        self.files[f".ipynb_checkpoints/{self.first}"] = self.handout[self.first]
        self.files["Untitled.ipynb"] = {"cells": [{"cell_type": "code", "source": "1 + 1"}]}

    def habit_checks_the_moves(self):
        if notebook := self.files.get("3_transitions.ipynb"):
            head, _, moves = "".join(cell(notebook, "moves_by_hand")["source"]).rpartition("return")
            check = "assert len(moves) == 2 * len(my_sentence)"
            cell(notebook, "moves_by_hand")["source"] = (
                f"{head}moves ={moves}\n    {check}\n    return moves"
            )


def _handout(course):
    return {
        name: json.loads(content)
        for name, content in student_files(course.source_notebooks).items()
    }
