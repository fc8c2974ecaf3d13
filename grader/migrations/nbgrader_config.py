"""Making a course's nbgrader_config.py refuse the assignment if this package cannot be imported.

With format 1's file, nbgrader would instead grade the assignment itself, with no sandbox.
"""

import re
import shutil

from grader.course import Course
from grader.course.join_nbgrader import CONFIG, guarded_import

#: How each release imported the plug-in, and the name that the rest of the file calls.
_IMPORT = re.compile(
    r"^from grader\.(?:plugins|lms\.nbgrader) import (configure|join)\r?$"
    r"|^try:\s+from grader\.lms\.nbgrader import join as (join_assignment2)\s+"
    r"except ImportError:\s+pass\s+else:\s+",
    re.M,
)


def guard_the_import(course: Course) -> None:
    """Replace the old import of the plug-in in nbgrader_config.py with `guarded_import()`."""

    def guarded(found: re.Match[str]) -> str:
        name = found[1] or found[2]
        code = guarded_import().replace(
            "join as join_assignment2", f"{found[1] or 'join'} as {name}"
        )
        return code.replace("join_assignment2", name).replace(f"{name} as {name}", name) + "\n\n"

    if (path := course.root / CONFIG).exists():
        text = path.read_bytes().decode(errors="surrogateescape")
        if (new := _IMPORT.sub(guarded, text)) != text:
            partial = path.with_name(f".{CONFIG}.partial")
            partial.write_bytes(new.encode(errors="surrogateescape"))
            shutil.copymode(path, partial)
            partial.replace(path)
