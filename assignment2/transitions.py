"""The state of an arc-standard parser. The moves themselves are the student's to write."""

from collections import deque
from collections.abc import Iterable
from copy import copy

SHIFT, LEFT, RIGHT = MOVES = ("shift", "left", "right")
ROOT = 0
#: Stands for a word that is not there, such as the third word of a two-word stack.
NONE = -1


class Buffer(deque[int]):
    """A deque that equals a list of the same words, so that `config.buffer == []` works."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | deque) and list(self) == list(other)

    def __ne__(self, other: object) -> bool:
        return not self == other


class Configuration:
    """A parse in progress. Words are their numbers, counting from 1, and ROOT is 0.

    stack      a list; its top is stack[-1]
    buffer     a deque; its front is buffer[0]
    arcs       (head, dependent, label) for each arc so far
    left[w]    w's dependents to its left so far, nearest first
    right[w]   w's dependents to its right so far, nearest first
    labels[w]  the label of the arc into w, or "" while there is none
    """

    __slots__ = ("stack", "buffer", "arcs", "left", "right", "labels", "sentence")

    def __init__(self, length: int, sentence: int = 0) -> None:
        """Start a parse of `length` words. `sentence` says which of several sentences it is."""
        self.stack = [ROOT]
        self.buffer = Buffer(range(1, length + 1))
        self.arcs: list[tuple[int, int, str]] = []
        # One entry more than ROOT and the words need, so that NONE finds an empty one.
        self.left: list[tuple[int, ...]] = [()] * (length + 2)
        self.right: list[tuple[int, ...]] = [()] * (length + 2)
        self.labels = [""] * (length + 2)
        self.sentence = sentence

    def attach(self, head: int, dependent: int, label: str = "") -> None:
        """Record an arc. The stack and the buffer stay as they are."""
        self.arcs.append((head, dependent, label))
        self.labels[dependent] = label
        (self.left if dependent < head else self.right)[head] += (dependent,)

    @property
    def finished(self) -> bool:
        return not self.buffer and len(self.stack) == 1

    @property
    def heads(self) -> list[int]:
        """The head of each word, as in CoNLL-U, with NONE for a word that has none yet."""
        heads = [NONE] * (len(self.labels) - 2)
        for head, dependent, _ in self.arcs:
            heads[dependent - 1] = head
        return heads

    def __deepcopy__(self, memo: object) -> "Configuration":
        twin = copy(self)
        for name in Configuration.__slots__:
            setattr(twin, name, copy(getattr(self, name)))
        return twin

    def __repr__(self) -> str:
        arcs = [arc if arc[2] else arc[:2] for arc in self.arcs]
        return f"stack {self.stack}, buffer {list(self.buffer)}, arcs {arcs}"


def configuration(
    length: int, stack: Iterable[int], arcs: Iterable[tuple[int, int, str]] = ()
) -> Configuration:
    """Build the configuration with this stack and these arcs. The later words are its buffer."""
    config = Configuration(length)
    config.stack = list(stack)
    for arc in arcs:
        config.attach(*arc)
    config.buffer = Buffer(range(len(config.stack) + len(config.arcs), length + 1))
    return config
