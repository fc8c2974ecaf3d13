"""What a student is told of their Python, at a failed start or on asking."""

import platform
import re
import sys
import tomllib

import pytest
from helpers import ROOT, call, notebooks, run, unzipped_handout
from packaging.requirements import Requirement

from assignment2 import __version__, installation
from assignment2.installation import PACKAGE, CannotStart, require_everything
from grader.common.files import TEMPLATES


def names_what_is_in_use(said):
    return all(str(part) in said for part in (__version__, PACKAGE, sys.executable, "data: "))


@pytest.mark.parametrize("command", ["assignment2", "grader"])
def test_the_version_names_python_the_package_and_the_data(command, tmp_path, monkeypatch):
    (chosen := tmp_path / "en_ewt-ud-train.conllu").touch()
    monkeypatch.setenv("ASSIGNMENT2_DATA", str(tmp_path))
    said = call(command, "--version")
    assert names_what_is_in_use(said) and re.findall(r"data: (.*ewt-ud.*)", said) == [str(chosen)]


@pytest.mark.parametrize("package", ["conllu", "typer"])
def test_a_command_that_cannot_import_says_so(package):
    start = f"import runpy, sys; sys.modules['{package}'] = None; runpy.run_module('assignment2')"
    said = run(sys.executable, "-c", start, code=2, cwd=ROOT)
    assert f"This Python lacks {package}" in said and names_what_is_in_use(said)


def test_so_does_a_kernel_that_cannot_start(course, tmp_path, monkeypatch):
    (tmp_path / "IPython.py").write_text("raise ImportError('DLL load failed')", "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.chdir(unzipped_handout(course, tmp_path, notebooks(course)))
    said = call("assignment2", "check", code=2)
    assert "did not start: ImportError: DLL load failed" in said and names_what_is_in_use(said)


@pytest.mark.parametrize(
    "system, sys_platform, machine, remedy",
    [
        ("Darwin", "darwin", "x86_64", "Intel Mac.*work on Colab"),
        ("Windows", "win32", "ARM64", "Windows on ARM.*work on Colab"),
        ("Darwin", "darwin", "arm64", "lacks torch.*uv run jupyter lab"),
        ("Windows", "win32", "AMD64", "lacks torch.*uv run jupyter lab"),
        ("Linux", "linux", "aarch64", "lacks torch.*uv run jupyter lab"),
    ],
)
def test_a_machine_without_torch_is_told_what_to_do(
    monkeypatch, system, sys_platform, machine, remedy
):
    monkeypatch.setattr(installation, "find_spec", lambda name: name != "torch")
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    with pytest.raises(CannotStart, match=remedy):
        require_everything()
    project = tomllib.loads((TEMPLATES / "handout-pyproject.toml").read_text("utf-8"))["project"]
    (torch,) = (r for r in map(Requirement, project["dependencies"]) if r.name == "torch")
    is_installed = torch.marker.evaluate(
        {"sys_platform": sys_platform, "platform_machine": machine}
    )
    assert is_installed == ("Colab" not in remedy)
