"""Progress bars, which appear only once a task has taken more than a second."""

import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def bar_interval(stream: IO[str]) -> float:
    """Return the seconds between redrawings of a bar.

    In a file each redrawing adds a line, so there the interval is long.
    """
    is_watched = stream.isatty() or type(stream).__module__.startswith(("ipykernel", "google"))
    return 0.1 if is_watched else 120


def progress_bar(what: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """Return a tqdm bar labelled `what`.

    Use it in a `with`, or an interrupt leaves it behind to garble the next bar.
    """
    layout = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}{postfix}"
    return tqdm(
        items,
        what,
        file=sys.stdout,
        bar_format=layout,
        position=0,
        mininterval=bar_interval(sys.stdout),
        **{"delay": 1, "leave": False} | options,
    )


def progress(items: Iterable[T], what: str) -> Iterator[T]:
    """Yield the items, while showing a progress bar labelled `what`."""
    with progress_bar(what, items) as bar:
        yield from bar
