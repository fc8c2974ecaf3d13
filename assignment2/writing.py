"""Cutting text into sentences and words, and finding its direction, in any writing system."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any
from unicodedata import bidirectional, category

#: Thai and Lao, Burmese, Khmer, kana, and Chinese characters and punctuation have no spaces.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff，！？；：]"
)
#: A zero-width space, at which syntok cuts as it does at a space.
_CUT = "\u200b"
_MOST_PIECES = 20


def known_words(sentences: Sequence[Sequence[str]]) -> frozenset[str]:
    """Return a treebank's words in lower case, except those that it more often writes as two."""
    whole = Counter(word.lower() for words in sentences for word in words)
    cut = Counter((a + b).lower() for words in sentences for a, b in pairwise(words))
    return frozenset(word for word in whole if whole[word] > cut[word])


def _is_inside_a_word(before: Any, token: Any) -> bool:
    """True if syntok has cut one word into `before` and `token`.

    It cuts off a word's last vowel sign, and cuts McDonald in two.
    """
    is_camel = before.value[-1].islower() and token.value[0].isupper()
    return not token.spacing and (is_camel or category(token.value[0])[0] == "M")


def _words(tokens: Iterable[Any], known: Collection[str]) -> Iterator[str]:
    """Join the longest runs of tokens that are `known` in lower case, such as "Dr" and "."."""
    pieces, before = list[str](), None
    for token in (token for token in tokens if token.value):
        if before and _is_inside_a_word(before, token):
            pieces[-1] += token.value
        else:
            pieces.append(" " * bool(token.spacing.strip(_CUT)) + token.value)
        before = token
    start = 0
    while start < len(pieces):
        runs = [run.lstrip() for run in accumulate(pieces[start : start + _MOST_PIECES])]
        last = max((i for i, run in enumerate(runs) if run.lower() in known), default=0)
        yield runs[last]
        start += last + 1


def _tokens(text: str) -> Iterator[Any]:
    from syntok.tokenizer import Tokenizer

    tokenizer = Tokenizer(emit_hyphen_or_underscore_sep=True, replace_not_contraction=False)
    return iter(tokenizer.tokenize(_UNSPACED.sub(rf"{_CUT}\g<0>{_CUT}", text)))


def split_words(text: str, known: Collection[str]) -> list[str]:
    """Cut one sentence into words as a treebank would. `known` is its words in lower case."""
    return list(_words(_tokens(text), known))


def split_sentences(text: str, known: Collection[str]) -> list[list[str]]:
    """Cut a text into sentences, and those into words. A blank line always ends a sentence."""
    from syntok.segmenter import segment

    found = (s for paragraph in re.split(r"\n\s*\n", text) for s in segment(_tokens(paragraph)))
    return [words for tokens in found if (words := list(_words(tokens, known)))]


def direction_of(words: Iterable[str]) -> str:
    """Return "rtl" if most of the letters are written from right to left, and otherwise "ltr"."""
    letters = Counter(map(bidirectional, "".join(words)))
    return "rtl" if letters["R"] + letters["AL"] > letters["L"] else "ltr"
