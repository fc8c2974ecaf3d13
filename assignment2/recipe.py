"""The parser's settings, and the ladder of changes that leads from the textbook's to ours."""

from dataclasses import dataclass, replace
from typing import Any

# s1 is the top of the stack and b1 the front of the buffer. l1 is a word's leftmost child and
# l2 the next one in; r1 and r2 likewise from the right; ll is the leftmost child's leftmost child.
CORE = ("s1", "s2", "s3", "b1", "b2", "b3", "s1.l1", "s1.r1", "s2.l1", "s2.r1")
_FAMILY = ("s1.l2", "s1.r2", "s1.ll", "s1.rr", "s2.l2", "s2.r2", "s2.ll", "s2.rr")
SLOTS = (*CORE, *_FAMILY, "s3.l1", "s3.r1", "s4", "b4", "b5", "before s1", "after s2")
CHILDREN = SLOTS[6:20]


@dataclass(frozen=True)
class Recipe:
    """The defaults are the assigned recipe."""

    word_slots: tuple[str, ...] = CORE
    tag_slots: tuple[str, ...] = SLOTS
    #: Predict labels, and read the labels of the children so far.
    labelled: bool = True
    #: Read the distance from s2 to s1, the sizes of stack and buffer, and numbers of children.
    counts: bool = True
    #: Join XPOS and FEATS to UPOS.
    rich_tags: bool = True
    word_size: int = 32
    tag_size: int = 12
    hidden: int = 192
    dropout: float = 0.1
    #: A word seen c times is read as unknown with chance word_dropout / (word_dropout + c).
    word_dropout: float = 10.0
    smoothing: float = 0.05
    lr: float = 6e-3
    embedding_lr_factor: float = 3.0
    weight_decay: float = 0.2
    #: Warm the learning rate up and then let it fall to zero.
    schedule: bool = True
    #: After the first epoch, mostly leave out the examples that the network already gets right.
    skip_easy: bool = True
    batch_size: int = 384
    epochs: int = 4
    seed: int = 0


_OURS = Recipe()
TEXTBOOK = Recipe(
    word_slots=SLOTS[:18],
    tag_slots=SLOTS[:18],
    labelled=False,
    counts=False,
    rich_tags=False,
    word_size=50,
    tag_size=50,
    hidden=200,
    dropout=0.5,
    word_dropout=0.0,
    smoothing=0.0,
    lr=1e-3,
    embedding_lr_factor=1.0,
    weight_decay=0.0,
    schedule=False,
    skip_easy=False,
    batch_size=1024,
    epochs=10,
)
#: Each rung, and the settings that it takes from our recipe.
RUNGS = {
    "a smaller network": ("word_slots", "word_size", "tag_size", "hidden", "dropout"),
    "a learning-rate schedule": ("schedule", "lr", "embedding_lr_factor", "batch_size", "epochs"),
    "word dropout": ("word_dropout",),
    "weight decay": ("weight_decay",),
    "labelled arcs": ("labelled",),
    "XPOS and FEATS": ("rich_tags",),
    "seven more tags": ("tag_slots",),
    "counts and distance": ("counts",),
    "label smoothing": ("smoothing",),
    "skipping easy examples": ("skip_easy",),
}


def _settings(recipe: Recipe, rung: str) -> dict[str, Any]:
    return {name: getattr(recipe, name) for name in RUNGS[rung]}


def ladder() -> dict[str, Recipe]:
    """The textbook recipe, then each change on top of all those before it."""
    recipe, recipes = TEXTBOOK, {"the textbook recipe": TEXTBOOK}
    for rung in RUNGS:
        recipes[rung] = recipe = replace(recipe, **_settings(_OURS, rung))
    return recipes


def without(rung: str, recipe: Recipe = _OURS) -> Recipe:
    """`recipe` with one rung of the ladder undone."""
    if rung not in RUNGS:
        raise ValueError(f"{rung!r} is not a rung. Choose one of {list(RUNGS)}.")
    return replace(recipe, **_settings(TEXTBOOK, rung))
