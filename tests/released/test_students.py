"""The folders that students started with each release, and the commands that users know."""

import ast
import json
import pkgutil
from contextlib import chdir
from dataclasses import replace
from importlib import import_module

import pytest
import typer
from helpers import ROOT, call, one, run, thaw

from assignment2 import load_answers, load_treebank, read_treebank
from assignment2.notebook.notebooks import read_notebook
from assignment2.notebook.statements import parse
from grader.migrations import open_course
from grader.scores.update import grade_class

RELEASES = ["1.0", "1.1", "2.0"]
COMMANDS = [
    pytest.param(name, flags, id=f"{path.parent.name} {name}")
    for path in sorted(ROOT.glob("tests/released/*/commands.json"))
    for name, flags in json.loads(path.read_bytes()).items()
]


@pytest.mark.parametrize("name, flags", COMMANDS)
def test_every_command_keeps_its_arguments_and_flags(name, flags):
    program, command = name.split()
    app = typer.main.get_command(import_module(f"{program}.commands.cli").app)
    now = [flag for p in app.commands[command].params for flag in p.opts]
    assert [flag for flag in now if flag in flags] == flags


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("release", RELEASES)
def test_every_name_that_its_notebooks_take_from_the_package_is_there(tmp_path, release):
    """That includes the demonstrations, the hidden tests, and a module's names after a dot."""
    wanted = set()
    for path in thaw("real-course", tmp_path, release).glob("source/assignment2/*.ipynb"):
        code = [cell.source for cell in read_notebook(path).cells if cell.is_code]
        nodes = [node for source in code for top in parse(source) for node in ast.walk(top)]
        imports = [n for n in nodes if isinstance(n, ast.ImportFrom) and "assignment2" in n.module]
        names = {a.asname or a.name: f"{n.module}.{a.name}" for n in imports for a in n.names}
        dotted = [
            n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)
        ]
        modules = [n for n in dotted if n.value.id in names and n.value.id != "sentence"]
        wanted |= {*names.values(), *(f"{names[n.value.id]}.{n.attr}" for n in modules)}
    assert len(wanted) > 80
    for name in sorted(wanted):
        pkgutil.resolve_name(name)


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("release", RELEASES)
def test_a_checkpoint_parses_as_it_did_with_the_started_notebooks(tmp_path, release):
    from assignment2.features import UNKNOWN
    from assignment2.parsing import Parser

    with chdir(thaw("started", tmp_path, release)):
        parser = Parser.load("parser.pt", load_answers("4_parser.ipynb").parser_code())
        assert parser.parse(load_treebank("practice", "dev")[:60]) == read_treebank("parsed.conllu")
    if release == "1.0":  # its checkpoints have one table of whole tags, and keep it
        unseen = [replace(s, xpos=["new"] * len(s)) for s in load_treebank("practice", "dev")[:1]]
        assert set(parser.features(unseen).tags[2:]) == {UNKNOWN}


@pytest.mark.slow
@pytest.mark.parametrize("release, points", [("1.0", 59), ("1.1", 71)])
def test_started_notebooks_pass_the_check_as_they_did(tmp_path, release, points):
    """Each has exercises that are not started, so the command exits with 1. None fails."""
    said = run("assignment2", "check", cwd=thaw("started", tmp_path, release), code=1)
    assert f"Total: {points} of the 77" in said and "✗" not in said


@pytest.mark.release
@pytest.mark.parametrize("is_upgraded", [False, True])
@pytest.mark.parametrize("release, points", [("1.0", 62), ("1.1", 74)])
def test_started_notebooks_earn_what_they_did(tmp_path, release, points, is_upgraded):
    """Under the source notebooks of their own release, and once the course has taken today's."""
    root = thaw("real-course", tmp_path, release)
    if is_upgraded:
        call("grader", "upgrade", root, "--yes")
    grade_class(course := open_course(root), force=True)
    found = one(course)
    if not is_upgraded:
        assert (found.auto, found.status, found.review) == (points, "unmarked", [])
        return
    # The points are now others, and a TA decides about the exercises that the handout lacked.
    tests, new = found.record.result.tests, {"uas", "pool_pieces", "head_scores", "head_loss"}
    assert found.status == "review" and all(tests[name].share == 0 for name in new)
    started = {n: t for n, t in tests.items() if "not-started" not in t.kinds and n not in new}
    assert len(started) > 12 and {n for n, t in started.items() if t.share < 1} <= {"control_trees"}
