# ---
# jupyter:
#   bonus: true
#   jupytext:
#     notebook_metadata_filter: bonus,-jupytext.text_representation.jupytext_version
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
# # 6. Bonus: is there a tree in the hidden layer?
#
# Your network was only ever asked for the next move. Has it come to represent whole trees along the way? A **structural probe** (Hewitt and Manning, 2019) asks whether one linear map of the word vectors makes their distances match distances in the tree. You will find that it does, and then learn how little that proves. Last, you turn the same probe on a model that never saw a tree, where it proves more.
#
# Every point here is extra credit. Each exercise is graded alone, and you need your parser only for sections 6.5 to 6.7.
#
# **You will learn to** fit a probe, and judge what it shows with baselines and a control task. **It takes** about four hours.
#
# **Readings,** none of which you need in order to finish:
#
# - Hewitt and Manning (2019), [A structural probe for finding syntax in word representations](https://aclanthology.org/N19-1419/)
# - Hewitt and Liang (2019), [Designing and interpreting probes with control tasks](https://aclanthology.org/D19-1275/)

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
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# %% id="imports"
import numpy as np
import torch

from assignment2 import Sentence, load_answers, load_treebank, locate
from assignment2.checks import control as check_control
from assignment2.checks import metrics as check
from assignment2.checks import probes as check_probe
from assignment2.parsing import Parser
from assignment2.probing import Probe, linear_baseline, sample, spearman
from assignment2.states import parser_vectors, side_by_side


# %% [markdown] id="shape_text"
# ## 6.1 A tree as numbers
#
# The **distance** between two words is the number of edges on the path between them, ignoring direction. A word's **depth** is its distance from the root word, the one whose head is 0. ROOT itself takes no part. For the English *Owls hunt small mice*, with `heads = [2, 0, 4, 2]`:
#
# | distance | Owls | hunt | small | mice | depth |
# |---|---|---|---|---|---|
# | **Owls** | 0 | 1 | 3 | 2 | 1 |
# | **hunt** | 1 | 0 | 2 | 1 | 0 |
# | **small** | 3 | 2 | 0 | 1 | 2 |
# | **mice** | 2 | 1 | 1 | 0 | 1 |
#
# These numbers determine the tree. The pairs at distance 1 are its edges, and in each edge the shallower word is the head.
#
# In this notebook, rows count from 0: row `i` is word `i + 1`, and its head is in row `heads[i] - 1`.
#
# ### Distances ({{points:tree_distances}})
#
# Any method will do, NumPy's or SciPy's included. It will run on thousands of sentences of up to about 160 words.


# %% nbgrader={"grade_id": "tree_distances", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def tree_distances(heads: list[int]) -> np.ndarray:
    """The (n, n) array of path lengths between words."""
    ### BEGIN SOLUTION
    # above[i, a] is 1 if a is on the way from i up to the root word, i included.
    above = np.zeros((len(heads), len(heads)), int)
    for i in range(len(heads)):
        word = i + 1
        while word != 0:
            above[i, word - 1] = 1
            word = heads[word - 1]
    steps = above.sum(axis=1)
    return steps[:, None] + steps - 2 * above @ above.T
    ### END SOLUTION


# %% nbgrader={"grade_id": "tree_distances_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1}
check.tree_distances(tree_distances)
### BEGIN HIDDEN TESTS
check.tree_distances(tree_distances, seed=601)
### END HIDDEN TESTS

# %% [markdown] id="probes_text"
# ## 6.2 The probe
#
# Word $i$ has a vector $h_i$ of length $m$. A probe is one matrix $B$ of shape $(k, m)$, where $k$ is called its rank. It predicts the distance between two words:
#
# $$\hat d_{ij} = \lVert B(h_i - h_j) \rVert^2$$
#
# **Why squared?** Take a head with three dependents. Each is 1 from the head and 2 from the others. Ordinary distance cannot do that: two points 1 from the head and 2 apart lie on opposite sides of it, and there is no third opposite side. Now put the head at the origin and the dependents at $(1,0,0)$, $(0,1,0)$ and $(0,0,1)$. The *squared* distances are exactly 1 and 2. Any tree can be laid out like this, with a new axis for each edge.
#
# ### The distance probe ({{points:distance_probe}})
#
# `H` is a batch of $b$ sentences, each padded to $n$ words. Treat padding like any word for now.{{hint}} With $B = (1 \;\; 2)$, $h_1 = (1, 1)$ and $h_2 = (0, 0)$, you should get $\hat d_{12} = 9$.{{/hint}}
#
# Stay in torch, so that gradients reach $B$, and broadcast rather than loop over the words. The gradient must be finite{{hint}}: `torch.sqrt` has none at 0, which is every word's distance from itself{{/hint}}.


