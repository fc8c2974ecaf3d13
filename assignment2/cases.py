"""Each student's own cases, as a notebook shows them: a sentence to parse, and six wrong parses."""

import json
from contextlib import suppress
from pathlib import Path

from assignment2.commands.student_folder import name_in_this_folder
from assignment2.exceptions import BadInput, read_text
from assignment2.notebook.variants import (
    CASES_FILE,
    MODEL_NAME,
    as_shown,
    draw,
    fold_name,
    is_the_solutions,
)
from assignment2.treebank import Sentence, sentence


def _mine(term: str, name: str | None) -> list[Sentence]:
    """Return the student's cases: the sentence to parse, then the wrong parses.

    They are read from `CASES_FILE` if it exists, and otherwise drawn for `name`. If `name` is None,
    the name in the saved notebooks is used.
    """
    if Path(CASES_FILE).is_file():
        return [sentence(*row) for row in json.loads(read_text(Path(CASES_FILE)))]
    saved, notebook, has_fixed_cases = (
        ("", "", False) if fold_name(name or "") else name_in_this_folder()
    )
    name = saved if name is None else name
    if is_the_solutions(name):
        print("These are the solutions' own cases, which no student is given.")
    elif fold_name(name):
        print(f"These are the cases for {name}.")
        with suppress(BadInput):  # there may be no notebook in this folder
            if not saved:
                saved, notebook, _ = name_in_this_folder()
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
    """Return the sentence that the student with this name parses by hand."""
    if not isinstance(name, str):
        raise BadInput(f"MY_NAME is {name!r}. Type all of it between one pair of quotes.")
    return _mine(term, name)[0]


def wrong_parses(term: str) -> list[Sentence]:
    """Return your six wrong parses. They depend on the name in your notebooks as last saved."""
    return _mine(term, None)[1:]
