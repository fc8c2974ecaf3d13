"""A written question's rubric, as it stands between the MARK SCHEME lines of a source notebook.

    - 0.5 [sign]: writes the update with its minus sign.
      - For students: The update rule was missing, or had a mistake in it.

That is one item: its points, its id, its wording, and what a student who loses it reads. A mark
refers to items by id. An item that is written without one gets an id made from its wording. Every
other line is guidance for the marker.
"""

import re
from collections.abc import Container
from dataclasses import dataclass

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest

_ITEM = re.compile(
    r"^[-*+] +\**([-+]?\d*[.,]?\d+)(?: *(?:points?|pts?|marks?))?\**(?: *\[(\w+)\])?\** *:\** *"
    r"(.*(?:\n[ \t]+\S.*)*)\n?",
    re.M,
)
_FOR_STUDENTS = re.compile(r"(?:[-*+] )?\**for students\**:\** ?", re.I)


def id_for(wording: str, taken: Container[str] = ()) -> str:
    """Return the id of an item that was written without one."""
    made = digest(wording)[:4]
    return id_for(f"{wording}'", taken) if made in taken else made


@dataclass(frozen=True)
class RubricItem:
    id: str
    text: str
    #: Negative for a deduction.
    points: float
    #: What a student who loses the item reads: what was missing or wrong, but not the answer.
    for_students: str = ""

    @property
    def lines(self) -> str:
        """The item as it is written in a source notebook."""
        feedback = f"\n  - For students: {self.for_students}" if self.for_students else ""
        return f"- {self.points:g} [{self.id}]: {self.text}{feedback}"

    def is_lost(self, selected: Container[str]) -> bool:
        """True if the item costs points: a selected deduction, or another item left unselected."""
        return (self.id in selected) == (self.points < 0)


@dataclass(frozen=True)
class Rubric:
    items: tuple[RubricItem, ...] = ()
    guidance: str = ""
    #: The question's points in the source notebook. course.toml may give it another weight.
    out_of: float = 0

    @classmethod
    def read(cls, text: str, out_of: float) -> "Rubric":
        """Parse a rubric. One that lists no items gets a single item, worth all the points."""
        items: dict[str, RubricItem] = {}
        for points, given_id, rest in _ITEM.findall(text) or [(str(out_of), "", "is right.")]:
            wording, *feedback = map(str.strip, _FOR_STUDENTS.split(" ".join(rest.split()), 1))
            if given_id in items:
                raise BadInput(f"two items of its rubric have the id [{given_id}]")
            id = given_id or id_for(wording, items)
            items[id] = RubricItem(id, wording, float(points.replace(",", ".")), *feedback)
        return cls(tuple(items.values()), _ITEM.sub("", text).strip(), out_of)

    @property
    def text(self) -> str:
        """The rubric as it is written in a source notebook."""
        return "\n".join([self.guidance, "", *(item.lines for item in self.items)]).strip()

    def full_marks(self, among: Container[str] | None = None) -> float:
        """Return the most that all the items can earn, or those with these ids."""
        items = (item for item in self.items if among is None or item.id in among)
        return round(sum(max(item.points, 0) for item in items), 6)

    def scale(self, points: float) -> float:
        """Return what each item's points are multiplied by, if the question has these points."""
        return points / self.out_of if self.out_of else 0

    def earned(self, selected: Container[str], points: float) -> float:
        """Return what the selected items earn on a question worth `points`, from 0 up to that."""
        total = sum(item.points for item in self.items if item.id in selected) * self.scale(points)
        return round(min(max(total, 0), points), 2)