# %% nbgrader={"grade_id": "distance_probe", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def distance_probe(B: torch.Tensor, H: torch.Tensor) -> torch.Tensor:
    """For B of shape (k, m) and H of shape (b, n, m), the (b, n, n) predicted distances."""
    ### BEGIN SOLUTION
    Z = H @ B.T
    # ‖a − b‖² = ‖a‖² + ‖b‖² − 2 a·b, which needs no (b, n, n, k) tensor of differences.
    norms = Z.square().sum(dim=2)
    return norms[:, :, None] + norms[:, None, :] - 2 * Z @ Z.mT
    ### END SOLUTION


# %% nbgrader={"grade_id": "distance_probe_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1}
check_probe.distance_probe(distance_probe)
### BEGIN HIDDEN TESTS
check_probe.distance_probe(distance_probe, seed=603)
### END HIDDEN TESTS

# %% [markdown] id="distance_loss_text"
# ### The distance loss ({{points:distance_loss}})
#
# A sentence's loss is its mean absolute error, and a batch's loss is the mean over its sentences. With $n_s$ the true length of sentence $s$:
#
# $$L_\text{distance} = \frac1b \sum_s \frac{1}{n_s^2} \sum_{i, j < n_s} \lvert \hat d_{sij} - d_{sij} \rvert$$
#
# Positions from $n_s$ on are padding. They may hold any number, even a million, and must not count.{{hint}} A two-word sentence whose one distance is off by 1 has two such entries among its four, so its loss is 0.5. Comparing `torch.arange(n)` with `lengths[:, None]` gives a mask.{{/hint}}


# %% nbgrader={"grade_id": "distance_loss", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def distance_loss(
    predicted: torch.Tensor, gold: torch.Tensor, lengths: torch.Tensor
) -> torch.Tensor:
    """For predicted and gold of shape (b, n, n) and lengths of shape (b,), a scalar tensor."""
    ### BEGIN SOLUTION
    real = torch.arange(gold.shape[1]) < lengths[:, None]
    errors = (predicted - gold).abs() * (real[:, :, None] & real[:, None, :])
    return (errors.sum(dim=(1, 2)) / lengths**2).mean()
    ### END SOLUTION


# %% nbgrader={"grade_id": "distance_loss_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1}
check_probe.distance_loss(distance_loss)
### BEGIN HIDDEN TESTS
check_probe.distance_loss(distance_loss, seed=605)
### END HIDDEN TESTS

# %% [markdown] id="tree_text"
# ## 6.3 From distances back to a tree ({{points:spanning_tree}})
#
# Predicted distances are never exactly 1, so we take the **minimum spanning tree**: the $n - 1$ edges that connect all the words with the least total distance. Kruskal's algorithm finds it. Go through the pairs $i < j$ from nearest to farthest, and keep each pair whose words are not yet connected by the edges kept so far.
#
# Among equal distances, take pairs in row-major order: $(0,1), (0,2), \dots, (1,2), \dots${{hint}} So three words that are all 1 apart give `{(0, 1), (0, 2)}`.{{/hint}} A distance of 0 is an edge like any other, and fewer than two words give no edges.{{hint}} Python's `sorted` keeps ties in order.{{/hint}}


# %% nbgrader={"grade_id": "spanning_tree", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def spanning_tree(distances: np.ndarray) -> set[tuple[int, int]]:
    """For a symmetric (n, n) array, the edges as pairs of row numbers (i, j) with i < j."""
    ### BEGIN SOLUTION
    n = len(distances)
    pairs = [(i, j) for i in range(n) for j in range(i + 1, n)]
    part, edges = list(range(n)), set()  # words with the same `part` are connected
    for i, j in sorted(pairs, key=distances.item):
        if part[i] != part[j]:
            edges.add((i, j))
            part = [part[i] if p == part[j] else p for p in part]
    return edges
    ### END SOLUTION


# %% nbgrader={"grade_id": "spanning_tree_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1}
check.spanning_tree(spanning_tree)
### BEGIN HIDDEN TESTS
check.spanning_tree(spanning_tree, seed=607)
### END HIDDEN TESTS

# %% [markdown] id="uuas_text"
# ## 6.4 Scoring a probe: UUAS ({{points:uuas}})
#
# A metric takes one NumPy array of predictions for each sentence, without padding, and the sentences. The arrays may hold integers. A sentence `s` has `s.heads`, `s.upos` and `len(s)`. **Punctuation** is a word whose `upos` is `"PUNCT"`. Call your functions from above where you need them.
#
# UUAS is the *undirected* UAS. For each sentence, remove the rows and columns of punctuation from the predicted and from the gold distances, and take the spanning tree of each. UUAS is the number of shared edges over the number of gold edges, **both summed over the corpus**.{{hint}} Sentences with 1 of 1 and 1 of 3 edges right give $2/4$. `np.ix_` picks rows and columns together.{{/hint}}


