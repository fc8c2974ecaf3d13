# ---
# jupyter:
#   bonus: true
#   honours: true
#   jupytext:
#     notebook_metadata_filter: bonus,honours,-jupytext.text_representation.jupytext_version
#     text_representation:
#       extension: .py
#       format_name: percent
#       format_version: '1.3'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown] id="title"
# # 7. Honours: going further
#
# In notebook 4, torch took the gradients, provided code ran the loop, and the parser never changed its mind. Here you take over each of those, and then build the best parser that you can.
#
# Every point here is extra credit, and each exercise is graded alone. The experiments use your answers from notebooks 2 to 4, as they were last saved. On English they run for about two minutes in all, and the challenge for as long as you make it.
#
# **You will learn to** derive and code backpropagation, write a training loop, and search with a beam. **It takes** about five hours, without the challenge.
#
# **Readings,** none of which you need in order to finish:
#
# - Andor and others (2016), [Globally normalized transition-based neural networks](https://aclanthology.org/P16-1231/)
# - Dozat and Manning (2017), [Deep biaffine attention for neural dependency parsing](https://arxiv.org/abs/1611.01734)

# %% id="colab" tags=["demo"]
import os
import runpy
import sys
import pathlib

if "google.colab" in sys.modules:
    from google.colab import drive

    drive.mount("/content/drive")
    FOLDER = "/content/drive/MyDrive/assignment2"  # the unzipped handout, with the notebooks in it
    if not pathlib.Path(f"{FOLDER}/assignment2/colab.py").is_file():
        raise FileNotFoundError(
            f"The handout is not at {FOLDER}. Unzip it on your computer, upload the folder that "
            "holds the notebooks to the top of My Drive, and call it assignment2."
        )
    runpy.run_path(f"{FOLDER}/assignment2/colab.py")["set_up"]()

from assignment2.installation import require_everything

require_everything()

# %% id="course"
TREEBANK = "ewt"  # the one that your parser was trained on
EPOCHS = 4
BUDGET = 300  # seconds of CPU time for the challenge

# %% id="imports"
from collections.abc import Callable
from copy import deepcopy

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import log_softmax
from torch import nn

from assignment2 import Sentence, attachment_scores, load_answers, load_treebank, locate
from assignment2.baseline import best_tree
from assignment2.checks import further as check
from assignment2.features import UNKNOWN, Features, Vocabulary
from assignment2.parsing import Parser, ParserCode
from assignment2.recipe import Recipe
from assignment2.training import train_parser
from assignment2.transitions import MOVES, Configuration

Params = dict[str, np.ndarray]


def parser_code() -> ParserCode:
    return load_answers("4_parser.ipynb").parser_code()


# %% id="data" tags=["demo"]
from assignment2 import plots
from assignment2.datasets import title

train, dev = load_treebank(TREEBANK, "train"), load_treebank(TREEBANK, "dev")

# %% [markdown] id="network_text"
# ## 7.1 Backpropagation
#
# This is notebook 4's network without dropout, and with one table of embeddings for all the features. A batch has $B$ examples, each with $F$ features and one of $C$ gold classes.
#
# | name | shape | meaning |
# |---|---|---|
# | `ids` | $(B, F)$ | each feature's symbol, as a row number of $E$ |
# | $E$ | $(S, d)$ | the embeddings of the $S$ symbols |
# | $x$ | $(B, Fd)$ | row $i$ is the rows of $E$ that `ids[i]` names, side by side |
# | $z = xW + b_1$ | $(B, H)$ | with $W$ of shape $(Fd, H)$ and $b_1$ of shape $(H,)$ |
# | $h = \operatorname{ReLU}(z)$ | $(B, H)$ | the hidden layer |
# | $s = hU + b_2$ | $(B, C)$ | the logits, with $U$ of shape $(H, C)$ and $b_2$ of shape $(C,)$ |
# | $P$ | $(B, C)$ | the softmax of each row of $s$ |
# | $Y$ | $(B, C)$ | 1 at each example's gold class, and 0 elsewhere |
#
# The loss is the mean cross-entropy, $J = -\frac1B \sum_{i,c} Y_{ic} \ln P_{ic}$. The five parameters are kept in a dict, and this is the way forward through them:


