"""Review flags: the reasons for which a TA should look at a submission.

A flag is a code with arguments, and only those are stored or compared. So a message can be reworded
freely, while a code and the names of its arguments are part of a course's stored format.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from assignment2.exceptions import BadInput

#: The messages that students see too. `grader.submission.review_messages` has the staff's.
MESSAGES = {
    "not-json": "{file}, line {line}: not valid JSON ({error})",
    "unfinished-merge": (
        "{file}, line {line}: this is an unfinished git merge, with both versions still in it"
    ),
    "not-a-notebook": "{file}: JSON, but not a Jupyter notebook",
    "not-a-zip": "{file}: cannot be opened as a zip ({error})",
    "archive-not-opened": "{file}: cannot be opened, because {error}. Unpack it by hand",
    "zip-has-too-many-files": "{file}: refused, because it has over {limit} files",
    "zip-leads-out": "{file}: refused, because {member} leads out of its folder",
    "zips-too-deep": "{file}: refused, because zips are nested over {limit} deep",
    "file-is-a-link": "{file}: refused, because it is a link and not a file",
    "file-too-large": "{file}: refused, because it passes the limit of {limit} MB",
    "file-unreadable": "{file}: cannot be read ({error})",
    "too-many-files": "only {limit} of its files were read",
    "scan-left-out": (
        "{file} is not in the zip, because scans may come to {limit} MB in all. Make it smaller, "
        "or hand it in beside the zip"
    ),
    "copies-differ": "{graded} and {file} have different answers; the score is for {graded}",
    "two-answers": "{notebook}: {exercise} has two different answers",
    "code-below-its-test": "{notebook}: {exercise} fails, and needs code that is below its test",
    "answer-cell-gone": (
        "{notebook}: the answer cell of {exercise} is gone, and some text has no question"
    ),
    "no-name": (
        "no name is typed between the quotes of MY_NAME, so there is no case for {exercises}"
    ),
    "package-missing": "{exercise} fails, and imports {packages}, not installed here",
    "import-failed": "{exercise} fails, and so did an import: {error}",
    "wrote-outside": "{exercise} fails, and used a file outside its own folder, which is forbidden",
    "statement-left-out": "{exercise} fails, and in {place} {error}",
}
#: Arguments with these names are evidence: prose, versions or measurements, which can differ
#: between two runs of the same files. They do not affect whether a flag counts as settled.
_EVIDENCE = {"error", "line", "place", "versions", "home_versions", "dev_uas", "test_uas"}


@dataclass(frozen=True)
class ReviewFlag:
    """One reason for review. Two flags are equal if their `code` and `about` are."""

    code: str
    about: dict[str, str] = field(default_factory=dict, hash=False)
    evidence: dict[str, str] = field(default_factory=dict, compare=False)

    @property
    def key(self) -> tuple[str, dict[str, str]]:
        """The parts of this flag that go into a digest."""
        return self.code, self.about

    def describe(self, messages: Mapping[str, str] = MESSAGES) -> str:
        return messages[self.code].format_map(self.about | self.evidence)


def flag(code: str, /, **arguments: object) -> ReviewFlag:
    """Make a flag from its code and the arguments that its message names."""
    about = {name: str(value) for name, value in arguments.items() if name not in _EVIDENCE}
    evidence = {name: str(value) for name, value in arguments.items() if name in _EVIDENCE}
    return ReviewFlag(code, about, evidence)


def describe_each(
    flags: Iterable[ReviewFlag], messages: Mapping[str, str] = MESSAGES
) -> dict[ReviewFlag, str]:
    """Return the text for each distinct flag, with all the evidence that was found for it."""
    sentences: dict[ReviewFlag, dict[str, None]] = {}
    for each in flags:
        sentences.setdefault(each, {})[each.describe(messages)] = None
    return {each: "; ".join(own) for each, own in sentences.items()}


class UnreadableFile(BadInput):
    """A notebook or a zip cannot be read. In a submission, that sends it to review."""

    def __init__(self, reason: ReviewFlag) -> None:
        super().__init__(reason)
        self.flag = reason

    def __str__(self) -> str:
        return self.flag.describe()