# %% nbgrader={"grade_id": "uuas", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def uuas(distances: list[np.ndarray], sentences: list[Sentence]) -> float:
    """A fraction from 0 to 1."""
    ### BEGIN SOLUTION
    shared = total = 0
    for predicted, s in zip(distances, sentences, strict=True):
        words = np.array(s.upos) != "PUNCT"
        kept = np.ix_(words, words)
        gold = spanning_tree(tree_distances(s.heads)[kept])
        shared += len(gold & spanning_tree(predicted[kept]))
        total += len(gold)
    return shared / total if total else 0.0
    ### END SOLUTION


# %% nbgrader={"grade_id": "uuas_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1}
check.uuas(uuas)
### BEGIN HIDDEN TESTS
check.uuas(uuas, seed=608)
### END HIDDEN TESTS

# %% [markdown] id="run_text"
# ## 6.5 Probe your parser ({{points:probe_run}})
#
# Your parser has a hidden state for each *configuration*, and the probe wants one for each *word*. We put four candidates side by side: the state when the word is shifted, the state when it is attached, and the mean state while it is s1, and while it is s1 or s2. The states come from the parser's own moves. Following the oracle would hand the probe the gold tree.
#
# This cell loads the parser that the gate cell saved, and fits a small distance probe with your code. It must beat LINEAR, which joins each word to the next, by 5 points of UUAS.

# %% nbgrader={"grade_id": "probe_run_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1} tags=["slow"]
distance = Probe(tree_distances, distance_probe, distance_loss)
distance.try_out()
parser = Parser.load(locate("parser.pt"), load_answers(locate("4_parser.ipynb")).parser_code())
train = sample(load_treebank(TREEBANK, "train"), 800)
dev = sample(load_treebank(TREEBANK, "dev"), 500)
states = side_by_side(parser_vectors(parser, train + dev))
predicted = distance.fit_and_predict(train, states, rank=64)
probed, chain = uuas(predicted, dev), uuas(linear_baseline(dev)[0], dev)
print(f"UUAS {100 * probed:.1f} on a sample of dev, against {100 * chain:.1f} for LINEAR")
assert probed >= chain + 0.05, check_probe.why_below(distance, spanning_tree, uuas)

# %% [markdown] id="controls_text"
# ## 6.6 Compared with what?
#
# A probe is trained on gold trees, so some of its score is its own work. **Controls** show how much. This section's cells take a few minutes, and have no code for you to write.
#
# | vectors | what they know |
# |---|---|
# | LINEAR | word order alone; no vectors and no probe |
# | embeddings | the parser's word and tag embeddings: no context and no position |
# | DECAY0 | those averaged over the sentence, with weights that halve at each step away |
# | PROJ0 | those passed through a bidirectional LSTM with random weights |
# | untrained | the hidden states of a network with **random weights**, made to follow the trained parser's moves |
# | parser | the trained network's hidden states |
#
# The final row scores the parser's own trees, which is about as well as a probe of its states could hope to do.

# %% id="table" tags=["demo"]
from IPython.display import Markdown

from assignment2 import plots
from assignment2.datasets import title
from assignment2.progress import progress
from assignment2.states import decay0, embeddings, proj0

train, dev = sample(load_treebank(TREEBANK, "train"), 3000), load_treebank(TREEBANK, "dev")
trained = parser_vectors(parser, train + dev)
untrained = parser_vectors(parser, train + dev, trained=False)
plain = embeddings(parser, train + dev)
controls = {
    "embeddings": plain,
    "DECAY0": decay0(plain),
    "PROJ0": proj0(plain),
    "untrained": side_by_side(untrained),
    "parser": side_by_side(trained),
}

distances = {"LINEAR": linear_baseline(dev)[0]}
for name, vectors in progress(controls.items(), "probing"):
    distances[name] = distance.fit_and_predict(train, vectors)
trees = [s.heads for s in parser.parse(dev)]
distances["the parser's own trees"] = [*map(tree_distances, trees)]

rows = [f"| {name} | {100 * uuas(own, dev):.1f} |" for name, own in distances.items()]
Markdown("\n".join([f"| {title(TREEBANK)} dev, gold tags | UUAS |", "|---|--:|", *rows]))

# %% [markdown] id="ways_text"
# ### Which state stands for a word?
#
# The choice was ours, and it matters more than training does.

