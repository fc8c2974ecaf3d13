"""A marking scheme. Its lines of the form `- 0.5: wording` are the items that a TA ticks."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

_ITEM = re.compile(
    r"^[-*+] +\**([-+]?\d*[.,]?\d+)(?: *(?:points?|pts?|marks?))?\** *:\** *"
    r"(.*(?:\n[ \t]+\S.*)*)\n?",
    re.M,
)


@dataclass(frozen=True)
class Item:
    text: str
    #: A deduction's is negative.
    worth: float

    @property
    def line(self) -> str:
        return f"- {self.worth:g}: {self.text}"


@dataclass(frozen=True)
class Tick(Item):
    """An item as a marker saw it, and what they decided."""

    is_ticked: bool = False

    @property
    def is_missed(self) -> bool:
        return self.is_ticked == (self.worth < 0)


def _full_marks(items: Iterable[Item]) -> float:
    return round(sum(item.worth for item in items if item.worth > 0), 6)


@dataclass(frozen=True)
class Scheme:
    items: tuple[Item, ...] = ()
    #: Its other lines.
    guidance: str = ""
    #: The question's points in the master. course.toml may give it another weight.
    out_of: float = 0

    @classmethod
    def read(cls, text: str, out_of: float) -> "Scheme":
        found = _ITEM.findall(text)
        items = [Item(" ".join(words.split()), float(n.replace(",", "."))) for n, words in found]
        guidance = _ITEM.sub("", text).strip()
        return cls(tuple(items or [Item("is right.", out_of)]), guidance, out_of)

    @property
    def text(self) -> str:
        return "\n".join([self.guidance, "", *(item.line for item in self.items)]).strip()

    @property
    def full_marks(self) -> float:
        return _full_marks(self.items)

    def scale(self, points: float) -> float:
        """What an item's worth is multiplied by, in a question that has these points."""
        return points / self.out_of if self.out_of else 0

    def earned(self, ticks: Iterable[Tick], points: float) -> float:
        total = sum(tick.worth for tick in ticks if tick.is_ticked) * self.scale(points)
        return round(min(max(total, 0), points), 2)

    def ticked(self, numbers: Iterable[int]) -> list[Tick]:
        chosen = set(numbers)
        return [Tick(item.text, item.worth, i in chosen) for i, item in enumerate(self.items)]

    def _places(self, old: Sequence[Item], guesses: bool) -> dict[int, int]:
        """Where each old item is now: by its wording, else by a close one, else by its place."""
        free, places = dict(enumerate(item.text for item in self.items)), dict[int, int]()

        def same(i: int) -> int | None:
            return next((place for place, text in free.items() if text == old[i].text), None)

        def close(i: int) -> int | None:
            best = get_close_matches(old[i].text, free.values(), 1, 0.8)
            return next((place for place, text in free.items() if text in best), None)

        def in_place(i: int) -> int | None:
            return i if i in free and len(old) == len(self.items) else None

        for find in (same, close, in_place) if guesses else (same,):
            for i in (i for i in range(len(old)) if i not in places):
                if (place := find(i)) is not None:
                    places[i] = place
                    del free[place]
        return places

    def follow(self, old: Sequence[Tick], guesses: bool = True) -> tuple[list[Tick], bool]:
        """Ticks made on an earlier scheme, as they are now, and whether they still decide a mark.

        They do not if a ticked item has gone, or if full marks need an item that nobody judged.
        """
        places = self._places(old, guesses)
        ticked = [places.get(i, -1) for i, tick in enumerate(old) if tick.is_ticked]
        judged = _full_marks(self.items[place] for place in places.values())
        return self.ticked(ticked), -1 not in ticked and judged >= min(self.full_marks, self.out_of)
