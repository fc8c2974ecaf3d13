"""Stepping through a parse, move by move, in HTML that needs neither a kernel nor a network."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any

from assignment2.checks.blame import find_failing_answers
from assignment2.checks.recorded import legal_moves_at
from assignment2.diagrams import RED, Html, draw_tree
from assignment2.transitions import LEFT, MOVES, RIGHT, ROOT, SHIFT, Configuration
from assignment2.treebank import Sentence
from assignment2.trees import lift
from assignment2.writing import direction_of

if TYPE_CHECKING:
    from assignment2.parsing import Parser

_SHOW = (
    "this.closest('.parse-viewer').querySelectorAll('.parse-step')"
    ".forEach((step, i) => step.style.display = i == this.value ? 'block' : 'none')"
)
_ILLEGAL = {
    SHIFT: "there is no word left to shift",
    LEFT: "it needs two words on the stack, and ROOT is never a dependent",
    RIGHT: "it needs a word on the stack, and ROOT takes its one dependent in the very last move",
}
_STEP = (
    "const slider = this.parentNode.querySelector('input'); "
    "slider.value = {}; slider.dispatchEvent(new Event('input'))"
)


@dataclass(frozen=True)
class Step:
    """One frame of the viewer: a configuration, and what is known about the next move.

    That is the network's probabilities, and the oracle's move until the parse leaves the oracle's
    path.
    """

    config: Configuration
    probabilities: Sequence[float] = ()
    oracle: str = ""
    #: When a list of moves is replayed: the next move, and what is wrong with it.
    move: str = ""
    fault: str = ""


def _move(before: Configuration, after: Configuration) -> str:
    """Return the move that led from `before` to `after`."""
    if len(after.arcs) == len(before.arcs):
        return SHIFT
    head, dependent, _ = after.arcs[-1]
    return LEFT if dependent < head else RIGHT


def first_departure(steps: Sequence[Step]) -> int | None:
    """Return the index of the first step whose move is not the oracle's, or None."""
    pairs = enumerate(zip(steps, steps[1:], strict=False))
    wrong = (i for i, (a, b) in pairs if a.oracle and a.oracle != _move(a.config, b.config))
    return next(wrong, None)


def _in_red(text: str) -> str:
    style = f"background:{RED};color:white;padding:1px 6px"
    return text and f'<span style="{style}">{escape(text, False)}</span>'


def _ending(sentence: Sentence, steps: Sequence[Step]) -> str:
    """Return the HTML that says, in the last frame, whether the gold tree was reached."""
    config, faults = steps[-1].config, [i for i, step in enumerate(steps, 1) if step.fault]
    if wrong := sum(a != b for a, b in zip(sentence.heads, config.heads, strict=False)):
        return _in_red(f"this is not the gold tree, for {wrong} of its {len(sentence)} words")
    if faults:
        return _in_red(f"this is the gold tree, but move {faults[0]} is not the one asked for")
    return "the parse is finished" + (", and this is the gold tree" if sentence.heads else "")


def _frame(
    sentence: Sentence, steps: Sequence[Step], i: int, departure: int | None, count: int
) -> str:
    """Return the HTML of step `i`, in a parse of `count` moves."""
    step, words = steps[i], ["ROOT", *sentence.words]
    box = '<bdi style="border:1px solid #999;border-radius:3px;padding:1px 5px">{}</bdi>'
    row = f'<bdi dir="{direction_of(sentence.words)}">{{}}</bdi>'
    rows = {
        name: row.format(" ".join(box.format(escape(words[word])) for word in held) or "empty")
        for name, held in (("stack", step.config.stack), ("buffer", step.config.buffer))
    }
    if len(step.probabilities) and len(step.config.stack) < 3:
        rows["network"] = "has no say: only one move is legal"
    elif len(step.probabilities):
        rows["network"] = " &emsp; ".join(
            f'{move} <meter value="{p:.3f}"></meter> {p:.0%}'
            for move, p in zip(MOVES, step.probabilities, strict=True)
        )
    if i + 1 < len(steps) or step.move:
        move = escape(step.move) or _move(step.config, steps[i + 1].config)
        fault = (
            f"first move off the oracle's path: it says {step.oracle.upper()}"
            if i == departure
            else step.fault
        )
        rows[f"move {i + 1} of {count}"] = f"<b>{move.upper()}</b> {_in_red(fault)}"
    else:
        rows["end"] = _in_red(step.fault) or _ending(sentence, steps)
    lines = "".join(
        f'<div style="line-height:1.9"><span style="display:inline-block;width:8em">{name}</span>'
        f"{value}</div>"
        for name, value in rows.items()
    )
    so_far = replace(sentence, heads=step.config.heads, labels=step.config.labels[1:-1])
    shown = "none" if i else "block"
    return f'<div class="parse-step" style="display:{shown}">{lines}{draw_tree(so_far)}</div>'