# %% id="ways" tags=["demo"]
rows = ["| UUAS from the state… | trained | untrained |", "|---|--:|--:|"]
ways = {
    "shifted": "when shifted",
    "attached": "when attached",
    "top": "while s1",
    "top two": "while s1 or s2",
}
for way, meaning in progress(ways.items(), "probing"):
    pair = [uuas(distance.fit_and_predict(train, v[way]), dev) for v in (trained, untrained)]
    rows.append(f"| {meaning} | {100 * pair[0]:.1f} | {100 * pair[1]:.1f} |")
Markdown("\n".join(rows))

# %% [markdown] id="rank_text"
# ### How many dimensions does a tree need?

# %% id="ranks" tags=["demo"]
states = side_by_side(trained)
ranks = progress([2**i for i in range(9)], "probing")
by_rank = {k: uuas(distance.fit_and_predict(train, states, rank=k), dev) for k in ranks}
plots.curve(by_rank, "rank of the probe", f"Your parser's states, on {title(TREEBANK)}", log=True)

# %% [markdown] id="pictures_text"
# ### One sentence
#
# Set `CHOSEN` to any index into `dev`. The recovered tree is the spanning tree of the predicted distances, punctuation included, hung from the gold tree's root word.

# %% id="pictures" tags=["demo"]
from dataclasses import replace

from IPython.display import display

from assignment2.diagrams import draw_tree
from assignment2.trees import hang

CHOSEN = min(reversed(range(len(dev))), key=lambda i: abs(len(dev[i]) - 12))

gold = replace(dev[CHOSEN], labels=[""] * len(dev[CHOSEN]))
its_distances = distances["parser"][CHOSEN]
plots.distance_matrices(gold.words, tree_distances(gold.heads), its_distances)
heads = hang(spanning_tree(its_distances), gold.heads.index(0))
display(draw_tree(gold, replace(gold, heads=heads), names=("gold", "recovered")))

# %% [markdown] id="shows_text" tags=["for:probe_claim", "for:probe_control", "for:probe_strength"]
# ## 6.7 What have you shown?
#
# ### The claim ({{points:probe_claim}})
#
# In a sentence each: what does a high UUAS show about the hidden states, and what does it not show about how the parser chooses its moves?

# %% [markdown] nbgrader={"grade_id": "probe_claim", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 1} tags=["beside:probe_run_test", "beside:table"]
# It shows that tree distances can be read off the states by a linear map, on sentences that the probe was not trained on. It does not show that the parser *uses* those distances: the probe finds a correlation, and to show use we would have to remove that information and watch the moves change.
#
# === BEGIN MARK SCHEME ===
#
# - 0.5 [6866]: says that the tree is linearly recoverable from the states.
#   - For students: The answer did not say precisely what a high probe score shows.
# - 0.5 [173e]: says that recoverable does not mean used, or causal.
#   - For students: The answer did not say what a high probe score cannot show.
#
# === END MARK SCHEME ===

# %% [markdown] id="control_text"
# ### The untrained control ({{points:probe_control}})
#
# A network that has learned nothing scores far above the other controls. Where does its knowledge of the tree come from? How much of the parser's UUAS can you then credit to its hidden layer?

# %% [markdown] nbgrader={"grade_id": "probe_control", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 1} tags=["beside:probe_run_test", "beside:table"]
# It follows the trained parser's moves, and the moves are the tree. They decide which words are on the stack together and which dependents appear in the features, so even a random projection of those features says who is attached to whom. Only the gap between the *parser* and *untrained* rows can be credited to the learned weights, and that is a small part of the gap over the other controls.
#
# === BEGIN MARK SCHEME ===
#
# - 0.5 [a9d0]: says that the trained parser's moves, and so the features, already carry the tree.
#   - For students: The answer did not explain why the untrained network scores as well as it does.
# - 0.5 [49b1]: credits only the difference from the untrained row to learning.
#   - For students: The answer did not say how much of the score can be credited to learning.
#
# === END MARK SCHEME ===

# %% [markdown] id="stronger_text"
# ### A stronger probe ({{points:probe_strength}})
#
# Replace $B$ with a deep network that reads the whole sentence, and every probe's score would rise. Why would that tell us less about the parser?

# %% [markdown] nbgrader={"grade_id": "probe_strength", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 1} tags=["beside:probe_run_test", "beside:table"]
# A strong probe can learn to parse by itself, from any vectors that identify the words. The controls would then catch up with the parser's states, and the score would measure the probe and its training data. A weak probe can succeed only if the work has already been done in the vectors.
#
# === BEGIN MARK SCHEME ===
#
# - 0.5 [df26]: says that a strong probe can do the parsing itself.
#   - For students: The answer did not say what goes wrong when the probe is made more powerful.
# - 0.5 [f4e3]: concludes that the gap over the controls, which is the evidence, shrinks.
#   - For students: The answer did not say what that does to the comparison with the controls.
#
# === END MARK SCHEME ===

