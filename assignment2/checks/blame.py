"""Finding the answer that is at fault, when a run that uses several answers fails."""

import io
import pkgutil
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

from assignment2.checks.core import CheckFailed, Function, Kind, Mistake
from assignment2.exceptions import Explained

#: Each module of checks, its notebook, and the checks in it.
_CHECKS = {
    "word2vec": (1, "negative_sampling skip_gram"),
    "optimising": (2, "dropout"),
    "transitions": (3, "legal_moves apply_move oracle parse_batches"),
    "parser": (4, "core_positions network make_optimizer train_step predict"),
    "words": ("5b", "pool_pieces head_scores head_loss"),
    "metrics": (6, "tree_distances tree_depths spanning_tree uuas"),
    "probes": (6, "distance_probe depth_probe distance_loss depth_loss"),
    "beams": (7, "beam_search"),
}


class PartFails(Explained, Mistake, ValueError):
    """A run failed, and so does the check of an answer that it uses."""

    def __str__(self) -> str:
        return "\n".join([f"✗ {self.headline}", *self.details, f"  {self.hint}"])


def find_failing_answers(situation: str, **answers: Function) -> PartFails | None:
    """Run each answer's check quietly, and return an error that names those that fail, or None.

    `situation` begins the message. If an answer is not started, the error has that kind.
    """
    failures: dict[str, CheckFailed] = {}
    for module, (notebook, names) in _CHECKS.items():
        for name in (name for name in names.split() if name in answers):
            try:
                with redirect_stdout(io.StringIO()):
                    pkgutil.resolve_name(f"{__package__}.{module}:{name}")(answers[name])
            except CheckFailed as failure:
                failures[f"{failure.exercise} (notebook {notebook})"] = failure
    if not failures:
        return None
    verdicts = [verdict for failure in failures.values() for verdict in failure.verdicts]
    kind = Kind.NOT_STARTED if any(v.kind == Kind.NOT_STARTED for v in verdicts) else "part-fails"
    headline = f"{situation}, and the check of {' and of '.join(failures)} fails."
    hint = (
        "Mend that first. If it is in another notebook, save that, and rerun this one from the top."
    )
    return PartFails(kind, headline, hint, *map(str, failures.values()))


@contextmanager
def checking_answers_on_error(**answers: Function) -> Iterator[None]:
    """On an error in the `with` block, check `answers` and raise PartFails if any fails.

    An error in one answer often shows in another, so the traceback alone would mislead.
    """
    try:
        yield
    except (Explained, NotImplementedError, OSError, MemoryError):
        raise
    except Exception as error:
        found = find_failing_answers(f"the run stopped with {type(error).__name__}", **answers)
        if not found or found.kind == Kind.NOT_STARTED:
            raise
        raise found from error