# %% id="forward"
def forward(params: Params, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """x, h and ln P. `params` has the keys "E", "W", "b1", "U" and "b2"."""
    x = params["E"][ids].reshape(len(ids), -1)
    h = np.maximum(x @ params["W"] + params["b1"], 0)
    return x, h, log_softmax(h @ params["U"] + params["b2"], axis=1)


# %% [markdown] id="derive_text"
# ### The way back ({{points:derive_backprop}})
#
# The gradient of $J$ for an array has that array's shape. **Backpropagation** finds each one from the one after it, so that no work is done twice. From notebook 1 you know the first: $\partial J / \partial s = (P - Y) / B$.
#
# 1. Derive $\partial J / \partial U$ from one entry, $\partial J / \partial U_{kc}$, and write it as a product of matrices. Give $\partial J / \partial b_2$ and $\partial J / \partial h$ too.
# 2. Give $\partial J / \partial z$, taking ReLU's slope at 0 to be 0. Then give $\partial J / \partial W$, $\partial J / \partial b_1$ and $\partial J / \partial x$.
# 3. Give $\partial J / \partial E_r$ for one row $r$ of the table. What is it if no example has that symbol?{{hint}}
#
# To begin, write $s_{ic} = \sum_k h_{ik} U_{kc} + b_{2,c}$. When a number is used in several places, its gradient is the sum of what comes back from each.{{/hint}}

# %% [markdown] nbgrader={"grade_id": "derive_backprop", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 3} tags=["for:backprop"]
# Write $G = \partial J / \partial s$.
#
# 1. $U_{kc}$ is used once in each example, in $s_{ic} = \sum_k h_{ik} U_{kc} + b_{2,c}$. So $\partial J / \partial U_{kc} = \sum_i G_{ic}\, h_{ik}$, which is entry $(k, c)$ of $h^\top G$. In the same way $\partial J / \partial b_2$ is the sum of $G$'s rows. $h_{ik}$ is used once for each class, so $\partial J / \partial h = G\, U^\top$.
# 2. ReLU passes an entry on where $z > 0$ and is flat elsewhere, so $D = \partial J / \partial z = (G\, U^\top) \odot [z > 0]$. This layer has the form of the other: $\partial J / \partial W = x^\top D$, $\partial J / \partial b_1$ is the sum of $D$'s rows, and $\partial J / \partial x = D\, W^\top$.
# 3. Cut row $i$ of $\partial J / \partial x$ into $F$ pieces $g_{if}$ of length $d$. Each piece of $x$ is a copy of a row of $E$, so $\partial J / \partial E_r$ is the sum of the $g_{if}$ for which `ids[i, f]` is $r$. For a symbol that is not in the batch, it is zero.
#
# === BEGIN MARK SCHEME ===
#
# Any names will do, and so will sums over examples in place of matrix products after the first.
#
# - 0.5 [dc9e]: derives $h^\top G$ from one entry, with the sum over examples.
#   - For students: The gradient for the output weights was missing, wrong, or not derived from a single entry.
# - 0.5 [c8d9]: gives the gradients for $b_2$ and $h$.
#   - For students: The gradient for the output bias or for the hidden layer was missing or wrong.
# - 0.5 [569c]: masks the gradient where $z \le 0$, entry by entry.
#   - For students: The step back through the ReLU was missing or wrong.
# - 0.5 [d2e5]: gives the gradients for $W$, $b_1$ and $x$.
#   - For students: A gradient for the first layer's weights, bias or input was missing or wrong.
# - 1 [3fa5]: sums the pieces over every place that has symbol $r$, and says that it is otherwise zero.
#   - For students: The gradient for an embedding was missing, or did not cover symbols that appear several times or not at all.
#
# === END MARK SCHEME ===

# %% [markdown] id="backprop_text"
# ### The code ({{points:backprop}})
#
# Return $J$ and its five gradients, from your formulas and in NumPy: a numerical gradient or one from torch earns nothing. You may call `forward`. A symbol may occur many times in a batch, and twice in one example. A logit may be in the thousands.{{hint}}
#
# To try by hand: if $U$ and $b_2$ are zero, $C = 3$ and the one example has class 0, then $J = \ln 3$, the gradient for $b_2$ is $(-\frac23, \frac13, \frac13)$, and those for $E$, $W$ and $b_1$ are zero. `np.add.at(table, rows, values)` adds once for each time that a row is named, which `table[rows] += values` does not.{{/hint}}
#
# As in notebook 1, the check nudges each entry of each parameter and compares.


# %% nbgrader={"grade_id": "backprop", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def backprop(params: Params, ids: np.ndarray, gold: np.ndarray) -> tuple[float, Params]:
    """J, and a dict with the gradient for each of `params`. `gold` has shape (B,)."""
    ### BEGIN SOLUTION
    x, h, log_P = forward(params, ids)
    Y = np.eye(log_P.shape[1], dtype=log_P.dtype)[gold]
    G = (np.exp(log_P) - Y) / len(ids)
    D = (G @ params["U"].T) * (h > 0)
    grad_E = np.zeros_like(params["E"])
    np.add.at(grad_E, ids, (D @ params["W"].T).reshape(*ids.shape, -1))
    grads = {"E": grad_E, "W": x.T @ D, "b1": D.sum(axis=0), "U": h.T @ G, "b2": G.sum(axis=0)}
    return -(Y * log_P).sum() / len(ids), grads
    ### END SOLUTION


# %% nbgrader={"grade_id": "backprop_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 5}
check.backprop(backprop)
### BEGIN HIDDEN TESTS
check.backprop(backprop, seed=701)
### END HIDDEN TESTS

# %% [markdown] id="loop_text"
# ## 7.2 A training loop ({{points:train_loop}})
#
# A gradient and an optimizer are not yet training. The loop joins them, and its mistakes are quiet: the loss still falls, only less far.
#
# - In each epoch, go through all the examples once, in a new order drawn from `rng`, `batch_size` at a time. The last batch may be short.
# - For each batch, call `backprop` once, and then `adam_step` once for each parameter, whatever the dict's keys are. Use the two that are passed in. Each parameter has its own $m$ and $v$, which start at zero and last for the whole run.
# - $t$ counts the batches from 1 to $T$, through all the epochs. Step $t$ has the learning rate $\text{lr} \cdot (1 - \frac{t - 1}{T})$, with $\beta_1 = 0.9$, $\beta_2 = 0.999$ and $\epsilon = 10^{-8}$.
#
# As in notebook 2, `adam_step(theta, grad, m, v, t, lr, beta1, beta2, eps)` returns the new `theta, m, v`. Leave the dict and the arrays that you are given as they are.{{hint}}
#
# So 5 examples in batches of 2, for 2 epochs, make batches of 2, 2, 1, 2, 2, 1, and $T = 6$. With `lr = 0.6`, the rates are 0.6, 0.5, down to 0.1. `rng.permutation(n)` gives an order.{{/hint}}


# %% nbgrader={"grade_id": "train_loop", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def train_loop(
    params: Params,
    ids: np.ndarray,
    gold: np.ndarray,
    backprop: Callable,
    adam_step: Callable,
    epochs: int,
    batch_size: int,
    lr: float,
    rng: np.random.Generator,
) -> tuple[Params, list[float]]:
    """The trained parameters, and the loss of each batch, in order."""
    ### BEGIN SOLUTION
    params, losses = dict(params), []
    m = {name: np.zeros_like(theta) for name, theta in params.items()}
    v = {name: np.zeros_like(theta) for name, theta in params.items()}
    starts = range(0, len(ids), batch_size)
    t, T = 0, epochs * len(starts)
    for _ in range(epochs):
        order = rng.permutation(len(ids))
        for start in starts:
            rows = order[start : start + batch_size]
            loss, grads = backprop(params, ids[rows], gold[rows])
            losses.append(loss)
            t += 1
            rate = lr * (1 - (t - 1) / T)
            for name in params:
                params[name], m[name], v[name] = adam_step(
                    params[name], grads[name], m[name], v[name], t, rate, 0.9, 0.999, 1e-8
                )
    return params, losses
    ### END SOLUTION


