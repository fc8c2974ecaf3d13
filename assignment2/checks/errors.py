"""The check for notebook 5's wrong parses."""

from numbers import Integral
from typing import Any

from assignment2.attachment_errors import KINDS
from assignment2.checks.core import Function, Property, form_only, require, run, show, unpack
from assignment2.treebank import Sentence


def wrong_parse(
    function: Function, parse: Sentence, answer: tuple[str, int, int, int] | None = None
) -> None:
    """Without `answer`, only the form is checked."""

    def given() -> tuple[Any, ...]:
        kind, *numbers = unpack(function(), "kind", "word", "wrong_head", "right_head")
        return str(kind).strip().lower(), *numbers

    def form() -> None:
        kind, word, wrong_head, right_head = yours = given()
        seen = f"yours  {show(yours)}"
        require(kind in KINDS[:4], "form", f"the kind must be one of {KINDS[:4]}.", "", seen)
        numbers = all(isinstance(n, Integral) and 0 <= int(n) <= len(parse) for n in yours[1:])
        hint = "Use the numbers under the words in the picture."
        require(numbers and word, "form", "words and heads must be word numbers.", hint, seen)
        hint = "Arrows point from the head to the word. A phrase is named by its noun or its verb."
        if parse.heads[word - 1] == right_head:
            hint = "Your right_head is the head that the picture shows. That one is wrong_head."
        elif parse.heads[word : word + 1] == [wrong_head + 1]:
            hint = "It has that arc if each number is one more. Words count from 1."
        in_parse = parse.heads[word - 1] == wrong_head
        require(in_parse, "form", "the parse has no arc from wrong_head to word.", hint, seen)
        different = right_head not in (word, wrong_head)
        require(different, "form", "right_head must be a third word.", "", seen)

    if answer is None:
        return form_only(function.__name__, form)

    def correction() -> None:
        form()
        _, word, _, right_head = given()
        is_inside = parse.heads[word - 1] == answer[1]
        hint = "That word is inside the misplaced phrase. Name a phrase by its noun or its verb."
        require(
            word == answer[1],
            "wrong-arc",
            "that word's head is right already.",
            hint if is_inside else "",
        )
        hint = "You found the word. Which word does it say something about?"
        require(right_head == answer[3], "wrong-head", "that is not the right head.", hint)

    def kind() -> None:
        hint = "The kind follows from the arc that the word should have."
        require(
            given()[1] != answer[1] or given()[0] == answer[0],
            "wrong-kind",
            "the kind is wrong.",
            hint,
        )

    # A kind alone is a guess that would be right one time in four.
    name = function.__name__
    run(
        name,
        Property("the word and its heads", 3, correction),
        Property("the kind", 1, kind, extra=True),
    )
