"""What a run of one submission finds."""

from pydantic import BaseModel

from assignment2.attachment_errors import Profile
from assignment2.notebook.review import ReviewFlag
from assignment2.running.outcomes import Outcome


class NotebookResult(BaseModel):
    #: Of everything that these outcomes depend on, so that a regrade can keep them.
    digest: str
    tests: dict[str, Outcome] = {}
    notes: list[str] = []
    review: list[ReviewFlag] = []
    dev_uas: float | None = None
    test_uas: float | None = None
    #: The student's code left files, which a later notebook may read.
    left_files: bool = False
    #: Of their parser's trees for dev.
    profile: Profile | None = None
    #: The last line that each other test which trains has printed.
    printed: dict[str, str] = {}
    #: On the test set.
    challenge_uas: float | None = None


class Result(BaseModel):
    #: Why there is no score. Empty if there is one.
    failure: str = ""
    notebooks: dict[str, NotebookResult] = {}
    notes: list[str] = []
    review: list[ReviewFlag] = []
    sandboxed: bool = False
    #: The kind of sandbox, such as "bubblewrap". Older grades do not say.
    sandbox: str = ""
    #: Of the package that found it.
    version: str = ""
    #: The one that drew the cases which they answered.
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
        """On dev, and on test."""
        scored = [(n.dev_uas, n.test_uas) for n in self.notebooks.values() if n.dev_uas is not None]
        return scored[0] if scored else (None, None)