# %% nbgrader={"grade_id": "train_loop_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 4}
check.train_loop(train_loop)
### BEGIN HIDDEN TESTS
check.train_loop(train_loop, seed=702)
### END HIDDEN TESTS

# %% [markdown] id="numpy_text" tags=["for:train_loop"]
# Now train a parser in which every step is yours: the oracle, the features, the gradients, Adam and the loop. It reads words and tags, and predicts the three moves without labels. It has none of notebook 4's dropout, decay or smoothing, so expect a few points less.

# %% id="numpy_run" tags=["demo", "for:train_loop"]
from assignment2.further import NumpyParser

mine, rng = NumpyParser(parser_code(), train), np.random.default_rng(0)
adam_step = load_answers("2_adam_dropout.ipynb").adam_step
params, losses = train_loop(
    mine.first_params(rng), mine.ids, mine.gold, backprop, adam_step, 2, 512, 0.005, rng
)
uas = attachment_scores(dev, mine.parse(forward, params, dev)).uas
plots.losses(losses, f"Your NumPy parser on {title(TREEBANK)}: dev UAS {uas:.1f}, with gold tags")

# %% [markdown] id="beam_text"
# ## 7.3 Beam search ({{points:beam_search}})
#
# A greedy parser commits to each move before it has seen what follows. A **beam** puts off that choice by keeping several parses alive. A parse's *total* is the sum of its moves' scores, which are log-probabilities. The beam starts as `config` alone, with a total of 0. Then:
#
# 1. Call `score` once, on a list of the beam's configurations. As in notebook 3, it returns `scores, labels`, with a row for each configuration and an entry for each of `MOVES`.
# 2. Each legal move of each parse is a candidate. The next beam is the `width` candidates with the highest totals, or all of them if there are fewer. In a tie, any will do.
# 3. Repeat until the parses are `finished`, and return the best with its total. They all finish together, since every parse of a sentence has the same number of moves.
#
# Use the `legal_moves` and `apply_move` that are passed in, and give each move its label. An illegal move may have any score. Leave `config` as it is: `deepcopy` copies a configuration.{{hint}}
#
# Say that two parses have the totals −1 and −2. The first has legal moves that score −0.1 and −3, and the second has one that scores −0.5. The candidates' totals are −1.1, −4 and −2.5, so a beam of 2 keeps the first and the third. Choose before you copy: most candidates are thrown away.{{/hint}}


