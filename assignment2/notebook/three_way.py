"""The three-way merge of cells by id, which `assignment2 update` and `grader upgrade` both use.

Two notebooks have grown from one base: mine, and the new one. For each cell, the side that changed
it wins. If both sides changed it, that is a conflict, and the caller decides what to do.
"""

from collections.abc import Mapping, Sequence
from enum import Enum, auto


class Winner(Enum):
    MINE = auto()
    NEW = auto()
    CONFLICT = auto()


def winner(base: object, mine: object, new: object) -> Winner:
    """Return the side whose version of one thing goes into the merge."""
    if new in (base, mine):
        return Winner.MINE
    return Winner.NEW if mine == base else Winner.CONFLICT


def is_reordered(base: Sequence[str], other: Sequence[str]) -> bool:
    """True if the ids that both lists have are in a different order."""
    return [id for id in base if id in other] != [id for id in other if id in base]


def merged_order(mine: Sequence[str], new: Sequence[str], takes_new_order: bool) -> list[str]:
    """Return every id of both notebooks, in the merged order.

    A cell that only `mine` has stays under the cell above it.
    """
    order = list(mine)
    if takes_new_order:
        place, places = -1, {}
        for id in mine:
            place = places[id] = new.index(id) if id in new else place
        order.sort(key=places.__getitem__)
    at = len(order)
    for id in reversed(new):
        if id not in order:
            order.insert(at, id)
        at = order.index(id)
    return order


def merge_cells(
    base: Mapping[str, object],
    mine: Mapping[str, object],
    new: Mapping[str, object],
    takes_new_order: bool,
) -> dict[str, Winner]:
    """Return the winner of each cell, in the merged order. Adding or deleting one is a change."""
    order = merged_order([*mine], [*new], takes_new_order)
    return {id: winner(base.get(id), mine.get(id), new.get(id)) for id in order}