# %% [markdown] id="control_task_text"
# ## 6.8 A model that never saw a tree
#
# Your parser was trained on trees and reads gold tags, so it is no surprise to find a tree in it. Hewitt and Manning's finding was about models that were trained on plain text alone. Notebook 5b's encoder has seen only text too, though the usual one was also tuned to tell which sentences belong together. That tuning needs just one vector for a whole sentence, so its last layers may behave oddly. If a probe finds trees in it, there are still two dull explanations to rule out.
#
# - Any vectors that mix words and positions might do. The control for that is the same encoder, **untrained**.
# - The probe might simply memorise what each word tends to do. The control for that is a **control task** (Hewitt and Liang, 2019): made-up trees that depend only on which words are there, and that have nothing to do with grammar. Whatever a probe scores on those, it has learned by itself.
#
# ### A control task ({{points:control_trees}})
#
# Give every word *type* one of three rules, chosen at random with equal chances. A type is a word in lower case, so *The* and *the* are one type, and it keeps its rule in every sentence. The rule says where the word's head is:
#
# 1. the word just before it;
# 2. the word two before it, or the first word if there is none so far back;
# 3. the first word of the sentence.
#
# Whatever its rule, the first word has the head 0, so every result is a tree. So that a run can be repeated, put the types in sorted order, and draw their rules in that order with `np.random.default_rng(seed).integers(3, size=len(types))`, where 0 stands for rule 1.{{hint}}
#
# If *a* has rule 1, *b* rule 2 and *c* rule 3, then *b a c a b* has the heads `[0, 1, 1, 3, 3]`.{{/hint}}


# %% nbgrader={"grade_id": "control_trees", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def control_trees(sentences: list[list[str]], seed: int) -> list[list[int]]:
    """For each sentence, given as its words, the list of its made-up heads."""
    ### BEGIN SOLUTION
    rng = np.random.default_rng(seed)
    types = sorted({word.lower() for words in sentences for word in words})
    rule = dict(zip(types, rng.integers(3, size=len(types)), strict=True))

    def head(w: int, word: str) -> int:
        return 0 if w == 1 else (w - 1, max(w - 2, 1), 1)[rule[word.lower()]]

    return [[head(w, word) for w, word in enumerate(words, 1)] for words in sentences]
    ### END SOLUTION


# %% nbgrader={"grade_id": "control_trees_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check_control.control_trees(control_trees)
### BEGIN HIDDEN TESTS
check_control.control_trees(control_trees, seed=612)
### END HIDDEN TESTS

# %% [markdown] id="finding_text"
# ### Probe the encoder ({{points:probe_encoder}})
#
# The next cell fits your probe to every layer of the encoder, trained and untrained, on real trees and on your made-up ones. A word is represented by its first piece. It takes about two minutes, and needs the encoder that `assignment2 encoder` fetches, but not your parser. Quote your figures as you answer.
#
# 1. In which layer are the real trees easiest to read? How does that compare with layer 0, and with the untrained encoder? What can you credit to training on plain text?
# 2. In that best layer, how much does training add on the control task, where a difference of 2 may be chance? Set that beside what it adds on real trees. What follows?
# 3. The encoder's best UUAS is below that of your parser's states in 6.6. Why is it still the stronger finding?

# %% id="encoder_probe" tags=["demo"]
from dataclasses import replace

from assignment2 import plots
from assignment2.encoder import find_encoder, first_piece

if encoder := find_encoder(ENCODER, skipped="this cell, which the next question is about"):
    probe = Probe(tree_distances, distance_probe, distance_loss)
    fitting = sample(load_treebank(TREEBANK, "train"), 1500)
    real = fitting + sample(load_treebank(TREEBANK, "dev"), 600)
    made_up = control_trees([s.words for s in real], seed=0)
    tasks = {
        "real trees": real,
        "the control task": [replace(s, heads=h) for s, h in zip(real, made_up, strict=True)],
    }
    curves: dict = {task: {"trained": [], "untrained": []} for task in tasks}
    for name, model in (("trained", encoder), ("untrained", encoder.untrained())):
        for of_layer in map(list, model.each_layer(real, first_piece, range(encoder.depth + 1))):
            for task, sentences in tasks.items():
                predicted = probe.fit_and_predict(sentences[: len(fitting)], of_layer, rank=64)
                curves[task][name].append(100 * uuas(predicted, sentences[len(fitting) :]))
        for task in tasks:
            print(f"{name}, {task}: UUAS by layer", *(f"{x:.1f}" for x in curves[task][name]))
    for task, sentences in tasks.items():
        held_out = sentences[len(fitting) :]
        print(f"LINEAR, {task}: UUAS {100 * uuas(linear_baseline(held_out)[0], held_out):.1f}")
    plots.by_layer(curves, ENCODER)