# %% nbgrader={"grade_id": "beam_search", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def beam_search(
    config: Configuration, score: Callable, width: int, legal_moves: Callable, apply_move: Callable
) -> tuple[Configuration, float]:
    """The best finished parse that a beam of this width finds, and its total."""
    ### BEGIN SOLUTION
    beam, totals = [config], [0.0]
    while not beam[0].finished:
        scores, labels = score(beam)
        candidates = [
            (totals[i] + scores[i, move], i, move)
            for i, parse in enumerate(beam)
            for move, is_legal in enumerate(legal_moves(parse))
            if is_legal
        ]
        best = sorted(candidates, reverse=True)[:width]
        beam, totals = [deepcopy(beam[i]) for _, i, _ in best], [total for total, _, _ in best]
        for parse, (_, i, move) in zip(beam, best, strict=True):
            apply_move(parse, MOVES[move], labels[i][move])
    return beam[0], totals[0]
    ### END SOLUTION


# %% nbgrader={"grade_id": "beam_search_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 4}
check.beam_search(beam_search)
### BEGIN HIDDEN TESTS
check.beam_search(beam_search, seed=704)
### END HIDDEN TESTS

# %% [markdown] id="search_text"
# ### What the search buys ({{points:why_beam}})
#
# The next cell searches half of the development set with the parser that notebook 4's gate saved, one sentence at a time, in about a minute. A beam of 1 is the greedy parser, without notebook 3's batches. Watch what width costs: a step is one call of the network, however many parses it scores. The times can vary by a third from run to run, so trust only large differences. Under the plot is a sentence that greedy parsing gets wrong and the widest beam gets right; change `CHOSEN` to see others.
#
# 1. Which width would you use, and why? Quote your figures.
# 2. In your sentence, which arc did the greedy parser get wrong? The beam saw the same scores at that step. What must have happened later for another parse to win?
# 3. The beam also spoils some sentences, though it finds a parse with a higher total. How can that be?

# %% id="search_run" tags=["demo"]
from assignment2.further import greedy, put_right, search

parser, half = Parser.load(locate("parser.pt"), parser_code()), dev[::2]
found = {width: search(parser, half, beam_search, width) for width in (1, 2, 4, 8)}
mended, spoilt = put_right(half, found[1], found[8]), put_right(half, found[8], found[1])
print(f"A beam of 8 puts {len(mended)} sentences wholly right, and spoils {len(spoilt)}.")
runs = {"in batches": greedy(parser, half)} | {f"width {w}": run for w, run in found.items()}
points = {name: (run.seconds, run.uas) for name, run in runs.items()}
for name, (seconds, uas) in points.items():
    print(f"{name:>10}: UAS {uas:.2f} in {seconds:.1f} s")
