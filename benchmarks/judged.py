"""Count the autograded points for which the judge must trust the student's kernel."""

from collections import Counter
from unittest.mock import patch

from assignment2.checks import harness
from assignment2.checks.core import Property
from grader.authoring.audit import Attempt, model_answers
from grader.authoring.mistakes import try_here
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import (
    apply_settings,
    exercises,
    read_source_notebooks,
    staff_folders,
)

#: The properties that the judge cannot confirm from what an answer returns.
_CLAIMS = {"settings unchanged", "no side effects", "linear work", "no loop over rows"}
_CLAIMS |= {"gradients", "training mode", "one forward pass", "evaluation mode, no gradients"}
_CLAIMS |= {"a long sentence", "no loop over words"}


def main() -> None:
    source_notebooks = apply_settings(
        read_source_notebooks(staff_folders()), CourseSettings(bonus=False)
    )
    points = {e.name: e.points for e in exercises(source_notebooks) if not e.written}
    claimed = Counter[str]()

    def weigh(exercise: str, *properties: Property, **_: object) -> None:
        each = points[exercise] / sum(p.weight for p in properties)
        claimed.update({p.name: each * p.weight for p in properties if p.name in _CLAIMS})  # type: ignore[misc]

    with patch.object(harness, "run", weigh):
        attempts = [
            Attempt(name, "model", code) for name, code in model_answers(source_notebooks).items()
        ]
        list(try_here(source_notebooks, attempts, is_public=True))
    for name, its_points in claimed.most_common():
        print(f"{its_points:5.2f}  {name}")
    print(f"{claimed.total():5.2f}  of {sum(points.values()):g} points in all")


if __name__ == "__main__":
    main()