# %% [markdown] nbgrader={"grade_id": "probe_encoder", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 4} tags=["beside:encoder_probe", "beside:table"]
# These figures are for MiniLM on English.
#
# 1. Layers 2 and 3 are best, at about 66. Layer 0 gives 53, and the untrained encoder gives about 45 at every layer, which is hardly above LINEAR. So training on plain text is worth some 20 points in the middle layers, and about 13 of those come from context. The last layer falls to 29, perhaps because this encoder was tuned to give one vector for a whole sentence.
# 2. It adds nothing: in layer 3 both encoders score about 37, against a gain of 21 on real trees. If the middle layers merely made words easier to memorise, they would help on the made-up trees too. They help only on real ones, so the probe is reading structure that is in the vectors.
# 3. My parser was trained on trees, reads gold tags, and its moves carry the tree, so that even random weights reach 76 of its 82. The encoder saw only words, and its lead over its own untrained control is three times as large. Nobody asked it for syntax, and it has some all the same.
#
# === BEGIN MARK SCHEME ===
#
# Figures differ between encoders and treebanks.
#
# - 0.5 [730d]: names the best layer, with its UUAS.
#   - For students: The best layer or its score was missing.
# - 0.5 [09f1]: compares it with layer 0 and with the untrained encoder, with figures.
#   - For students: The comparison with both baselines was missing, or had no figures.
# - 1 [30ea]: credits training with the gap over the untrained encoder, and not with the whole score.
#   - For students: The answer did not say correctly how much of the score is due to training.
# - 0.5 [65d9]: says that training does not help on the control task as it does on real trees.
#   - For students: The answer did not compare what training does on the control task and on real trees.
# - 0.5 [bef4]: concludes that the gain on real trees does not come from the probe memorising words.
#   - For students: The answer did not say what the control task rules out.
# - 1 [653c]: says that the encoder had no trees, moves or gold tags, while the parser's score mostly comes from those.
#   - For students: The answer did not explain why the encoder's score is different evidence from the parser's.
#
# === END MARK SCHEME ===

# %% [markdown] id="optional_text"
# ## 6.9 Optional: depth, and the paper's other metrics
#
# The paper has a second probe, for depth, and three more metrics. They follow the pattern of what you have written, so the rest of this notebook is for your own interest. The metrics take their arguments as `uuas` does.

# %% [markdown] id="depths_text"
# ### Depths ({{points:tree_depths}})


# %% nbgrader={"grade_id": "tree_depths", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def tree_depths(heads: list[int]) -> np.ndarray:
    """The (n,) array of depths. The root word's is 0."""
    ### BEGIN SOLUTION
    return tree_distances(heads)[heads.index(0)]
    ### END SOLUTION


# %% nbgrader={"grade_id": "tree_depths_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 0}
check.tree_depths(tree_depths)
### BEGIN HIDDEN TESTS
check.tree_depths(tree_depths, seed=602)
### END HIDDEN TESTS

# %% [markdown] id="depth_probe_text"
# ### The depth probe ({{points:depth_probe}})
#
# A second probe, with its own $B$, predicts depths: $\hat d_i = \lVert B h_i \rVert^2$. Broadcast here too.


# %% nbgrader={"grade_id": "depth_probe", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def depth_probe(B: torch.Tensor, H: torch.Tensor) -> torch.Tensor:
    """For B of shape (k, m) and H of shape (b, n, m), the (b, n) predicted depths."""
    ### BEGIN SOLUTION
    return (H @ B.T).square().sum(dim=2)
    ### END SOLUTION


# %% nbgrader={"grade_id": "depth_probe_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 0}
check_probe.depth_probe(depth_probe)
### BEGIN HIDDEN TESTS
check_probe.depth_probe(depth_probe, seed=604)
### END HIDDEN TESTS

# %% [markdown] id="depth_loss_text"
# ### The depth loss ({{points:depth_loss}})
#
# Padding is as for the distance loss.
#
# $$L_\text{depth} = \frac1b \sum_s \frac{1}{n_s} \sum_{i < n_s} \lvert \hat d_{si} - d_{si} \rvert$$


# %% nbgrader={"grade_id": "depth_loss", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def depth_loss(predicted: torch.Tensor, gold: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """For predicted and gold of shape (b, n) and lengths of shape (b,), a scalar tensor."""
    ### BEGIN SOLUTION
    real = torch.arange(gold.shape[1]) < lengths[:, None]
    errors = (predicted - gold).abs() * real
    return (errors.sum(dim=1) / lengths).mean()
    ### END SOLUTION


