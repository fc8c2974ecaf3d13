"""The shape of the repository."""

import ast
import re
import sys
import tomllib
import zipfile
from collections import Counter
from graphlib import TopologicalSorter
from importlib import import_module

import grimp
import pytest
from helpers import ROOT, contents, run

from grader.authoring.release import write_handout
from grader.common.files import TEMPLATES


def test_imports_run_one_way():
    assert "0 broken" in run("lint-imports", "--no-cache", cwd=ROOT)


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("assignment2", "grader", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > 100  # a cycle raises an error


def test_no_two_classes_share_a_name():
    paths = [path for top in ("assignment2", "grader") for path in (ROOT / top).rglob("*.py")]
    nodes = (node for path in paths for node in ast.walk(ast.parse(path.read_bytes())))
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert len(names) > 100 and not [name for name, count in names.items() if count > 1]


def test_the_source_notebooks_import_only_what_students_have():
    paths = list(ROOT.glob("*/staff/*.py"))
    assert paths
    for path in paths:
        for node in ast.walk(ast.parse(path.read_bytes())):
            names = [a.name for a in node.names] if isinstance(node, ast.Import) else []
            names += [node.module] if isinstance(node, ast.ImportFrom) else []
            tops = {name.partition(".")[0] for name in names}
            assert not tops & {"grader", "benchmarks", "parser", "word2vec_math", "probe_extension"}


def test_every_package_is_listed_for_the_wheel_and_the_handout():
    for file, tops in [
        (ROOT / "pyproject.toml", ["assignment2", "grader"]),
        (TEMPLATES / "handout-pyproject.toml", ["assignment2"]),
    ]:
        listed = tomllib.loads(file.read_text("utf-8"))["tool"]["setuptools"]["packages"]
        inits = [path for top in tops for path in (ROOT / top).rglob("__init__.py")]
        assert {".".join(path.parent.relative_to(ROOT).parts) for path in inits} <= set(listed)


def test_the_handout_has_every_file_of_the_students_package(course):
    """The handout picks its files by pattern, so a new kind of file could be left out."""
    handout = zipfile.ZipFile(write_handout(course))
    files = {n: c for n, c in contents(ROOT / "assignment2").items() if n.suffix != ".pyc"}
    assert {name.suffix for name in files} > {".py"}
    for name, content in files.items():
        assert handout.read(f"assignment2/assignment2/{name.as_posix()}") == content


@pytest.mark.slow
def test_importing_the_packages_adds_no_import_hook():
    code = """import sys
before = list(sys.meta_path)
import assignment2, grader
assert sys.meta_path == before, sys.meta_path
import grader.__main__, grader.plugins, assignment2.errors
print([type(finder).__module__ for finder in sys.meta_path])"""
    assert not re.search("assignment2|grader", run(sys.executable, "-c", code))


def test_the_version_is_the_same_everywhere():
    from assignment2 import __version__

    for file in (ROOT / "pyproject.toml", TEMPLATES / "handout-pyproject.toml"):
        assert tomllib.loads(file.read_text("utf-8"))["project"]["version"] == __version__


def test_the_names_that_the_manual_promises_exist():
    manual = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    section = manual.partition("## Names meant for use")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `([\w.]+)` \| (.*) \|$", section, re.M)
    assert len(rows) > 10
    for module, names in rows:
        for name in re.findall(r"`(\w+)`", names):
            assert hasattr(import_module(module), name), f"{module}.{name}"


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    pages = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("*/README.md")]
    links = [
        (page, file, anchor)
        for page in pages
        for file, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 50
    for page, file, anchor in links:
        target = page.parent / (file or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), (page, file, anchor)
