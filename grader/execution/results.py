"""The results of grading one submission, in the form in which they are stored."""

from pydantic import BaseModel

from assignment2.attachment_errors import Profile
from assignment2.notebook.review import ReviewFlag
from assignment2.running.outcomes import Outcome


class NotebookResult(BaseModel):
    """The outcomes, notes and figures from running one notebook."""

    #: A digest of everything that these outcomes depend on, so that a regrade can keep them.
    digest: str
    tests: dict[str, Outcome] = {}
    notes: list[str] = []
    review: list[ReviewFlag] = []
    dev_uas: float | None = None
    test_uas: float | None = None
    #: True if the student's code left files, which a later notebook may read.
    left_files: bool = False
    #: The profile of errors in the trees that the student's parser gave for dev.
    profile: Profile | None = None
    #: The last line printed by each test that trains, other than the gate and the challenge.
    printed: dict[str, str] = {}
    #: The challenge's UAS on the test set.
    challenge_uas: float | None = None


class Result(BaseModel):
    """The result of grading one submission automatically."""

    #: Why there is no score. Empty if there is one.
    failure: str = ""
    notebooks: dict[str, NotebookResult] = {}
    notes: list[str] = []
    review: list[ReviewFlag] = []
    sandboxed: bool = False
    #: The kind of sandbox, such as "bubblewrap". Older grades do not say.
    sandbox: str = ""
    #: The version of this package that did the grading.
    version: str = ""
    #: The typed name that drew the personal cases which the student answered.
    name: str = ""

    @property
    def tests(self) -> dict[str, Outcome]:
        return {name: test for n in self.notebooks.values() for name, test in n.tests.items()}

    @property
    def all_review(self) -> list[ReviewFlag]:
        return self.review + [each for n in self.notebooks.values() for each in n.review]

    @property
    def challenge_uas(self) -> float | None:
        scores = (found.challenge_uas for found in self.notebooks.values())
        return next((uas for uas in scores if uas is not None), None)

    @property
    def uas(self) -> tuple[float | None, float | None]:
        """The gate's UAS on dev and on test, or None for a score that is missing."""
        scored = [(n.dev_uas, n.test_uas) for n in self.notebooks.values() if n.dev_uas is not None]
        return scored[0] if scored else (None, None)
