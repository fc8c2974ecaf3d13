"""How many threads torch uses for the provided code."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def torch_threads(count: int = 1) -> Iterator[None]:
    """Limit torch to `count` threads, inside a `with` block or a decorated function.

    Torch's default is a thread for each core, and they wait for one another after every operation.
    Our operations are small, so more threads gain little. If anything else wants a core, they all
    wait for the thread that lost it, and a run can take many times as long.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
