"""Short runs of code or words, in a form that renaming and reformatting do not change."""

import builtins
import keyword
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?P<remark>\#.*|"{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3})
    |(?P<string>"[^"\n]*"|'[^'\n]*')
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<name>[^\W\d]\w*)
    |\.\w+|[^\s(),;\\]""",
    re.X,
)
_WORD = re.compile(r"[^\W_]+")
_PYTHONS = {*keyword.kwlist, *dir(builtins)}
#: In tokens, and in words.
_RUN_OF_CODE, _RUN_OF_WORDS = 6, 4


class Kind(IntEnum):
    """A run that is found as several of these counts as the first."""

    CODE = 0
    PROSE = 1
    #: Comments, and whatever is in no answer's cell.
    ASIDE = 2
    NAME = 3
    WRONG = 4


class Print(NamedTuple):
    """One run, and where it stands in its text. Keys can be compared within one process only."""

    kind: Kind
    key: int
    start: int
    end: int


_Token = tuple[object, int, int]


def _runs(kind: Kind, tokens: Sequence[_Token], length: int) -> Iterator[Print]:
    if tokens:
        values, starts, ends = zip(*tokens, strict=True)
        length = min(length, len(values))
        for i in range(len(values) - length + 1):
            yield Print(kind, hash(values[i : i + length]), starts[i], ends[i + length - 1])


def _words(text: str, start: int, end: int) -> list[_Token]:
    return [(word[0].casefold(), *word.span()) for word in _WORD.finditer(text, start, end)]


def of_prose(text: str) -> list[Print]:
    return list(_runs(Kind.PROSE, _words(text, 0, len(text)), _RUN_OF_WORDS))


def of_code(text: str) -> list[Print]:
    """It need not compile. Every variable reads as the same one, and brackets are left out."""
    prints, tokens = list[Print](), list[_Token]()
    for token in _TOKEN.finditer(text):
        kind, value = token.lastgroup, token[0]
        if kind in ("remark", "string"):
            prints += _runs(Kind.ASIDE, _words(text, *token.span()), _RUN_OF_WORDS)
        if kind == "name" and value not in _PYTHONS:
            prints.append(Print(Kind.NAME, hash(value), *token.span()))
        if kind == "number":
            tokens.append((float(value), *token.span()))
        elif kind != "remark":
            tokens.append((kind if kind and value not in _PYTHONS else value, *token.span()))
    return [*prints, *_runs(Kind.CODE, tokens, _RUN_OF_CODE)]
