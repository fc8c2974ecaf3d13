"""Checks for notebook 7, and the runner of a student's entry to the challenge."""

import time
from collections.abc import Sequence
from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np

from assignment2.checks.arrays import close, plain, to_array
from assignment2.checks.backward import backprop
from assignment2.checks.beams import beam_search
from assignment2.checks.cases import Case, assert_matches, no_side_effects, of_type
from assignment2.checks.core import (
    CheckFailed,
    Function,
    Property,
    Verdict,
    as_mistake,
    form_only,
    require,
    show,
)
from assignment2.checks.harness import run_with_rules
from assignment2.checks.loops import train_loop
from assignment2.datasets import load_treebank, title
from assignment2.scoring import attachment_scores
from assignment2.threads import torch_threads
from assignment2.treebank import Sentence, sentence, write_treebank
from assignment2.trees import tree_fault

__all__ = ["Entry", "backprop", "beam_search", "first_embeddings", "train_loop"]


def first_embeddings(function: Function, seed: int = 0) -> None:
    """Check the direction and size of the rows that have vectors, and that no other row changes."""
    rng, words = np.random.default_rng(seed), ["a", "cat", "dog", "Tom", "the"]

    def draw(size: int, rows: Sequence[str], known: Sequence[str], first: int = 3) -> Case:
        table = rng.normal(0, 0.1, (len(rows) + 3, size)).round(2)
        vectors = {
            word: rng.uniform(0.3, 3, size).round(1) * rng.choice([-1, 1], size) for word in known
        }
        inputs = {
            "table": table,
            "rows": {w: i for i, w in enumerate(rows, first)},
            "vectors": vectors,
        }
        return Case(None, **inputs)

    cases = [draw(2, ["a"], ["a"]), draw(2, ["a", "cat"], ["cat"]), draw(3, ["a"], ["dog", "a"])]
    cases += [draw(4, words[:4], words[:0:-1]), draw(16, words, words[::-2], 0), draw(2, words, [])]
    cases.append(draw(3, ["a"], ["a"]))
    cases[-1].vectors["a"][:] = 0.09, 0, -0.06  # it must grow, and it has a zero

    def read(result: Any, given: Case) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        yours = to_array("the table", of_type(np.ndarray, "an array")(result, given))
        require(yours.shape == given.table.shape, "shape", "the result is not the table's shape.")
        return yours, {row: given.vectors[w] for w, row in given.rows.items() if w in given.vectors}

    def rows(result: Any, given: Case) -> None:
        yours, started = read(result, given)
        for row, vector in started.items():
            cosine = yours[row] @ vector / (np.linalg.norm(yours[row]) * np.linalg.norm(vector))
            headline = f"row {row} does not point the way that its word's vector does."
            require(close(cosine, 1.0), "wrong-row", headline, "", f"yours  {show(yours[row])}")
        for row in set(range(len(yours))) - started.keys():
            headline = f"row {row} has changed, and no vector belongs there."
            require(close(yours[row], given.table[row]), "other-rows", headline)

    def sizes(result: Any, given: Case) -> None:
        yours, started = read(result, given)
        for row in started:
            size, length = np.sqrt(np.mean(yours[row] ** 2)), np.linalg.norm(yours[row])
            hint = "Its length is 0.1, which is another thing." if close(length, 0.1) else ""
            headline = f"the root mean square of row {row} is {size:.3g}, and not 0.1."
            require(close(size, 0.1), "scale", headline, hint)

    def test(judge: Function, **options: Any) -> None:
        """Judge each result by copies of the arguments, which the answer may have changed."""

        def with_arguments(*arguments: Any) -> tuple[Any, Case]:
            given = Case(None, **dict(zip(cases[0].inputs, deepcopy(arguments), strict=True)))
            return function(*arguments), given

        assert_matches(with_arguments, cases, read=lambda pair, _: judge(*pair), **options)

    situations = {
        "a word with a vector has no row": lambda c: c.vectors.keys() - c.rows.keys(),
        "a word with a row has no vector": lambda c: c.rows.keys() - c.vectors.keys(),
    }
    run_with_rules(
        "first_embeddings",
        function,
        Property("the rows", 1, lambda: test(rows, situations=situations)),
        Property("their size", 0.75, lambda: test(sizes), extra=True),
        no_side_effects(function, cases, 0.25),
    )


def _trees(sentences: Sequence[Sentence], heads: Any) -> list[Sentence]:
    """Check that `heads` has a tree for each sentence, and return those trees as Sentences."""
    is_a_list = hasattr(heads, "__len__") and len(heads) == len(sentences)
    require(is_a_list, "not-trees", "its parser must return a list of heads for each sentence.")
    heads = [*map(plain, heads)]
    for s, own in zip(sentences, heads, strict=True):
        headline = f"its parser gives a {type(own).__name__} for a sentence, not a list of heads."
        require(isinstance(own, list | tuple), "not-trees", headline)
        seen = " ".join(s.words), f"yours  {show(own)}"
        are_numbers = len(own) == len(s) and all(isinstance(h, Real) and h % 1 == 0 for h in own)
        require(
            are_numbers, "not-trees", "a sentence does not get one whole number a word.", "", *seen
        )
        fault = tree_fault([*map(int, own)])
        require(not fault, "not-trees", f"a parse is no tree: {fault and fault[1]}.", "", *seen)
    return [sentence(s.words, [*map(int, own)]) for s, own in zip(sentences, heads, strict=True)]


def _blind(sentences: Sequence[Sentence]) -> list[Sentence]:
    """Return copies of the sentences without their trees.

    They are deep copies, since a parser may put ROOT into the lists that it is given.
    """
    return [deepcopy(s.blind()) for s in sentences]


class Entry:
    """A student's entry to the challenge. Its parser gets one thread, and never sees gold trees."""

    def __init__(self, challenge: Function, treebank: str, budget: float) -> None:
        self.challenge, self.treebank, self.budget = challenge, treebank, budget
        self._parse: Function | None = None
        self._dev: list[Sentence] = []

    @torch_threads()
    def train_and_score(self) -> None:
        """Train the entry, check its dev trees' form, and print its UAS and its likely CPU time."""
        started, dev = time.process_time(), load_treebank(self.treebank, "dev")
        try:
            parse = self.challenge(load_treebank(self.treebank, "train"))
        except NotImplementedError as error:  # any other error is best shown by its traceback
            verdict = Verdict("the form").failed_with(as_mistake(error))
            raise CheckFailed("challenge", [verdict]) from None
        trained = time.process_time()
        heads = parse(_blind(dev)) if callable(parse) else None

        def form() -> None:
            require(callable(parse), "type", "must return a function.", "", f"yours  {show(parse)}")
            _trees(dev, heads)

        form_only("challenge", form)
        self._parse, self._dev = parse, _trees(dev, heads)
        uas = attachment_scores(dev, self._dev).uas
        seconds = trained - started + 2 * (time.process_time() - trained)
        print(
            f"dev UAS {uas:.2f} on {title(self.treebank)}, with gold tags. With the test set too, "
            f"that is about {seconds:.0f} of the {self.budget:g} s of CPU time."
        )
        if seconds > self.budget * 2 / 3:
            print("That is too slow to be safe: an entry that overruns the budget earns nothing.")

    @torch_threads()
    def write_trees(self, for_dev: str, for_test: str) -> None:
        """Write the dev and test trees to these files, if `train_and_score` has succeeded."""
        if self._parse:
            write_treebank(self._dev, for_dev)
            test = load_treebank(self.treebank, "test")
            write_treebank(_trees(test, self._parse(_blind(test))), for_test)
