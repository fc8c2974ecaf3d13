"""What differs between writing systems: where words end, and which way they run."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from unicodedata import bidirectional

_CLITIC = r"(?i:n['’]t|['’](?:s|m|d|re|ve|ll))\b"
_PUNCTUATION = r'[!?;()"“”„«»¿¡。，、！？；：（）「」،؛؟।]|(?<!\d)[.,:]|[.,:](?!\d)'
#: Thai and Lao, Burmese, Khmer, kana and Chinese characters, which have no spaces between words.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"
_ALONE = f"{_CLITIC}|{_PUNCTUATION}|{_UNSPACED}"
_PIECE = re.compile(rf"{_ALONE}|(?:(?!{_ALONE})\S)+")
_MOST_PIECES = 20


def split_words(text: str, known: Collection[str]) -> list[str]:
    """Cut wherever a word might end, then join the longest runs that are `known` in lower case."""
    text, words = " ".join(text.split()), []
    pieces = [piece.span() for piece in _PIECE.finditer(text)]
    while pieces:
        runs = [text[pieces[0][0] : end] for _, end in pieces[:_MOST_PIECES]]
        last = max((i for i, run in enumerate(runs) if run.lower() in known), default=0)
        words.append(runs[last])
        del pieces[: last + 1]
    return words


def direction_of(words: Iterable[str]) -> str:
    """`rtl` if most of the letters are written from right to left, and otherwise `ltr`."""
    letters = Counter(map(bidirectional, "".join(words)))
    return "rtl" if letters["R"] + letters["AL"] > letters["L"] else "ltr"
