"""Windows' own Python and wheels, under Wine."""

import shutil
import subprocess
from dataclasses import replace

import pytest
from helpers import run
from machines import Machine, conda_python, does_the_assignment, handed_out

pytestmark = [pytest.mark.platform, pytest.mark.needs("EWT", "Wine", "micromamba")]


@pytest.fixture
def wine(tmp_path):
    """Its variables. Torch needs Microsoft's C runtime, which conda-forge's Python brings."""
    runtime = "ucrtbase,msvcp140,vcruntime140,vcruntime140_1=n,b;mscoree,mshtml="
    variables = {"WINEPREFIX": str(tmp_path / "wine"), "WINEDLLOVERRIDES": runtime}
    variables |= {"WINEDEBUG": "-all", "KMP_AFFINITY": "disabled", "LC_ALL": "C.UTF-8"}
    run("wine", "winecfg", "-v", "win10", env=variables)
    # Wine 8 lacks this function, which every wheel written in Rust needs. It has an older twin.
    (twin := tmp_path / "twin.def").write_text(
        "EXPORTS\nProcessPrng = advapi32.SystemFunction036\n", "utf-8"
    )
    library = tmp_path / "wine/drive_c/windows/system32/bcryptprimitives.dll"
    if not library.exists():
        run("x86_64-w64-mingw32-ld", "--shared", "--entry=0", twin, "-o", library)
    yield variables
    subprocess.run([shutil.which("wineserver"), "--kill"], env=variables)


def test_a_student_on_windows(wine, tmp_path):
    course, home = handed_out(tmp_path, tmp_path / "wine" / "drive_c" / "Mes études")
    conda_python(python := tmp_path / "python", "3.11", "win-64")
    system = Machine(
        python, home, ("wine",), wine | {"WINEPATH": f"Z:{python}/Library/bin"}, ".exe"
    )
    system.run("python", "-m", "venv", ".venv")
    student = replace(system, scripts=home / ".venv" / "Scripts")
    student.run("pip", "install", "--no-compile", "-c", "requirements.lock", ".", "jupyterlab")
    assert student.run("python", "-c", "import locale; print(locale.getencoding())") == "cp1252\n"
    does_the_assignment(student, course)

    student.run("pip", "install", "--no-compile", "numpy==1.26.*", "scipy==1.11.*", "contourpy<1.4")
    assert student.run("python", "-c", "import numpy; print(numpy.array(1).dtype)") == "int32\n"
    assert "Total: 59 of the 59 points" in (said := student.run("assignment2", "check"))
    assert "Bonus: 8 of the 8 points" in said