# %% nbgrader={"grade_id": "depth_loss_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 0}
check_probe.depth_loss(depth_loss)
### BEGIN HIDDEN TESTS
check_probe.depth_loss(depth_loss, seed=606)
### END HIDDEN TESTS

# %% [markdown] id="dspr_text"
# ### DSpr ({{points:dspr}})
#
# UUAS sees only the shortest distances. DSpr asks whether all of them are in the right *order*. For each word, take Spearman's correlation between its row of gold and its row of predicted distances, diagonal and punctuation included. Average over all the rows from sentences of one length. Then average those means over the lengths from 5 to 50, inclusive, that occur.
#
# {{hint}}So if rows from 5-word sentences average 0.9, and rows from 6-word sentences 0.5, DSpr is 0.7, however many there are of each.{{/hint}}
#
# The provided `spearman(a, b)` works along the last axis, so two $(n, n)$ arrays give $n$ correlations. A constant row has none and gives `nan`. Leave such rows out, and also any length that has no rows left.


# %% nbgrader={"grade_id": "dspr", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def dspr(distances: list[np.ndarray], sentences: list[Sentence]) -> float:
    """A correlation from -1 to 1."""
    ### BEGIN SOLUTION
    by_length: dict[int, list[float]] = {}
    for predicted, s in zip(distances, sentences, strict=True):
        if 5 <= len(s) <= 50:
            rows = spearman(tree_distances(s.heads), predicted)
            by_length.setdefault(len(s), []).extend(rows[~np.isnan(rows)])
    return float(np.mean([np.mean(rows) for rows in by_length.values() if rows]))
    ### END SOLUTION


# %% nbgrader={"grade_id": "dspr_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 0}
check.dspr(dspr)
### BEGIN HIDDEN TESTS
check.dspr(dspr, seed=609)
### END HIDDEN TESTS

# %% [markdown] id="nspr_text"
# ### NSpr ({{points:nspr}})
#
# The same for depths, with one correlation for each sentence.


# %% nbgrader={"grade_id": "nspr", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def nspr(depths: list[np.ndarray], sentences: list[Sentence]) -> float:
    """A correlation from -1 to 1."""
    ### BEGIN SOLUTION
    by_length: dict[int, list[float]] = {}
    for predicted, s in zip(depths, sentences, strict=True):
        correlation = float(spearman(tree_depths(s.heads), predicted))
        if 5 <= len(s) <= 50 and not np.isnan(correlation):
            by_length.setdefault(len(s), []).append(correlation)
    return float(np.mean([np.mean(values) for values in by_length.values()]))
    ### END SOLUTION


# %% nbgrader={"grade_id": "nspr_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 0}
check.nspr(nspr)
### BEGIN HIDDEN TESTS
check.nspr(nspr, seed=610)
### END HIDDEN TESTS

# %% [markdown] id="root_text"
# ### Root accuracy ({{points:root_accuracy}})
#
# The share of sentences, of any length, whose shallowest predicted word is the root word. Treat punctuation as infinitely deep, and let the first word win a tie. So in a sentence that is all punctuation, the first word is chosen.


# %% nbgrader={"grade_id": "root_accuracy", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def root_accuracy(depths: list[np.ndarray], sentences: list[Sentence]) -> float:
    """A fraction from 0 to 1."""
    ### BEGIN SOLUTION
    right = 0
    for predicted, s in zip(depths, sentences, strict=True):
        chosen = np.where(np.array(s.upos) != "PUNCT", predicted, np.inf).argmin()
        right += s.heads[chosen] == 0
    return right / len(sentences)
    ### END SOLUTION


# %% nbgrader={"grade_id": "root_accuracy_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 0}
check.root_accuracy(root_accuracy)
### BEGIN HIDDEN TESTS
check.root_accuracy(root_accuracy, seed=611)
### END HIDDEN TESTS

# %% [markdown] id="full_table_text"
# With those six functions, this cell gives section 6.6's table with all four of the paper's columns.

# %% id="full_table" tags=["demo"]
depth = Probe(tree_depths, depth_probe, depth_loss)
depth.try_out()
depths = {"LINEAR": linear_baseline(dev)[1], "the parser's own trees": [*map(tree_depths, trees)]}
for name, vectors in progress(controls.items(), "probing"):
    depths[name] = depth.fit_and_predict(train, vectors)


def row(name: str, distances: list[np.ndarray], depths: list[np.ndarray]) -> str:
    return (
        f"| {name} | {100 * uuas(distances, dev):.1f} | {dspr(distances, dev):.2f} "
        f"| {100 * root_accuracy(depths, dev):.1f} | {nspr(depths, dev):.2f} |"
    )


