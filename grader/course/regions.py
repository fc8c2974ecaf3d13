"""The marked regions of a source notebook's cell: solution, hidden tests, rubric and hints."""

import re

#: A region's marker as nbgrader finds it, anywhere in a line.
ANY_MARKER = re.compile(r"(BEGIN|END) (MARK SCHEME|SOLUTION|HIDDEN TESTS)")
#: Any line that was meant as a marker, however it is spelt.
MARKER = re.compile(
    r"^\s*(?:#+|={3})\s*(begin|end)\s+((?:solu|hid|mark\s*s)[\w ]*?)\W*$", re.I | re.M
)
_HINT = re.compile(r"\{\{hint\}\}((?s:.*?))\{\{/hint\}\}")
HINT_MARKER = re.compile(r"\{\{ */? *hints? *\}\}", re.I)


def with_hints(text: str, are_kept: bool) -> str:
    """Remove the hint markers from a text, and the hints themselves unless `are_kept`."""
    if are_kept or not _HINT.search(text):
        return _HINT.sub(r"\1", text)
    return re.sub(r"\n{3,}", "\n\n", _HINT.sub("", text)).rstrip()


def split_region(source: str, region: str) -> tuple[str, str]:
    """Return the text outside a marked region, and the text inside it, without the markers."""
    pattern = re.compile(rf"^.*BEGIN {region}.*\n((?s:.*?))^.*END {region}.*\n?", re.M)
    return pattern.sub("", source).strip("\n"), "".join(pattern.findall(source)).strip("\n")


def as_answered(source: str) -> str:
    """Return a source cell's text without its rubric or the marker lines around its solution."""
    return re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", split_region(source, "MARK SCHEME")[0])
