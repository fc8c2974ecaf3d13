"""Each student's own cases: a sentence to parse by hand, and six wrong parses.

A name and a term draw them from data/cases.json, which holds no answer.
"""

import json
import re
import unicodedata
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from assignment2.exceptions import BadInput, read_text
from assignment2.installation import DATA
from assignment2.treebank import Sentence, sentence

BANK = DATA / "cases.json"
#: The solutions go under this name, which has a set to itself.
MODEL_NAME = "Model Answer"
#: A term that ends in this draws from the revised bank. Any other keeps the cases that it had.
REVISED = "+2"
_DEALT = ".cases.json"


@cache
def _bank() -> Any:
    return json.loads(read_text(BANK))


def fold_name(name: str) -> str:
    """The same whatever the capitals, the accents, the order of its words or what parts them.

    Other marks, such as the vowels of Indian scripts, tell names apart.
    """
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", name.upper().casefold()))
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return " ".join(sorted(letters.split()))


def is_the_solutions(name: str) -> bool:
    return fold_name(name) == fold_name(MODEL_NAME)


def draw(name: str, term: str) -> list[str]:
    """The words of the sentence to parse, and then of each wrong parse."""
    bank, folded = _bank(), fold_name(name)
    if is_the_solutions(name):
        return list(bank["model"])

    def chance(about: object) -> int:
        return int(sha256(json.dumps([folded, term, about]).encode()).hexdigest(), 16)

    piles = [bank["by_hand"], *bank["triples"]]
    by_hand, first, second = (pile[chance(i) % len(pile)] for i, pile in enumerate(piles))
    texts = list(bank["trees"])
    drawn = [texts[by_hand], *sorted((texts[i] for i in first + second), key=chance)]
    return [bank["revised"].get(t, t) for t in drawn] if term.endswith(REVISED) else drawn


def as_shown(case: str) -> Sentence:
    return sentence(case, *_bank()["trees"][case])


def leave_in(folder: Path, cases: list[str]) -> None:
    """For a kernel that can read neither the notebooks nor the bank. With none, the solutions'."""
    rows = [[case, *_bank()["trees"][case]] for case in cases or draw(MODEL_NAME, "")]
    (folder / _DEALT).write_text(json.dumps(rows), "utf-8")


def _mine(term: str, name: str | None) -> list[Sentence]:
    if Path(_DEALT).is_file():
        return [sentence(*row) for row in json.loads(read_text(Path(_DEALT)))]
    from assignment2.commands.home import name_at_home

    saved, notebook, has_fixed_cases = ("", "", False) if fold_name(name or "") else name_at_home()
    name = saved if name is None else name
    if is_the_solutions(name):
        print("These are the solutions' own cases, which no student is given.")
    elif fold_name(name):
        print(f"These are the cases for {name}.")
        with suppress(BadInput):  # there may be no notebook in this folder
            if not saved:
                saved, notebook, _ = name_at_home()
        if saved and fold_name(saved) != fold_name(name):
            print(f"But grading would use {saved}. Type your name once, and save {notebook}.")
    elif has_fixed_cases:
        print("With no name, you keep the cases of your first handout. A name gives you others.")
        name = MODEL_NAME
    else:
        how = "between the quotes of MY_NAME, run that cell, and save the notebook"
        raise BadInput(f"Your cases depend on your name. In {notebook}, type it {how}.")
    return [as_shown(case) for case in draw(name, term)]


def sentence_to_parse(name: str, term: str) -> Sentence:
    if not isinstance(name, str):
        raise BadInput(f"MY_NAME is {name!r}. Type all of it between one pair of quotes.")
    return _mine(term, name)[0]


def wrong_parses(term: str) -> list[Sentence]:
    """For the name in your notebooks, as they were last saved."""
    return _mine(term, None)[1:]
