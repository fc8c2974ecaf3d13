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
#: Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between their words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
#: The units of prose, and how many make a run. To `re`, an Indian script's vowels are no letters.
_PROSE = {
    re.compile(rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])+"): 4,
    re.compile(f"[{_UNSPACED}]"): 8,
}
_PYTHONS = {*keyword.kwlist, *dir(builtins)}
#: In tokens.
_RUN_OF_CODE = 6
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


def _runs_of_words(kind: Kind, text: str, start: int, end: int) -> Iterator[Print]:
    for unit, length in _PROSE.items():
        words = [(word[0].casefold(), *word.span()) for word in unit.finditer(text, start, end)]
        yield from _runs(kind, words, length)


def of_prose(text: str) -> list[Print]:
    return list(_runs_of_words(Kind.PROSE, text, 0, len(text)))


def of_code(text: str) -> list[Print]:
    """It need not compile. Every variable reads as the same one, and brackets are left out."""
    prints, tokens = list[Print](), list[_Token]()
    for token in _TOKEN.finditer(text):
        kind, value = token.lastgroup, token[0]
        if kind in ("remark", "string"):
            prints += _runs_of_words(Kind.ASIDE, text, *token.span())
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