def _viewer(sentence: Sentence, steps: Sequence[Step], count: int, warning: str = "") -> Html:
    departure = first_departure(steps)
    fault = next((i for i, step in enumerate(steps) if step.fault), None)

    def button(text: str, value: str) -> str:
        return f'<button onclick="{_STEP.format(value)}">{text}</button>'

    controls = [
        button("back", "+slider.value - 1"),
        f'<input type="range" aria-label="move" min="0" max="{len(steps) - 1}" value="0" '
        f'style="vertical-align:middle" oninput="{_SHOW}" '
        # JupyterLab would take the arrow keys, and move to another cell.
        'data-lm-suppress-shortcuts="true" onkeydown="event.stopPropagation()">',
        button("next", "+slider.value + 1"),
    ]
    if departure is not None:
        controls.append(button(f"first move off the oracle ({departure + 1})", str(departure)))
    elif fault is not None:
        where = f"at move {fault + 1}" if steps[fault].move else "at the end"
        controls.append(button(f"it goes wrong {where}", str(fault)))
    elif steps[0].oracle:
        controls.append("Every move is the oracle's.")
    frames = "".join(_frame(sentence, steps, i, departure, count) for i in range(len(steps)))
    gold = (
        f"<details><summary>the gold tree</summary>{draw_tree(sentence)}</details>"
        if sentence.heads
        else ""
    )
    return Html(
        '<div class="parse-viewer mathjax_ignore tex2jax_ignore">'
        f"<div>{_in_red(warning)}</div><div>{' '.join(controls)}</div>{frames}{gold}</div>"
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
    return _viewer(sentence, steps, len(steps) - 1)


def _against_the_gold(sentence: Sentence, after: Configuration, move: str) -> str:
    """Return what is wrong with a move, or "" if nothing is. The earlier moves must be right."""
    heads, words = [ROOT, *sentence.heads], ["ROOT", *(f"“{word}”" for word in sentence.words)]

    def is_under(word: int, ancestor: int) -> bool:
        return word == ancestor or (word != ROOT and is_under(heads[word], ancestor))

    if move == SHIFT:
        below, top = after.stack[-2:]
        if after.stack[3:] and heads[after.stack[-3]] == below:
            return f"the arc to {words[after.stack[-3]]} could be made now, and arcs come first"
        if heads[below] < below and not is_under(top, below):
            return f"under {words[top]}, {words[below]} can never reach {words[heads[below]]}"
        return ""
    head, word, _ = after.arcs[-1]
    if heads[word] != head:
        return f"the head of {words[word]} is {words[heads[word]]}, and not {words[head]}"
    waiting = [words[w] for w in (*after.stack, *after.buffer) if heads[w] == word]
    return f"{words[word]} leaves the stack without its dependent {waiting[0]}" if waiting else ""


def replay(
    sentence: Sentence, moves: Sequence[str | tuple[str, str]], apply_move: Callable[..., Any]
) -> Html:
    """Show a list of moves, or of (move, label) pairs, as `apply_move` makes them.

    It goes on after a wrong move, and stops at one that cannot be made.
    """
    steps, config = list[Step](), Configuration(len(sentence))
    needs_review = find_failing_answers("", apply_move=apply_move)
    warning = (
        "Your apply_move fails its check, so the fault may not be in these moves."
        if needs_review
        else ""
    )
    for each in moves:
        move, label = each if isinstance(each, tuple) else (each, "")
        after, fault = deepcopy(config), ""
        if move not in MOVES:
            fault = "this is not a move: use SHIFT, LEFT or RIGHT, without quotes"
        elif not legal_moves_at(config.stack, config.arcs, len(sentence))[MOVES.index(move)]:
            why = "the parse has ended" if config.finished else _ILLEGAL[move]
            fault = f"this move is illegal: {why}"
        else:
            try:
                apply_move(after, move, label)
            except Exception as error:
                fault = f"your apply_move raised {type(error).__name__}"
        if fault:
            steps.append(Step(config, move=str(move), fault=fault))
            break
        if sentence.heads and not needs_review and not any(step.fault for step in steps):
            fault = _against_the_gold(sentence, after, move)
        steps.append(Step(config, move=move, fault=fault))
        config = after
    else:
        steps.append(
            Step(
                config,
                fault=""
                if config.finished
                else "the moves run out before ROOT is alone on the stack",
            )
        )
    return _viewer(sentence, steps, len(moves), warning)
