"""Short runs of code or words, in a form that renaming and reformatting do not change."""

import builtins
import keyword
import re
import zlib
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

_TOKEN = re.compile(
    r"""(?P<remark>\#.*|"{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3})
    |(?P<string>"[^"\n]*"|'[^'\n]*')
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<name>(?:self\.)?[^\W\d]\w*)
    |\.\w+|[^\s(),;\\]""",
    re.X,
)
_WORD = re.compile(r"[^\W_]+")
_PYTHONS = {*keyword.kwlist, *dir(builtins)}
#: In tokens, and in words.
_RUN_OF_CODE, _RUN_OF_WORDS = 6, 4
#: A long passage has this many samples, of four runs each.
SAMPLES = 64
_ORDERS = np.random.PCG64(0).random_raw((SAMPLES, 4)) | np.uint64(1)


class Kind(IntEnum):
    """A run that is found as several of these counts as the first."""

    CODE = 0
    PROSE = 1
    #: Comments, and whatever is in no answer's cell.
    ASIDE = 2
    NAME = 3
    WRONG = 4


class Print(NamedTuple):
    """One run, and where it stands in its text."""

    kind: Kind
    key: int
    start: int
    end: int


_Token = tuple[str, int, int]


def key_of(text: str) -> int:
    """Unlike a string's own hash, it is the same in every process, and so is the report."""
    return zlib.crc32(text.encode(errors="replace"))


def _runs(kind: Kind, tokens: Sequence[_Token], length: int) -> Iterator[Print]:
    if tokens:
        texts, starts, ends = zip(*tokens, strict=True)
        values, length = tuple(map(key_of, texts)), min(length, len(texts))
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
            prints.append(Print(Kind.NAME, hash((key_of(value), -1)), *token.span()))
        if kind == "number":
            tokens.append((str(float(value)), *token.span()))
        elif kind != "remark":
            tokens.append((kind if kind and value not in _PYTHONS else value, *token.span()))
    return [*prints, *_runs(Kind.CODE, tokens, _RUN_OF_CODE)]


def remarks(code: str) -> list[tuple[int, int]]:
    """Where its comments and docstrings are."""
    return [token.span() for token in _TOKEN.finditer(code) if token.lastgroup == "remark"]


def samples(keys: np.ndarray) -> np.ndarray:
    """MinHash bands: keys that two passages share only if they are alike as wholes.

    Each run of an answer may be common in a class, and yet that choice of runs be its own.
    """
    orders = _ORDERS[: len(keys) // 2]
    least = (keys.view(np.uint64)[:, None, None] * orders).min(axis=0, initial=2**64 - 1)
    return np.unique(least.sum(axis=1, dtype=np.uint64)).view(np.int64)
