"""Converting the sentences that format 1 stored as reasons for review into review flags.

The sentences are exactly what 1.0 and 1.1 wrote. Do not reword them when today's messages change.
"""

import re
from functools import cache
from string import Formatter

from assignment2.notebook.review import ReviewFlag, flag

#: Each flag's sentence, by its code. The first match wins, so the sentences that start with a
#: file's name, which match the most, come last.
SENTENCES = {
    "flagged-by-marker": "{exercise} was flagged by {marker}: {comment}",
    "passed-by-receipt": (
        "{exercise} passed at home (by its receipt, with {home_versions}) and fails here, with "
        "{versions}: {error}"
    ),
    "passed-by-saved-output": (
        "{exercise} passed at home (by its saved output) and fails here, with {versions}: {error}"
    ),
    "package-missing": "{exercise} fails, and imports {packages}, not installed here",
    "import-failed": "{exercise} fails, and so did an import: {error}",
    "wrote-outside": "{exercise} fails, and wrote outside its own folder, which grading forbids",
    "statement-left-out": "{exercise} fails, and in {place} {error}",
    "question-changed": "{exercise} fails, but its question has changed since handout {handout}",
    "course-file-withdrawn": (
        "{exercise} fails, but it may need {file}, which only an earlier handout had"
    ),
    "own-file-replaced": "{exercise} fails, but the course's {file} was used in place of theirs",
    "handout-gave-the-answer": "handout {handout} gave the answer to {exercise}",
    "not-in-handout": "{exercise} was not in handout {handout}",
    "answer-elsewhere": "{exercise} is not started, but {file} has one, in {place}",
    "answers-may-be-in-a-file": "there are no answers in {notebooks}, and {file} may hold them",
    "no-name": (
        "no name is typed between the quotes of MY_NAME, so there is no case for {exercises}"
    ),
    "solutions-name": "the name typed is the solutions' own, and so are the cases",
    "same-name": "the name typed, “{name}”, drew the same cases for {students}",
    "not-by-hand": "{exercise} is worked out by code from the sentence, and not by hand",
    "pictures-of-other-cases": (
        "points are lost on {exercises}, but the pictures saved in the notebook are of other "
        "cases than theirs"
    ),
    "cases-of-earlier-handout": (
        "points are lost on {exercises}, but they may have answered the cases of an earlier handout"
    ),
    "right-for-other-cases": (
        "points are lost on {exercises}, but what is written is right for cases that another name "
        "or term draws"
    ),
    "out-of-time": "it ran out of time before every test was run",
    "right-but-slow": "{exercise} hit a limit though no part of it did: right but slow?",
    "gate-near-miss": "dev UAS {dev_uas} misses the gate of {gate} by under {margin}",
    "trained-on-dev": "dev UAS {dev_uas} is far above test UAS {test_uas}: trained on dev?",
    "challenge-trained-on-dev": (
        "challenge: dev UAS {dev_uas} is far above test UAS {test_uas}: trained on dev?"
    ),
    "challenge-uses-a-file": "{exercise} names {file}, which was handed in: saved weights?",
    "challenge-uses-trees": (
        "{exercise} uses trees that it is not given: trained beforehand, or on dev?"
    ),
    "points-out-of-range": "{exercise} has {points} points out of {out_of}",
    "override-of-earlier-submission": "{what} was set by hand for an earlier submission",
    "late-without-a-time": "the LMS calls it late but gives no time; override late_penalty",
    "moodle-draft": "Moodle has it as a draft, which was never submitted",
    "history-damaged": (
        "history/{student}/uploads.json is damaged: collect the latest download again"
    ),
    "too-many-files": "only {limit} of its files were read",
    "resubmitted-blank": "{notebook} was handed in again blank; superseded/ has the earlier one",
    "two-answers": "{notebook}: {exercise} has two different answers",
    "answer-cell-gone": (
        "{notebook}: the answer cell of {exercise} is gone, and some text has no question"
    ),
    "partners-differ": "{students} are partners, and handed in different work",
    "partners-differ-for-another": (
        "{students} are partners, and handed in different work; {student} handed in none"
    ),
    "partners-marked-twice": (
        "{first} and {second} were given different marks for {exercise}, and the second counts "
        "for both"
    ),
    "reaches-the-tests": "{place}: uses `{name}`, which can reach the tests",
    "copies-differ": "{graded} and {file} have different answers; graded the first",
    "notebook-in-another-form": "{file} is {notebook} in another form, which cannot be run",
    "not-json": "{file}, line {line}: not valid JSON ({error})",
    "not-a-notebook": "{file}: JSON, but not a Jupyter notebook",
    "not-a-zip": "{file}: cannot be opened as a zip ({error})",
    "zip-has-too-many-files": "{file}: refused, because it has over {limit} files",
    "zip-leads-out": "{file}: refused, because {member} leads out of its folder",
    "zips-too-deep": "{file}: refused, because zips are nested over {limit} deep",
    "file-is-a-link": "{file}: refused, because it is a link and not a file",
    "file-too-large": "{file}: refused, because it passes the limit of {limit} MB",
    "file-unreadable": "{file}: cannot be read ({error})",
}
#: Patterns for the arguments that could otherwise be parsed in two ways. The rest match any text.
_ARGUMENTS = {
    "exercise": r"[\w-]+",
    "notebook": r"\d.*?",
    "graded": r".+?\.\w+\+*|.+?",  # a file can be called "Ann and Bo.ipynb"
}


@cache
def _pattern(sentence: str) -> re.Pattern[str]:
    parts = (
        re.escape(text) + (f"(?P<{name}>{_ARGUMENTS.get(name, '.*?')})" if name else "")
        for text, name, _, _ in Formatter().parse(sentence)
    )
    return re.compile("".join(parts), re.S)


def as_flag(text: str) -> ReviewFlag:
    """Return the flag for a stored sentence. An unknown sentence is kept in an `other` flag."""
    for code, sentence in SENTENCES.items():
        if found := _pattern(sentence).fullmatch(text):
            return flag(code, **found.groupdict())
    return flag("other", text=text)
