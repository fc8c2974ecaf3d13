"""The notebooks' charts. Each function shows one figure."""

import io
import json
import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
from IPython.display import display
from matplotlib.axes import Axes

from assignment2.attachment_errors import KINDS, profile
from assignment2.diagrams import BLUE, FAINT, RED, picture
from assignment2.exceptions import read_text
from assignment2.installation import DATA
from assignment2.treebank import Sentence
from assignment2.vectors import WordVectors
from assignment2.writing import direction_of

if TYPE_CHECKING:
    from assignment2.training import History

_COLOURED: Sequence[str] = ("NOUN", "VERB", "ADJ", "ADP", "AUX", "PRON")
_STYLES: Sequence[Any] = [
    {"color": colour, "marker": marker, "markersize": 4}
    for colour, marker in ((BLUE, "o"), (RED, "s"), (FAINT, "^"))
]


def _panels(count: int, width: float, height: float, title: str = "") -> list[Axes]:
    figure, axes = plt.subplots(
        1, count, figsize=(width, height), layout="constrained", squeeze=False, facecolor="white"
    )
    for ax in axes[0]:
        ax.spines[["top", "right"]].set_visible(False)
    if title:
        figure.suptitle(title, fontsize=11)
    return list(axes[0])


def _show_with_words(description: str) -> None:
    """Show the current figure, as SVG if this is a notebook.

    The browser then draws the words, since Matplotlib has fonts for few scripts.
    """
    if "inline" not in plt.get_backend():
        return plt.show()
    with plt.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        plt.savefig(svg := io.StringIO(), format="svg", bbox_inches="tight", pad_inches=0.15)
    plt.close()
    display(picture(svg.getvalue(), description))


def _words_along(ax: Axes, words: Sequence[str], degrees: int) -> None:
    """Label the x axis with slanted words.

    They are anchored at their ends, as their widths depend on the browser's fonts.
    """
    slant: Any = {"rotation": degrees, "rotation_mode": "anchor", "ha": "right", "va": "center"}
    ax.set_xticks(range(len(words)), words, parse_math=False, **slant)
    ax.tick_params(axis="x", pad=6)
    ax.xaxis.set_inverted(direction_of(words) == "rtl")


def word_map(vectors: WordVectors, title: str) -> None:
    """Plot common words of six kinds, on the two directions along which they spread most."""
    tags = [tag for tag in _COLOURED if tag in vectors.upos] or [*dict.fromkeys(vectors.upos)][:6]
    groups = {tag: vectors.examples(tag, 9) for tag in tags}
    chosen = [word for words in groups.values() for word in words]
    x = vectors.vectors[[vectors.words.index(word) for word in chosen]]
    x = x - x.mean(axis=0)
    points = x @ np.linalg.svd(x, full_matrices=False)[2][:2].T
    points /= np.ptp(points, axis=0)
    (ax,) = _panels(1, 7.2, 6, f"Your word vectors, from {title}")
    taken: list[tuple[float, float]] = []
    for tag, words in groups.items():
        own = points[[chosen.index(word) for word in words]]
        colour = ax.scatter(own[:, 0], own[:, 1], s=14, label=tag).get_facecolor()[0]
        for word, (a, b) in zip(words, own, strict=True):
            free = next(
                y
                for y in b + 0.012 * np.array([k * side for k in range(99) for side in (1, -1)])
                if not any(abs(a - p) < 0.085 and abs(y - q) < 0.027 for p, q in taken)
            )
            taken.append((a, free))
            ax.plot([a, a + 0.008], [b, free], color=colour, lw=0.4)
            ax.text(a + 0.01, free, word, color=colour, va="center", size=9, parse_math=False)
    ax.set(xticks=[], yticks=[], xlabel="first principal direction", ylabel="second")
    ax.margins(x=0.08)
    ax.legend(ncols=6, loc="upper center", bbox_to_anchor=(0.5, -0.05), frameon=False)
    _show_with_words(f"A map of word vectors from {title}")


def descent(paths: Mapping[str, np.ndarray], loss: Callable[..., Any]) -> None:
    """Plot each optimizer's path over the contours of a loss of two parameters."""
    x, y = np.meshgrid(np.linspace(-10, 3, 120), np.linspace(-2.5, 2.5, 120))
    for ax, (name, path) in zip(_panels(len(paths), 11, 3), paths.items(), strict=True):
        ax.contour(x, y, np.sqrt(loss(x, y)), 12, colors=FAINT, linewidths=0.4)
        ax.plot(path[:, 0], path[:, 1], ".-", color=BLUE, markersize=3, linewidth=0.8)
        ax.plot(0, 0, "*", color=RED, markersize=11)
        ax.set(xlim=(-10, 3), ylim=(-2.5, 2.5), xlabel="$θ_1$ (gentle)", ylabel="$θ_2$ (steep)")
        ax.set_title(f"{name}\nfinal loss {loss(*path[-1]):.2f}", fontsize=10)
    plt.show()


