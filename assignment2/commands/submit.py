"""`assignment2 submit`: the zip to hand in, which is written whatever the check finds."""

import zipfile
from collections.abc import Mapping
from pathlib import Path

from assignment2.commands.check import check
from assignment2.commands.student_folder import (
    StudentFolder,
    read_student_folder,
    without_large_outputs,
)
from assignment2.exceptions import BadInput
from assignment2.notebook.files import RECEIPT
from assignment2.running.receipt import write_receipt

_MB = 2**20


def _that_fit(student_folder: StudentFolder) -> dict[str, bytes]:
    """Return the files for the zip, dropping large outputs if that is needed to fit the limit.

    The grader counts both a zip and its contents, so the files must total under half of the limit.
    """
    limit = student_folder.released.limits["submission_mb"]
    for largest in (None, _MB, _MB // 10, 1000):
        notebooks = student_folder.handed.notebooks
        if largest:
            notebooks = {name: without_large_outputs(n, largest) for name, n in notebooks.items()}
        files = notebooks | student_folder.handed.files | student_folder.handed.rest
        if sum(map(len, files.values())) < 0.49 * limit * _MB:
            for name in (
                name
                for name in notebooks
                if notebooks[name] != student_folder.handed.notebooks[name]
            ):
                print(f"note: the zip has {name} without its largest outputs, to fit")
            return files
    name = max(files, key=lambda name: len(files[name]))
    raise BadInput(
        f"{name} is {len(files[name]) / _MB:.0f} MB without its outputs, and a submission may be "
        f"{limit / 2:g} MB. Remove or shrink the pictures in it."
    )


def _write(out: Path, files: Mapping[str, bytes]) -> None:
    partial = out.with_name(f".{out.name}.partial")
    try:
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in files.items():
                archive.writestr(name, content)
        partial.replace(out)
    finally:
        partial.unlink(missing_ok=True)


def submit(out: Path) -> bool:
    """Write the zip, check the work, and add the receipt. Return True if the work is ready.

    The zip is written first, in case the check never ends.
    """
    if out.is_file() and out.suffix.lower() != ".zip" and not zipfile.is_zipfile(out):
        raise BadInput(f"{out} is not a zip, and was left as it is. Give another --out.")
    try:
        student_folder = read_student_folder()
        _write(out, files := _that_fit(student_folder))
    except (BadInput, OSError) as error:
        old = f" {out} is from an earlier run, and is left as it is." if out.is_file() else ""
        raise BadInput(f"no zip was written: {str(error).rstrip('.')}.{old}") from None
    is_ready = False
    try:
        checked = check(student_folder)
        handout = max(
            (version.number for version in student_folder.released.handout_versions),
            default=0,
        )
        receipt = write_receipt(student_folder.submission.scripts, checked.outcomes, handout)
        _write(out, files | {RECEIPT: receipt})
        is_ready = checked.is_ready
    except (BadInput, OSError) as error:
        print(f"The check could not finish: {error}")
    finally:
        print(f"Wrote {out}, with {', '.join(files)}. Hand in that file.")
    return is_ready
