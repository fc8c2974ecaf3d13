"""The shape of the repository."""

import ast
import re
import tomllib
from importlib import import_module

from helpers import ROOT, run

from grader.authoring.handout import library_files
from grader.files import TEMPLATES


def test_imports_run_one_way():
    assert "0 broken" in run("lint-imports", "--no-cache", cwd=ROOT)


def test_the_masters_import_only_what_students_have():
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


def test_the_handout_has_every_module():
    modules = {path.relative_to(ROOT).as_posix() for path in (ROOT / "assignment2").rglob("*.py")}
    assert modules <= library_files().keys()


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