def learning_curve(history: "History", gate: float, title: str) -> None:
    """Plot a training run's loss, and its dev UAS against the gate."""
    left, right = _panels(2, 9, 3.2, f"Training on {title}, with gold tags")
    curves = history.fixed_losses or {"each batch": history.losses}
    for (name, points), style in zip(reversed(curves.items()), _STYLES, strict=False):
        left.plot(*np.transpose(points), label=name, **style)
    left.set(xlabel="epochs", ylabel="loss", ylim=(0, None))
    left.legend(frameon=False)
    right.plot(*np.transpose(history.uas), "o-", color=BLUE)
    right.axhline(gate, color=RED, linestyle="--", label=f"the gate, {gate:g}")
    right.set(xlabel="epochs", ylabel="dev UAS")
    right.annotate(
        f"{history.uas[-1][1]:.2f}",
        history.uas[-1],
        (0, -14),
        textcoords="offset points",
        ha="center",
    )
    right.locator_params(axis="x", integer=True)
    right.legend(frameon=False)
    plt.show()


def ladder() -> None:
    """Plot the recorded UAS after each step from the textbook recipe to the assigned one."""
    measured = json.loads(read_text(DATA / "ladder.json"))
    rungs = measured["rungs"]
    names = [rungs[0]["name"], *(f"+ {rung['name']}" for rung in rungs[1:])]
    title = f"English: {measured['treebank']} dev, gold tags, mean of {measured['seeds']} seeds"
    (ax,) = _panels(1, 8, 3, title)
    uas = [rung["uas"] for rung in rungs]
    ax.plot(uas, names, "o", color=BLUE)
    ax.hlines(names[1:], uas[:-1], uas[1:], color=BLUE, alpha=0.35, linewidth=6)
    for i, value in enumerate(uas):
        gain = f" ({value - uas[i - 1]:+.1f})" if i else ""
        ax.text(max(uas[max(i - 1, 0) : i + 1]) + 0.2, i, f"{value:.1f}{gain}", va="center", size=9)
    ax.set(xlabel="UAS", xlim=(min(uas) - 0.3, max(uas) + 1.5), ylim=(len(uas) - 0.5, -0.6))
    plt.show()


def bars(uas: Mapping[str, float], title: str) -> None:
    """Plot a bar for each named dev UAS."""
    (ax,) = _panels(1, 7, 1 + 0.45 * len(uas), title)
    ax.bar_label(ax.barh(list(uas), list(uas.values()), color=BLUE), fmt=" %.1f")
    ax.set(xlabel="dev UAS", xlim=(0, 100))
    ax.invert_yaxis()
    plt.show()


def _seed_lines(ax: Any, scores: Mapping[str, Sequence[float]]) -> None:
    names = [f"{name}\nmean {np.mean(own):.2f}".replace("$", r"\$") for name, own in scores.items()]
    ax.plot(names, list(scores.values()), "o-", color=BLUE, alpha=0.7)
    ax.set(xlim=(-0.4, len(scores) - 0.6))


def by_seed(scores: Mapping[str, Sequence[float]]) -> None:
    """Plot a line for each seed, through its score in each condition."""
    (ax,) = _panels(1, 3 + 1.3 * len(scores), 3.2, "Each line is one seed")
    _seed_lines(ax, scores)
    ax.set(ylabel="score")
    plt.show()


def head_choices(sentence: Sentence, probabilities: np.ndarray) -> None:
    """Plot each word's probability for each head, with a ring on the gold one."""
    (ax,), words = _panels(1, 6.5, 5.2), sentence.words
    image = ax.imshow(probabilities, cmap="Blues", vmin=0, vmax=1)
    ax.scatter(sentence.heads, range(len(words)), s=130, facecolors="none", edgecolors=RED)
    _words_along(ax, ["ROOT", *words], 60)
    ax.set_yticks(range(len(words)), words, parse_math=False)
    ax.set(xlabel="its head (the key)", ylabel="the word (the query)")
    plt.colorbar(image, ax=ax, label="probability", shrink=0.8)
    _show_with_words(f"Each word's probability for each head in: {' '.join(words)}")


def by_layer(curves: Mapping[str, Mapping[str, Sequence[float]]], title: str) -> None:
    """Plot UUAS by layer, with a panel for each task and a line for each encoder."""
    for ax, (task, own) in zip(_panels(len(curves), 8, 3.3, title), curves.items(), strict=True):
        for (name, uuas), style in zip(own.items(), _STYLES, strict=False):
            ax.plot(uuas, label=name, **style)
        ax.set(title=task, xlabel="layer (0 is the embeddings)", ylabel="UUAS", ylim=(0, 100))
        ax.legend(frameon=False, loc="lower left")
    plt.show()