plots.accuracy_and_time(points, f"Half of {title(TREEBANK)} dev")

# %% id="search_example" tags=["demo"]
from IPython.display import display

from assignment2.diagrams import draw_tree

CHOSEN = 0

for i in mended[CHOSEN : CHOSEN + 1]:
    display(
        draw_tree(found[8].trees[i], found[1].trees[i], ("a beam of 8, which is right", "greedy"))
    )

# %% [markdown] nbgrader={"grade_id": "why_beam", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 1} tags=["beside:search_run", "beside:search_example"]
# 1. In one run on English, greedy parsing gave 88.7, and beams of 2, 4 and 8 gave 89.7, 90.0 and 90.1. Most of the gain comes with the second parse. I would still use 8, which took 18 s against 15 s, since one call scores the whole beam. Where time matters, greedy parsing in batches took 0.4 s.
# 2. The sentence that is shown depends on the processor. In *He cross examined witnesses relentlessly and had them break down and tell the truth*, the greedy parser joined *tell* to *had* instead of *break*. It closed *break* with a `RIGHT` when it had seen only the first few words of the buffer, and could not undo that. The beam also kept the parse in which *break* waited, whose later moves were surer.
# 3. The beam finds the tree that the network likes best, and the network can like a wrong one. It was trained only on configurations that the oracle reaches, so after an odd move its scores mean little, and a run of confident moves there can outscore the right parse.
#
# === BEGIN MARK SCHEME ===
#
# - 0.25 [bbd2]: chooses a width from their own figures for accuracy and time.
#   - For students: No width was chosen, or the choice did not rest on your own figures for both accuracy and time.
# - 0.25 [2ff9]: names the wrong arc, and says that later moves' scores told against it.
#   - For students: The answer did not name the arc that greedy parsing got wrong, or say why the beam avoided it.
# - 0.5 [f67f]: says that the best total is the network's opinion and need not be the right tree, or that the network was trained only on the oracle's path.
#   - For students: The answer did not explain why a wider search does not always give a better tree.
#
# === END MARK SCHEME ===

# %% [markdown] id="challenge_text"
# ## 7.4 The open challenge ({{points:challenge}})
#
# Build the best parser that you can train in **{{budget}} seconds of CPU time**. Any model will do. `challenge` takes the training sentences and returns a function, which takes a list of sentences, with their `words`, `upos`, `xpos` and `feats` but no trees, and returns a list of heads for each. Those four lists have a string for each word, such as `"Number=Sing|Person=3"` or `"_"` in `feats`. Training sentences have `heads` and `labels` too, and your lists are like their `heads`, with no entry for ROOT. Every parse must be a tree with one root, and its arcs may cross.
#
# - **The score** is UAS on the test set, which you do not have. It earns an equal share of the points for each of these that it reaches: **{{bands}}**. On English, our parsers score within half a point of their dev UAS there. The bands are far enough apart that a better model will take you up, and a lucky seed seldom will.
# - **The budget** covers training, and parsing dev and test, on one core of the grader's machine. That may be slower than yours, so leave a third of it spare: an entry that overruns earns nothing.
# - **Learn from `train` alone,** inside `challenge`: no saved weights, no other data, and not dev. Here, unlike in the other exercises, do set your seeds, so that grading sees the run that you saw.
#
# You may use any function or class that this notebook imports or defines, and import more from torch, NumPy, SciPy and Python's own library. `best_tree(scores)` takes an $(n + 1, n + 1)$ array, where 0 is ROOT. Of the trees with one root and no crossing arcs, it returns the heads of the one with the greatest sum of `scores[head, word]`. To enter notebook 4's parser as it is, you would write:
#
# ```python
# parser, _ = train_parser(parser_code(), train, Recipe(epochs=EPOCHS))
# return lambda sentences: [s.heads for s in parser.parse(sentences)]
# ```
#
# {{hint}}On English, a vote among larger parsers that read in both directions, as section 4.10 suggests, gains over a point. To gain two, let each word see its whole sentence: `nn.LSTM` gives it a vector that does, and a product of two words' vectors can score the arc between them.{{/hint}}


