"""Finding the files and packages that a student's code uses."""

import ast
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import PurePosixPath
from urllib.parse import unquote

from assignment2.installation import ENVIRONMENT
from assignment2.notebook.files import FileEntry, read_small
from assignment2.notebook.statements import Statement, imported, parse


def code_of(content: bytes) -> list[ast.stmt]:
    """Return the statements of a Python file, or none if it does not compile."""
    return parse(content.decode("utf-8-sig", errors="replace"))


def _mentions(nodes: Sequence[ast.stmt]) -> str:
    """Return the text in which code can name a file: its imports and strings, including magics."""
    inside = [inner for node in nodes for inner in ast.walk(node)]
    docstrings = {n.value for n in inside if isinstance(n, ast.Expr)}
    strings = [repr(n.value) for n in inside if isinstance(n, ast.Constant) and n not in docstrings]
    imports = [ast.unparse(n) for n in inside if isinstance(n, ast.Import | ast.ImportFrom)]
    return "\n".join(strings + imports).replace("\\n", " ")


def _is_named(name: str, text: str, words: set[str]) -> bool:
    path = PurePosixPath(name)
    is_in_folder = len(path.parts) > 1 and path.parts[0] != "data"  # the handout has a data/
    is_module = path.suffix in (".py", ".ipynb") and path.stem in words
    is_quoted = path.name in text or f"'{path.stem}'" in text
    return is_quoted or is_module or (is_in_folder and path.parts[0] in words)


def files_used(
    own: Sequence[Statement], entries: Sequence[FileEntry], prose: str = ""
) -> list[FileEntry]:
    """Return the files that are named by this code, by a module that it uses, or in `prose`."""
    used: list[FileEntry] = []
    text = _mentions([statement.node for statement in own])
    while text:
        words = set(re.findall(r"\w+", text))
        found = [e for e in entries if e not in used and _is_named(e.name, text, words)]
        used += found
        modules = read_small(entry for entry in found if entry.name.endswith(".py"))
        text = _mentions([node for content in modules.values() for node in code_of(content)])
    prose = unquote(prose)
    return used + [e for e in entries if e not in used and PurePosixPath(e.name).name in prose]


def modules_used(own: Sequence[Statement], files: Mapping[str, bytes]) -> dict[str, list[ast.stmt]]:
    """Return, by file name, the code of the student's own modules that these statements use."""
    entries = [FileEntry(name, 0, content.__bytes__) for name, content in files.items()]
    names = [entry.name for entry in files_used(own, entries) if entry.name.endswith(".py")]
    return {name: code_of(files[name]) for name in names}


def packages_used(own: Sequence[Statement], files: Mapping[str, bytes]) -> list[str]:
    """Return the modules that this code imports which are neither Python's nor the student's."""
    nodes = [s.node for s in own] + [n for code in modules_used(own, files).values() for n in code]
    known = {part.removesuffix(".py") for name in files for part in name.split("/")}
    known |= sys.stdlib_module_names
    return sorted(module for module in imported(nodes) if module.partition(".")[0] not in known)


def _normal(requirement: str) -> str:
    """Return the normalised name of the package in a requirement."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement)[0]).lower()


def outside_the_environment(modules: Iterable[str]) -> list[str]:
    """Return the modules that neither the course's packages nor their dependencies provide."""
    waiting, packages = list(ENVIRONMENT), set()
    while waiting:
        packages.add(package := waiting.pop())
        with suppress(metadata.PackageNotFoundError):
            needs = [need for need in metadata.requires(package) or [] if "extra ==" not in need]
            waiting += {*map(_normal, needs)} - packages
    tops = {module.partition(".")[0] for module in modules} - {"assignment2", "google", *packages}
    owners = metadata.packages_distributions() if tops else {}
    return sorted(top for top in tops if packages.isdisjoint(map(_normal, owners.get(top, []))))
