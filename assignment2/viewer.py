"""Stepping through a parse, move by move, in HTML that needs neither a kernel nor a network."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any

from assignment2.diagrams import RED, Html, draw_tree
from assignment2.transitions import LEFT, MOVES, RIGHT, SHIFT, Configuration
from assignment2.treebank import Sentence
from assignment2.trees import lift

if TYPE_CHECKING:
    from assignment2.parsing import Parser

_SHOW = (
    "this.closest('.parse-viewer').querySelectorAll('.parse-step')"
    ".forEach((step, i) => step.style.display = i == this.value ? 'block' : 'none')"
)
_STEP = (
    "const slider = this.parentNode.querySelector('input'); "
    "slider.value = {}; slider.dispatchEvent(new Event('input'))"
)


@dataclass(frozen=True)
class Step:
    """A configuration, the network's view of it, and the oracle's move while there is one."""

    config: Configuration
    probabilities: Sequence[float] = ()
    oracle: str = ""


def _move(before: Configuration, after: Configuration) -> str:
    if len(after.arcs) == len(before.arcs):
        return SHIFT
    head, dependent, _ = after.arcs[-1]
    return LEFT if dependent < head else RIGHT


def first_departure(steps: Sequence[Step]) -> int | None:
    """The index of the first step at which the move made is not the oracle's."""
    pairs = enumerate(zip(steps, steps[1:], strict=False))
    wrong = (i for i, (a, b) in pairs if a.oracle and a.oracle != _move(a.config, b.config))
    return next(wrong, None)


def _frame(sentence: Sentence, steps: Sequence[Step], i: int, departure: int | None) -> str:
    step, words = steps[i], ["ROOT", *sentence.words]
    box = '<span style="border:1px solid #999;border-radius:3px;padding:1px 5px">{}</span>'
    rows = {
        name: " ".join(box.format(escape(words[word])) for word in held) or "empty"
        for name, held in (("stack", step.config.stack), ("buffer", step.config.buffer))
    }
    if len(step.probabilities) and len(step.config.stack) < 3:
        rows["network"] = "has no say: only one move is legal"
    elif len(step.probabilities):
        rows["network"] = " &emsp; ".join(
            f'{move} <meter value="{p:.3f}"></meter> {p:.0%}'
            for move, p in zip(MOVES, step.probabilities, strict=True)
        )
    if i + 1 < len(steps):
        move = f"<b>{_move(step.config, steps[i + 1].config).upper()}</b>"
        if i == departure:
            said = f"first move off the oracle's path: it says {step.oracle.upper()}"
            move += f' <span style="background:{RED};color:white;padding:1px 6px">{said}</span>'
        rows[f"move {i + 1} of {len(steps) - 1}"] = move
    else:
        rows["end"] = "the parse is finished" if step.config.finished else "no more moves"
    lines = "".join(
        f'<div style="line-height:1.9"><span style="display:inline-block;width:8em">{name}</span>'
        f"{value}</div>"
        for name, value in rows.items()
    )
    so_far = replace(sentence, heads=step.config.heads, labels=step.config.labels[1:-1])
    shown = "none" if i else "block"
    return f'<div class="parse-step" style="display:{shown}">{lines}{draw_tree(so_far)}</div>'


def _viewer(sentence: Sentence, steps: Sequence[Step]) -> Html:
    departure = first_departure(steps)

    def button(text: str, value: str) -> str:
        return f'<button onclick="{_STEP.format(value)}">{text}</button>'

    controls = [
        button("back", "+slider.value - 1"),
        f'<input type="range" aria-label="move" min="0" max="{len(steps) - 1}" value="0" '
        f'style="vertical-align:middle" oninput="{_SHOW}">',
        button("next", "+slider.value + 1"),
    ]
    if departure is not None:
        controls.append(button(f"first move off the oracle ({departure + 1})", str(departure)))
    elif steps[0].oracle:
        controls.append("Every move is the oracle's.")
    frames = "".join(_frame(sentence, steps, i, departure) for i in range(len(steps)))
    return Html(
        '<div class="parse-viewer mathjax_ignore tex2jax_ignore">'
        f"<div>{' '.join(controls)}</div>{frames}</div>"
    )


def step_through(parser: "Parser", sentence: Sentence) -> Html:
    """Show how a trained parser parses a sentence, against the oracle if it has a gold tree."""
    steps: list[Step] = []
    live: list[Configuration] = []

    def observe(batch: list[Configuration], ids: Any, scores: Any) -> None:
        live[:] = batch
        steps.append(Step(deepcopy(batch[0]), scores[0].tolist()))

    parser.parse([sentence], observe)
    steps.append(Step(live[0]))
    if sentence.heads:
        heads = lift(sentence.heads)
        for i, step in enumerate(steps[:-1]):
            move, _ = parser.code.oracle(step.config, heads, sentence.labels)
            steps[i] = replace(step, oracle=move)
            if move != _move(step.config, steps[i + 1].config):
                break  # a static oracle knows nothing about configurations off its path
    return _viewer(sentence, steps)


def replay(
    sentence: Sentence, moves: Sequence[str | tuple[str, str]], apply_move: Callable[..., Any]
) -> Html:
    """Show a list of moves, or of (move, label) pairs, as `apply_move` makes them."""
    steps = [Step(Configuration(len(sentence)))]
    for move in moves:
        config = deepcopy(steps[-1].config)
        apply_move(config, *((move, "") if isinstance(move, str) else move))
        steps.append(Step(config))
    return _viewer(sentence, steps)