def error_profile(gold: Sequence[Sentence], predicted: Sequence[Sentence], title: str) -> None:
    """Plot errors by kind, and accuracy by the length of the gold arc and of the sentence."""
    found, (first, *others) = profile(gold, predicted), _panels(3, 11.5, 3.4, title)
    counts = [wrong for wrong, _ in found.kinds.values()]
    rates = [f" {n:,}: {n / max(every, 1):.0%} of {every:,}" for n, every in found.kinds.values()]
    first.bar_label(first.barh(KINDS, counts, color=RED), rates, size=9)
    first.set(xlabel="wrong heads", xlim=(0, 1.9 * max(*counts, 1)))
    first.invert_yaxis()
    for ax, uas, name in (
        (others[0], found.arcs, "length of the gold arc"),
        (others[1], found.sentences, "words in the sentence"),
    ):
        ax.plot(list(uas), list(uas.values()), "o-", color=BLUE)
        for x, y in enumerate(uas.values()):
            ax.text(x, y + 3, f"{y:.0f}", ha="center", size=9)
        ax.set(xlabel=name, ylabel="UAS", ylim=(0, 108))
    plt.show()


def curve(scores: Mapping[int, float], xlabel: str, title: str, log: bool = False) -> None:
    """Plot UUAS against the probe's rank or an encoder's layer."""
    (ax,) = _panels(1, 6.5, 3.2, title)
    ax.plot(list(scores), [100 * score for score in scores.values()], "o-", color=BLUE)
    ax.set(xscale="log" if log else "linear", xlabel=xlabel, ylabel="UUAS")
    ax.set_xticks(list(scores), list(map(str, scores)))
    ax.minorticks_off()
    plt.show()


def layers() -> None:
    """Plot the recorded UUAS and root accuracy of each layer of some pretrained models."""
    measured = json.loads(read_text(DATA / "layers.json"))
    axes = _panels(2, 10.5, 3.8, f"Probes of each layer, on {measured['treebank']} dev")
    for ax, key, label in zip(axes, ("UUAS", "root"), ("UUAS", "root accuracy"), strict=True):
        for (model, rows), style in zip(measured["models"].items(), cycle(_STYLES)):
            ax.plot([100 * row[key] for row in rows], label=model.rpartition("/")[2], **style)
        ax.set(xlabel="layer (0 is the embeddings)", ylabel=label)
    axes[0].legend(frameon=False, loc="lower right")
    plt.show()


def losses(by_step: Sequence[float], title: str) -> None:
    """Plot each batch's loss, and the running mean."""
    (ax,), window = _panels(1, 6.5, 3.2, title), max(1, len(by_step) // 40)
    ax.plot(by_step, color=BLUE, linewidth=0.3, alpha=0.4)
    means = np.convolve(by_step, np.ones(window) / window, "valid")
    ax.plot(np.arange(len(means)) + window // 2, means, color=BLUE)
    ax.set(xlabel="steps", ylabel="loss on the batch", ylim=(0, 4 * np.median(by_step)))
    plt.show()


def starts(scores: Mapping[str, Mapping[str, Sequence[float]]], title: str) -> None:
    """Plot dev UAS from each choice of first embeddings.

    There is a panel for each amount of data, and a line for each seed.
    """
    for ax, (amount, own) in zip(_panels(len(scores), 8, 3.4, title), scores.items(), strict=True):
        _seed_lines(ax, own)
        ax.set(title=amount, ylabel="dev UAS, with gold tags")
    plt.show()


def accuracy_and_time(points: Mapping[str, tuple[float, float]], title: str) -> None:
    """Plot UAS against CPU time. Each point is (seconds, UAS)."""
    (ax,) = _panels(1, 6.5, 3.4, title)
    ax.plot(*zip(*points.values(), strict=True), "o", color=BLUE)
    for name, (seconds, uas) in points.items():
        ax.annotate(f"{name}: {uas:.2f}", (seconds, uas), (4, -13), textcoords="offset points")
    ax.margins(0.3, 0.2)
    ax.set(xlabel="seconds of CPU time", ylabel="UAS, with gold tags", xlim=(0, None))
    plt.show()


def distance_matrices(words: Sequence[str], gold: np.ndarray, predicted: np.ndarray) -> None:
    """Plot a sentence's gold and predicted tree distances, side by side."""
    axes = _panels(2, 8, 4)
    for ax, name, matrix in zip(axes, ("gold", "predicted"), (gold, predicted), strict=True):
        image = ax.imshow(matrix, cmap="Blues_r", vmin=0, vmax=np.max(gold) + 1)
        _words_along(ax, words, 90)
        ax.set_yticks(range(len(words)), words, parse_math=False)
        ax.set_title(f"{name} distances")
    plt.colorbar(image, ax=axes, label="edges", shrink=0.8)
    _show_with_words(f"Gold and predicted distances in: {' '.join(words)}")


def depths(words: Sequence[str], gold: np.ndarray, predicted: np.ndarray) -> None:
    """Plot the gold and predicted depth of each word of a sentence."""
    (ax,) = _panels(1, 7.5, 2.8)
    ax.plot(gold, "o-", color=BLUE, label="gold")
    ax.plot(predicted, "s--", color=RED, label="predicted")
    _words_along(ax, words, 30)
    ax.set_ylabel("depth")
    ax.invert_yaxis()
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    _show_with_words(f"Gold and predicted depths in: {' '.join(words)}")
