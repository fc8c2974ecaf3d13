"""The check of notebook 6's control task. It reads each word's rule back from its head."""

from numbers import Integral

import numpy as np

from assignment2.checks.arrays import call, plain
from assignment2.checks.cases import Case, no_side_effects, only_if_passes
from assignment2.checks.core import Function, Property, case, require, show
from assignment2.checks.harness import run_with_rules

Corpus = list[list[str]]


def _trees(function: Function, sentences: Corpus, seed: int) -> list[list[int]]:
    """Call the student's function, and return its trees once their form has been checked."""
    trees = plain(call(function, sentences, seed))
    require(trees is not None, "missing-result", "returned None.", "Is a `return` missing?")
    fits = isinstance(trees, list) and all(isinstance(heads, list) for heads in trees)
    fits = fits and [*map(len, trees)] == [*map(len, sentences)]
    fits = fits and all(isinstance(head, Integral) for heads in trees for head in heads)
    require(fits, "shape", "must return a list of heads for each sentence.", "", show(trees))
    return list(trees)


def _rules_that_fit(word: int, head: int) -> set[int]:
    """Return the rules that give `word` this head. Near the start of a sentence, several do."""
    fits = word - head == 1, word - head == 2 if word > 2 else head == 1, head == 1
    return {rule for rule in (1, 2, 3) if (fits[rule - 1] if word > 1 else head == 0)}


def _rules(function: Function, sentences: Corpus, seed: int) -> dict[str, set[int]]:
    """Return, for each spelling, the rules that fit its head everywhere that it occurs."""
    rules: dict[str, set[int]] = {}
    for words, heads in zip(sentences, _trees(function, sentences, seed), strict=True):
        for word, (spelling, head) in enumerate(zip(words, heads, strict=True), 1):
            fit, seen = _rules_that_fit(word, head), f"word {word} got the head {head}"
            hint = "Words count from 1. Only the first word has the head 0."
            require(fit, "no-rule", "gives a word a head that no rule allows.", hint, seen)
            rules[spelling] = rules.get(spelling, fit) & fit
    return rules


def control_trees(function: Function, seed: int = 0) -> None:
    """Check that each word type has one rule, and that the rules are drawn from the seed."""
    rng = np.random.default_rng(seed)

    def corpus(count: int, stem: str) -> Corpus:
        """Make sentences in which each of `count` types comes in lower, upper and title case.

        Three extra words start each sentence, since the rules can be told apart only after those.
        """
        types = [f"{stem}{number}" for number in rng.permutation(count)]
        words = [*types, *types[:30], *map(str.upper, reversed(types)), *map(str.title, types)]
        return [[*types[i % 7 :][:3], *words[i : i + 297]] for i in range(0, len(words), 297)]

    small, large = corpus(30, "type"), corpus(6000, "type")
    odd = corpus(30, "one long word, with spaces in it as some languages have ")
    odd += [[*odd[0][:3], "maße", "masse"]]  # two types, though casefold() would merge them
    short = [small[0][:n] for n in (1, 2, 3, 6)]

    def allowed() -> None:
        for sentences in (short, small):
            with case(sentences=sentences, seed=seed):
                _rules(function, sentences, seed)

    def by_type(sentences: Corpus, seed: int) -> list[int]:
        """Check that each type has one rule, and return the rules of the sorted types."""
        rules = _rules(function, sentences, seed)
        hint = "Draw a type's rule once, and keep it for all the sentences."
        require(all(rules.values()), "rule-changes", "gives one word several rules.", hint)
        is_folded = all(rules[word] == rules[word.lower()] for word in rules)
        hint = "A type is a word in lower case."
        require(is_folded, "capitals", "gives a word another rule in capitals.", hint)
        return [min(rules[word]) for word in sorted(filter(str.islower, rules))]

    def one_rule_a_type() -> None:
        with case(sentences=small, seed=seed):
            rules = by_type(small, seed)
            require(len(set(rules)) > 1, "one-rule", "gives every type the same rule.")

    def drawn() -> None:
        for sentences, its_seed in ((small, seed), (small, seed + 1), (large, seed), (odd, seed)):
            with case(sentences=sentences, seed=its_seed):
                yours = by_type(sentences, its_seed)
                expected = 1 + np.random.default_rng(its_seed).integers(3, size=len(yours))
                hint = "Sort all the types, and make a new generator from `seed` on every call."
                headline = "the types' rules are not those that the seed draws."
                require(yours == expected.tolist(), "wrong-draw", headline, hint)

    run_with_rules(
        "control_trees",
        function,
        Property("one rule for each type", 3, one_rule_a_type),
        Property("heads that the rules allow", 1, allowed, extra=True),
        Property("the draw", 1.5, only_if_passes(one_rule_a_type, drawn), extra=True),
        no_side_effects(function, [Case(None, sentences=short + small, seed=seed)], 0.25),
    )
