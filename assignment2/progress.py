"""A sign of life, for whatever turns out to take more than a moment."""

import sys
from collections.abc import Iterable, Iterator
from typing import IO, Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def bar_interval(stream: IO[str]) -> float:
    """Seconds between drawings of a bar. In a file each is one more line, so they are few."""
    is_watched = stream.isatty() or type(stream).__module__.startswith(("ipykernel", "google"))
    return 0.1 if is_watched else 120


def progress_bar(what: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """Use it in a `with`, or an interrupt leaves it behind to garble the next one."""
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
    with progress_bar(what, items) as bar:
        yield from bar
