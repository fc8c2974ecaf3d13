"""The check for notebook 5's wrong parses."""

from functools import cache
from numbers import Integral
from typing import Any

from assignment2.attachment_errors import KINDS
from assignment2.checks.core import Function, Property, form_only, holds, require, run, show, unpack
from assignment2.treebank import Sentence

_FUNCTION_WORDS = ("case", "cc", "mark", "det")
_MEANINGS = {
    "pp": "a prepositional phrase",
    "vp": "a verb phrase or a clause",
    "modifier": "an adjective or an adverb",
    "coordination": "the later part of an *and* or an *or*",
}
_BY_ITS_HEAD = "That word is inside a phrase. A phrase is attached by its noun or its verb."


def wrong_parse(
    function: Function, parse: Sentence, answer: tuple[str, int, int, int] | None = None
) -> None:
    """Check the student's diagnosis of one wrong parse. Without `answer`, check only its form."""

    @cache  # an answer that changed from call to call would be several guesses
    def given() -> tuple[Any, ...]:
        kind, *numbers = unpack(function(), "kind", "word", "wrong_head", "right_head")
        return str(kind).strip().lower(), *numbers

    def why_no_arc(word: int, wrong_head: int, right_head: int) -> str:
        """Return a hint for a student who names an arc that the parse does not have, or ""."""
        if parse.heads[word - 1] == right_head:
            return "Your right_head is the head that the picture shows. That one is wrong_head."
        if wrong_head and parse.heads[wrong_head - 1] == word:
            return "It has one the other way. An arrow points from the head to the word."
        if (
            parse.labels[word - 1] in _FUNCTION_WORDS
            and parse.heads[parse.heads[word - 1] - 1] == wrong_head
        ):
            return _BY_ITS_HEAD
        if parse.heads[word : word + 1] == [wrong_head + 1]:
            return "It has that arc if each number is one more. Words count from 1."
        return ""

    def form() -> None:
        kind, word, wrong_head, right_head = yours = given()
        seen = f"yours  {show(yours)}"
        require(kind in KINDS[:4], "form", f"the kind must be one of {KINDS[:4]}.", "", seen)
        numbers = all(isinstance(n, Integral) and 0 <= int(n) <= len(parse) for n in yours[1:])
        hint = "Use the numbers under the words in the picture."
        require(numbers and word, "form", "words and heads must be word numbers.", hint, seen)
        in_parse, hint = parse.heads[word - 1] == wrong_head, why_no_arc(*yours[1:])
        require(in_parse, "form", "the parse has no arc from wrong_head to word.", hint, seen)
        different = right_head not in (word, wrong_head)
        require(different, "form", "right_head must be a third word.", "", seen)

    if answer is None:
        return form_only(function.__name__, form)

    def correction() -> None:
        form()
        _, word, _, right_head = given()
        hint = _BY_ITS_HEAD if parse.heads[word - 1] == answer[1] else ""
        require(word == answer[1], "wrong-arc", "that word's head is right already.", hint)
        headline = "that is the misplaced word, but not its right head."
        require(right_head == answer[3], "wrong-head", headline)

    def kind() -> None:
        is_right = not holds(form) or given()[1] != answer[1] or given()[0] == answer[0]
        hint = f"{given()[0]!r} is for {_MEANINGS.get(given()[0])}, and this is not one."
        require(is_right, "wrong-kind", "the kind is wrong.", hint)

    # A kind alone is a guess that would be right one time in four.
    found = Property("the word and its heads", 3, correction)
    run(function.__name__, found, Property("the kind", 1, kind, extra=True))