header = f"| {title(TREEBANK)} dev | UUAS | DSpr | root % | NSpr |\n|---|--:|--:|--:|--:|"
rows = [row(name, distances[name], depths[name]) for name in progress(distances, "scoring")]
display(Markdown("\n".join([header, *rows])))
plots.depths(gold.words, tree_depths(gold.heads), depths["parser"][CHOSEN])

# %% [markdown] id="encoder_text"
# ## 6.10 Optional: larger models
#
# BERT was trained only to fill in missing words, and GPT-2 only to predict the next one. Here is what these probes find in each of their layers. We measured it for you, on English, with the settings of section 6.6, and with the mean of each word's pieces. These models read words alone, so do not set their scores against your parser's, which had gold tags and was trained on trees.

# %% id="layers" tags=["demo"]
plots.layers()

# %% [markdown] id="layers_text"
# Both curves rise and then fall. Layer 0 holds only a word and its position, and that is already worth over 50 UUAS, since most edges are short. The tree is easiest to read a little past the middle, and fades as the last layers turn to the word that they must predict.
#
# GPT-2 reads from left to right, so a word's vector cannot depend on anything after it. In *the old man the boats*, the vector for *man* is the one that it has in *the old man slept*. Yet GPT-2 reaches 70.6 UUAS, where BERT-large reaches 76.4, and BERT-base, which is about GPT-2's size, 76.2. It finds the root as often as either.
#
# How can a word know so much of a tree that is not finished? A distance is read from two vectors, and the later word has seen the earlier one and everything between them. A word can also say what it expects: *the* is waiting for a noun. What GPT-2 cannot do is go back and change its mind, and you met that limit in your greedy parser. The models also differ in their text and their word pieces, so the gap is not all the price of reading one way.
#
# ### Run one yourself
#
# This needs a download of 440 MB, 2 GB of disk for the cached vectors, and about a quarter of an hour. It uses each word's first piece, unless you pass `pool=` your `pool_pieces`. `openai-community/gpt2` needs about as much, and `google-bert/bert-large-cased` three times that. Those read English: for another language, try `google-bert/bert-base-multilingual-cased`.

# %% id="encoder" tags=["demo"]
from assignment2.encoder import encoder_layers

RUN_ENCODER, MODEL = False, "google-bert/bert-base-cased"

if RUN_ENCODER:
    by_layer = {}
    for layer, vectors in enumerate(encoder_layers(train + dev, MODEL)):
        by_layer[layer] = uuas(distance.fit_and_predict(train, vectors), dev)
        print(f"layer {layer}: UUAS {100 * by_layer[layer]:.1f}")
    plots.curve(by_layer, "layer (0 is the embeddings)", f"{MODEL} on {title(TREEBANK)}")

# %% [markdown] id="elmo_text"
# ### ELMo
#
# ELMo (Peters and others, 2018) is the other model that Hewitt and Manning probed. It spells out each word, and then reads the sentence with two layers of LSTMs in each direction. Its layer 0 knows no context, so the paper built its controls from that: ELMo0 is layer 0 as it is, and DECAY0 and PROJ0 are made from it as ours were from the parser's embeddings. On the Penn Treebank, the paper's UUAS is 26.8, 51.7 and 59.8 for those three, and 77.0 for layer 1.
#
# To try it, run `pip install h5py`, and give the paths of a published ELMo's two files, its `.hdf5` weights and its `.json` options. With the full-sized model, this needs about 2 GB of memory.

# %% id="elmo" tags=["demo"]
from assignment2 import elmo

ELMO_WEIGHTS, ELMO_OPTIONS = "", ""

if ELMO_WEIGHTS:
    read = elmo.layers(ELMO_WEIGHTS, ELMO_OPTIONS, [s.words for s in train + dev])
    spelt, first, second = ([torch.from_numpy(x[layer]) for x in read] for layer in range(3))
    sources = {"ELMo0": spelt, "DECAY0": decay0(spelt), "PROJ0": proj0(spelt, spelt[0].shape[1])}
    rows = [header]
    for name, vectors in (sources | {"ELMo1": first, "ELMo2": second}).items():
        rows.append(row(name, *(p.fit_and_predict(train, vectors) for p in (distance, depth))))
    display(Markdown("\n".join(rows)))

# %% [markdown] id="end"
# To hand in, save every notebook, and run `assignment2 submit` in a terminal. On Colab, run the cell below instead. {{remaining}}

# %% id="hand_in" tags=["demo"]
from assignment2.colab import hand_in

hand_in()  # anywhere but on Colab, this does nothing
