"""The check for notebook 5's wrong parses."""

from numbers import Integral
from typing import Any

from assignment2.attachment_errors import KINDS
from assignment2.checks.core import Function, Property, require, run, show, unpack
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
        in_parse = parse.heads[word - 1] == wrong_head
        require(in_parse, "form", "the parse has no arc from wrong_head to word.", hint, seen)
        different = right_head not in (word, wrong_head)
        require(different, "form", "right_head must be a third word.", "", seen)

    if answer is None:
        return run(function.__name__, Property("the form (only)", 1, form))

    def kind() -> None:
        hint = "The kind follows from the arc that the word should have."
        require(given()[0] == answer[0], "wrong-kind", "the kind is wrong.", hint)

    def arc() -> None:
        hint = "A phrase is attached by its content word, not by its preposition or conjunction."
        require(given()[1:3] == answer[1:3], "wrong-arc", "that is not the wrong arc.", hint)

    def head() -> None:
        hint = "Which word does the phrase say something about?"
        require(given()[3] == answer[3], "wrong-head", "that is not the right head.", hint)

    run(
        function.__name__,
        Property("the kind", 1, kind),
        Property("the wrong arc", 1.5, arc),
        Property("the right head", 1.5, head),
    )