# %% nbgrader={"grade_id": "challenge", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def challenge(train: list[Sentence]) -> Callable[[list[Sentence]], list[list[int]]]:
    """Train, and return a function that gives the heads of each of some sentences."""
    ### BEGIN SOLUTION
    # A small graph parser, after Dozat and Manning (2017): each word chooses its own head.
    torch.manual_seed(0)
    rng, vocabulary = np.random.default_rng(0), Vocabulary.of(train, Recipe())

    def encode(sentences: list[Sentence]) -> list[torch.Tensor]:
        """For each sentence, a row of (word, tag) for ROOT and for every word."""
        features = Features(sentences, vocabulary, Recipe(), lambda config: [])
        ids = torch.tensor(np.column_stack([features.words, features.tags])).long()
        return [ids[i : i + len(s) + 1] for i, s in zip(features.roots, sentences, strict=True)]

    words = nn.Embedding(UNKNOWN + 1 + len(vocabulary.words), 32)
    tags = nn.Embedding(UNKNOWN + 1 + len(vocabulary.tags), 64)
    reader = nn.LSTM(96, 96, num_layers=2, batch_first=True, bidirectional=True)
    roles, match, distance = nn.Linear(192, 192), nn.Linear(96, 96), nn.Linear(96, 21)
    network = nn.ModuleList([words, tags, reader, roles, match, distance])
    for weight, spread in ((words.weight, 0.1), (tags.weight, 0.3), (match.weight, 0)):
        nn.init.normal_(weight, std=spread)

    def arc_scores(ids: torch.Tensor, p_drop: float) -> torch.Tensor:
        """[sentence, word - 1, head]"""
        x = F.dropout(torch.cat([words(ids[..., 0]), tags(ids[..., 1])], dim=2), p_drop)
        as_word, as_head = F.leaky_relu(roles(F.dropout(reader(x)[0], p_drop)), 0.1).chunk(2, dim=2)
        places = torch.arange(ids.shape[1])
        offsets = (places - places[:, None]).clamp(-10, 10).expand(len(ids), -1, -1) + 10
        return (match(as_word) @ as_head.mT + distance(as_word).gather(2, offsets))[:, 1:]

    # A batch has about 500 words, in sentences of one length, and so needs no padding.
    encoded, lengths, batches = encode(train), np.array([len(s) for s in train]), []
    for _ in range(min(20, max(1, 1_900_000 // lengths.sum()))):
        alike = [rng.permutation(np.flatnonzero(lengths == n)) for n in np.unique(lengths)]
        epoch = [b for own in alike for b in np.array_split(own, 1 + lengths[own].sum() // 500)]
        batches += [epoch[i] for i in rng.permutation(len(epoch)) if len(epoch[i])]

    forget = 5 / (5 + torch.bincount(torch.cat(encoded)[:, 0]))
    optimizer = torch.optim.AdamW(
        network.parameters(), betas=(0.9, 0.95), weight_decay=0.05, fused=True
    )
    for step, rows in enumerate(batches):
        done = (step + 0.5) / len(batches)
        optimizer.param_groups[0]["lr"] = 0.008 * min(done / 0.04, 1 - done)
        ids = torch.stack([encoded[i] for i in rows])
        ids[..., 0][torch.rand(ids.shape[:2]) < forget[ids[..., 0]]] = UNKNOWN
        heads = torch.tensor([train[i].heads for i in rows])
        optimizer.zero_grad()
        (F.cross_entropy(arc_scores(ids, 0.2).mT, heads, reduction="sum") / 500).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()

    @torch.no_grad()
    def parse(sentences: list[Sentence]) -> list[list[int]]:
        scores = (arc_scores(ids[None], 0)[0].log_softmax(dim=1) for ids in encode(sentences))
        return [best_tree(F.pad(each.T, (1, 0)).numpy()) for each in scores]

    return parse
    ### END SOLUTION


# %% nbgrader={"grade_id": "challenge_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 3} tags=["slow", "form", "challenge"]
entry = check.Entry(challenge, TREEBANK, BUDGET)
entry.train_and_score()
### BEGIN HIDDEN TESTS
entry.write_trees("challenge_dev.predicted.conllu", "challenge_test.predicted.conllu")
### END HIDDEN TESTS

# %% [markdown] id="end"
# Save every notebook, and run `assignment2 submit` in a terminal. That now trains your challenge entry too. On Colab, run the cell below instead.

# %% id="hand_in" tags=["demo"]
from assignment2.colab import hand_in

hand_in()  # anywhere but on Colab, this does nothing
