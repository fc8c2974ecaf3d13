"""Drawing dependency trees as arc diagrams, in SVG."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from html import escape
from itertools import accumulate
from unicodedata import east_asian_width

from assignment2.transitions import NONE
from assignment2.treebank import Sentence, base_label
from assignment2.writing import direction_of

INK, FAINT, BLUE, RED = "#222222", "#8a8a8a", "#0b62a4", "#c8401e"
_LEVEL = 21


class Html(str):
    """Text that a notebook shows as HTML."""

    def _repr_html_(self) -> str:
        return str(self)

    def _repr_pretty_(self, printer: object, cycle: bool) -> None:
        printer.text("<a picture: open this notebook in JupyterLab>")  # type: ignore[attr-defined]


def picture(svg: str, description: str) -> Html:
    """Wrap an SVG in an HTML image, with `description` as its alt text.

    An image shows even in a notebook that is not trusted, and MathJax leaves its words alone.
    """
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    about = f'alt="{escape(description)}" src="{source}"'
    image = f'<img style="max-width:none" class="jp-mod-unconfined" {about}>'
    return Html(f'<div style="overflow-x:auto">{image}</div>')


def _levels(heads: Sequence[int]) -> dict[int, int]:
    """Return the height of the arc into each word, which clears the shorter arcs under it."""
    skyline, levels = [0] * (len(heads) + 1), {}
    arcs = [(word, head) for word, head in enumerate(heads, 1) if head != NONE]
    for word, head in sorted(arcs, key=lambda arc: abs(arc[0] - arc[1])):
        first, last = sorted((word, head))
        levels[word] = max(skyline[first:last], default=0) + 1
        skyline[first:last] = [levels[word]] * (last - first)
    return levels


def _text(x: float, y: float, text: str, size: int, colour: str, more: str = "") -> str:
    return f'<text x="{x}" y="{y}" font-size="{size}" fill="{colour}" {more}>{escape(text)}</text>'


def _arcs(tree: Sentence, xs: list[int], y: int, up: int, colours: list[str]) -> Iterator[str]:
    """Yield the SVG of each arc and its label.

    Arrows run from head to dependent, and start at height y. `up` is 1 above the words, and -1
    below them.
    """
    for word, level in _levels(tree.heads).items():
        head, colour, label = tree.heads[word - 1], colours[word - 1], tree.labels[word - 1]
        side = 1 if xs[word] > xs[head] else -1
        start, end, top = xs[head] + 6 * side, xs[word], y - up * level * _LEVEL
        yield (
            f'<path d="M{start} {y}V{top + 8 * up}Q{start} {top} {start + 8 * side} {top}'
            f'H{end - 8 * side}Q{end} {top} {end} {top + 8 * up}V{y - 5 * up}" '
            f'fill="none" stroke="{colour}" stroke-width="1.3"/>'
            f'<path d="M{end} {y}l-3.5 {-7 * up}h7z" fill="{colour}"/>'
        )
        if label.strip("_"):
            baseline = top + (-3 if up > 0 else 11)
            yield _text((start + end) / 2, baseline, base_label(label), 11, colour)


def draw_tree(
    tree: Sentence, below: Sentence | None = None, names: tuple[str, str] = ("gold", "predicted")
) -> Html:
    """Draw a tree above its words and, optionally, another under them, differences in red."""
    words, tags = ["ROOT", *tree.words], ["", *tree.upos]
    widths = [
        max(54, 14 + sum(16 if east_asian_width(letter) == "W" else 9 for letter in word))
        for word in words
    ]
    xs = [right - width // 2 + 6 for right, width in zip(accumulate(widths), widths, strict=True)]
    direction = direction_of(tree.words)
    if direction == "rtl":
        xs = [sum(widths) + 12 - x for x in xs]
    y = _LEVEL * max(_levels(tree.heads).values(), default=0) + 22
    differs = [a != b for a, b in zip(tree.heads, (below or tree).heads, strict=True)]
    parts = list(_arcs(tree, xs, y, 1, [BLUE if d else INK for d in differs]))
    for number, (x, word, tag) in enumerate(zip(xs, words, tags, strict=True)):
        parts.append(_text(x, y + 16, word, 15, INK, f'direction="{direction}"'))
        parts.append(_text(x, y + 30, f"{number} {tag.strip('_')}", 10, FAINT))
    height = y + 40
    if below:
        parts += _arcs(below, xs, y + 36, -1, [RED if d else INK for d in differs])
        height += _LEVEL * max(_levels(below.heads).values(), default=0) + 26
        parts.append(_text(6, 13, names[0], 12, BLUE, 'text-anchor="start"'))
        parts.append(_text(6, height - 6, names[1], 12, RED, 'text-anchor="start"'))
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{sum(widths) + 12}" height="{height}" '
        'font-family="sans-serif" text-anchor="middle">'
        f'<rect width="100%" height="100%" rx="4" fill="white"/>{"".join(parts)}</svg>'
    )
    return picture(svg, f"Arc diagram of: {' '.join(tree.words)}")
