"""A fingerprint is a short run of code or words that renaming and reformatting do not change."""

import builtins
import keyword
import re
import zlib
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

_CODE_TOKEN = re.compile(
    r"""(?P<comment>\#.*|"{3}(?s:.*?)"{3}|'{3}(?s:.*?)'{3})
    |(?P<string>"[^"\n]*"|'[^'\n]*')
    |(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)
    |(?P<name>(?:self\.)?[^\W\d]\w*)
    |\.\w+|[^\s(),;\\]""",
    re.X,
)
_PYTHON_NAMES = {*keyword.kwlist, *dir(builtins)}
#: Thai, Lao, Burmese, Khmer, Japanese and Chinese put no spaces between their words.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_UNSPACED_CHARACTER = re.compile(f"[{_UNSPACED}]")
#: The Indian scripts are named because `re` does not count their vowels as letters.
_WORD = re.compile(rf"(?:[^\W_{_UNSPACED}]|[\u0900-\u0dff])+")
_TOKENS_IN_A_RUN, _WORDS_IN_A_RUN, _CHARACTERS_IN_A_RUN = 6, 4, 8


class EvidenceKind(IntEnum):
    """Each kind of evidence is scored apart. A run found as several kinds counts as the first."""

    CODE = 0
    PROSE = 1
    #: Comments, strings, and whatever is outside the answer cells.
    COMMENT = 2
    NAME = 3
    WRONG_ANSWER = 4


class Fingerprint(NamedTuple):
    """A fingerprint holds the hash of one run, and where the run stands in its text."""

    kind: EvidenceKind
    key: int
    start: int
    end: int


#: The text of a token, its start and its end.
_Token = tuple[str, int, int]


def stable_hash(text: str) -> int:
    """Return a hash of the text that is the same in every process, as `hash(text)` is not."""
    return zlib.crc32(text.encode(errors="replace"))


def _runs(kind: EvidenceKind, tokens: Sequence[_Token], length: int) -> Iterator[Fingerprint]:
    """Yield a fingerprint for every `length` tokens in a row. Fewer tokens make one short run."""
    if not tokens:
        return
    texts, starts, ends = zip(*tokens, strict=True)
    hashes = tuple(map(stable_hash, texts))
    length = min(length, len(tokens))
    for i in range(len(tokens) - length + 1):
        yield Fingerprint(kind, hash(hashes[i : i + length]), starts[i], ends[i + length - 1])


def _word_runs(kind: EvidenceKind, text: str, start: int, end: int) -> Iterator[Fingerprint]:
    for unit, length in (_WORD, _WORDS_IN_A_RUN), (_UNSPACED_CHARACTER, _CHARACTERS_IN_A_RUN):
        words = [(word[0].casefold(), *word.span()) for word in unit.finditer(text, start, end)]
        yield from _runs(kind, words, length)


def prose_fingerprints(text: str) -> list[Fingerprint]:
    """Return the fingerprints of a text's words, ignoring capitals and punctuation."""
    return list(_word_runs(EvidenceKind.PROSE, text, 0, len(text)))


def code_fingerprints(code: str) -> list[Fingerprint]:
    """Return the fingerprints of the code, of its comments and strings, and of its names.

    The code need not compile. In a run of code, all variables read alike, as do all strings, and
    parentheses and commas are left out.
    """
    fingerprints: list[Fingerprint] = []
    tokens: list[_Token] = []
    for token in _CODE_TOKEN.finditer(code):
        group, text, span = token.lastgroup, token[0], token.span()
        if group in ("comment", "string"):
            fingerprints += _word_runs(EvidenceKind.COMMENT, code, *span)
            text = group
        elif group == "name" and text not in _PYTHON_NAMES:
            # The -1 keeps a name apart from a comment that is just that word.
            key = hash((stable_hash(text), -1))
            fingerprints.append(Fingerprint(EvidenceKind.NAME, key, *span))
            text = group
        elif group == "number":
            text = str(float(text))
        if group != "comment":
            tokens.append((text, *span))
    return [*fingerprints, *_runs(EvidenceKind.CODE, tokens, _TOKENS_IN_A_RUN)]


def comment_spans(code: str) -> list[tuple[int, int]]:
    """Return the start and end of each comment and docstring."""
    return [token.span() for token in _CODE_TOKEN.finditer(code) if token.lastgroup == "comment"]
