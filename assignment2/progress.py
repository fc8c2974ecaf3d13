"""A sign of life, for whatever turns out to take more than a moment."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress_bar(what: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """Use it in a `with`, or an interrupt leaves it behind to garble the next one."""
    layout = "{desc} {percentage:3.0f}% |{bar:30}| {elapsed}{postfix}"
    return tqdm(
        items,
        what,
        file=sys.stdout,
        bar_format=layout,
        position=0,
        **{"delay": 1, "leave": False} | options,
    )


def progress(items: Iterable[T], what: str) -> Iterator[T]:
    with progress_bar(what, items) as bar:
        yield from bar
