"""The parser's settings, and the ladder of changes that leads from the textbook's to ours."""

from dataclasses import dataclass, replace
from typing import Any

# s1 is the top of the stack and b1 the front of the buffer. l1 is a word's leftmost child and
# l2 the next one in; r1 and r2 likewise from the right; ll is the leftmost child's leftmost child.
CORE = ("s1", "s2", "s3", "b1", "b2", "b3", "s1.l1", "s1.r1", "s2.l1", "s2.r1")
_FAMILY = ("s1.l2", "s1.r2", "s1.ll", "s1.rr", "s2.l2", "s2.r2", "s2.ll", "s2.rr")
SLOTS = (*CORE, *_FAMILY, "s3.l1", "s3.r1", "s4", "b4", "b5", "before s1", "after s2")
CHILDREN = SLOTS[6:20]
#: More slots. `before b1` is the word last shifted, and `next verb` the buffer's first verb.
LANDMARKS = ("before b1", "next verb")
#: Counts: the distance from s2 to s1, the lengths of the stack and the buffer, and the numbers of
#: children on each side.
SIZES = ("distance", "stack", "buffer", "s1.left", "s1.right", "s2.left", "s2.right")
#: More counts: how far off the next verb is, and the punctuation marks from s2 to s1.
GAPS = ("to next verb", "punctuation")


@dataclass(frozen=True)
class Recipe:
    """The features, sizes and training settings of a parser.

    The defaults are the assigned recipe.
    """

    #: The positions whose words, and whose tags, are read: any of SLOTS and LANDMARKS.
    word_slots: tuple[str, ...] = ("s1", "s2", "b1", "b2", "b3", "s1.l1", "s2.l1")
    tag_slots: tuple[str, ...] = (*CORE, "s4", "s1.l2", "after s2", *LANDMARKS)
    #: Predict labels, and read the labels of the children so far.
    labelled: bool = True
    #: Read `count_slots`.
    counts: bool = True
    #: Join XPOS and FEATS to UPOS.
    rich_tags: bool = True
    word_size: int = 16
    tag_size: int = 16
    hidden: int = 160
    dropout: float = 0.1
    #: A word seen c times is read as unknown with chance word_dropout / (word_dropout + c).
    word_dropout: float = 10.0
    smoothing: float = 0.07
    lr: float = 1e-2
    embedding_lr_factor: float = 4.0
    weight_decay: float = 0.2
    #: Warm the learning rate up and then let it fall to zero.
    schedule: bool = True
    #: Mostly leave out the examples that the network gets right, or whose tags give them away.
    skip_easy: bool = True
    batch_size: int = 384
    epochs: int = 4
    seed: int = 0
    #: The positions whose labels are read: any of CHILDREN.
    label_slots: tuple[str, ...] = (*CORE[6:], "s1.l2", "s2.l2")
    #: The counts that are read: any of SIZES and GAPS.
    count_slots: tuple[str, ...] = ("distance", *GAPS)
    count_size: int = 8
    #: Adam's β₂. It is lower than usual, because a short run needs a short memory.
    beta2: float = 0.95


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
    beta2=0.999,
)
#: The rungs of the ladder: each change to the textbook recipe, and the settings that it alters.
RUNGS = {
    "a smaller network": ("word_slots", "word_size", "tag_size", "hidden", "dropout"),
    "a learning-rate schedule": (
        "schedule",
        "lr",
        "embedding_lr_factor",
        "batch_size",
        "epochs",
        "beta2",
    ),
    "word dropout": ("word_dropout",),
    "weight decay": ("weight_decay",),
    "labelled arcs": ("labelled",),
    "XPOS and FEATS": ("rich_tags",),
    "better-placed tags": ("tag_slots",),
    "counts and distance": ("counts",),
    "label smoothing": ("smoothing",),
    "skipping easy examples": ("skip_easy",),
}
#: The steps of notebook 4's chart. A change that gains nothing alone goes with one that does.
STEPS = {
    "a schedule, and a smaller network": ("a smaller network", "a learning-rate schedule"),
    "word dropout": ("word dropout",),
    "weight decay": ("weight decay",),
    "finer tags, and labels": ("labelled arcs", "XPOS and FEATS"),
    "the rest of the recipe": tuple(RUNGS)[6:],
}


def _settings(recipe: Recipe, rung: str) -> dict[str, Any]:
    return {name: getattr(recipe, name) for name in RUNGS[rung]}


def ladder() -> dict[str, Recipe]:
    """Return the textbook recipe, and then the recipe after each of `STEPS` is added in turn."""
    recipe, recipes = TEXTBOOK, {"the textbook recipe": TEXTBOOK}
    for step, rungs in STEPS.items():
        for rung in rungs:
            recipes[step] = recipe = replace(recipe, **_settings(_OURS, rung))
    return recipes


def without(rung: str, recipe: Recipe = _OURS) -> Recipe:
    """Return `recipe` with one change in `RUNGS` put back to the textbook's settings."""
    if rung == "seven more tags":  # its name in 1.0's notebooks
        rung = "better-placed tags"
    if rung not in RUNGS:
        raise ValueError(f"{rung!r} is not a rung. Choose one of {list(RUNGS)}.")
    return replace(recipe, **_settings(TEXTBOOK, rung))
