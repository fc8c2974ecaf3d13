"""The marked regions of a master's cell: its solution, hidden tests, marking scheme and hints."""

import re

#: As nbgrader finds them, anywhere in a line.
ANY_MARKER = re.compile(r"(BEGIN|END) (MARK SCHEME|SOLUTION|HIDDEN TESTS)")
#: Any line that was meant as a marker, however it is spelt.
MARKER = re.compile(
    r"^\s*(?:#+|={3})\s*(begin|end)\s+((?:solu|hid|mark\s*s)[\w ]*?)\W*$", re.I | re.M
)
_HINT = re.compile(r"\{\{hint\}\}((?s:.*?))\{\{/hint\}\}")
HINT_MARKER = re.compile(r"\{\{ */? *hints? *\}\}", re.I)


def with_hints(text: str, are_kept: bool) -> str:
    """A text without the marks around its hints, or without those too."""
    if are_kept or not _HINT.search(text):
        return _HINT.sub(r"\1", text)
    return re.sub(r"\n{3,}", "\n\n", _HINT.sub("", text)).rstrip()


def split_region(source: str, region: str) -> tuple[str, str]:
    """The lines outside a marked region, and those inside it; the markers are in neither."""
    pattern = re.compile(rf"^.*BEGIN {region}.*\n((?s:.*?))^.*END {region}.*\n?", re.M)
    return pattern.sub("", source).strip("\n"), "".join(pattern.findall(source)).strip("\n")


def as_answered(source: str) -> str:
    """A master's cell without its marking scheme, or the lines that fence its solution."""
    return re.sub(r"(?m)^.*(BEGIN|END) SOLUTION.*\n?", "", split_region(source, "MARK SCHEME")[0])
