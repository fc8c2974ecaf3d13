# ---
# jupyter:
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
# # 4. A neural dependency parser
#
# You have the moves, and an oracle that turns a treebank into examples of them. Now you train a network to choose the move, after Chen and Manning (2014), on {{treebank}}. On English, training takes about a quarter of a minute.
#
# The score is **UAS**, the unlabelled attachment score: the percentage of words that get the right head. **LAS** also asks for the right label. Your goal is **{{gate}} UAS** on the development set, or *dev*, which is kept apart from the training trees. If your exercises are right, the settings given will get you there. On English, that is about one wrong head in every nine words. Parsers that are built on large pretrained models do a few points better, and need no tags.
#
# The parser reads each word's *gold* tags, the ones that the treebank gives it. For the English *sold* they might be UPOS `VERB` (a part of speech), XPOS `VBD` (a finer one) and FEATS `Tense=Past` (its morphology). The three are read together as one tag, and a combination that is rare or new is read as the common one most like it. Notebook 5b shows what that is worth.
#
# **You will learn to** write a network and its training step in PyTorch, score a parser, and read a learning curve. **It takes** about three hours.
#
# **Readings,** none of which you need in order to finish:
#
# - Chen and Manning (2014), [A fast and accurate dependency parser using neural networks](https://aclanthology.org/D14-1082/)
# - PyTorch's tutorial, [Learn the basics](https://pytorch.org/tutorials/beginner/basics/intro.html)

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
TREEBANK = "ewt"  # "practice" is small and synthetic: try it while you debug
GATE = 88.0
EPOCHS = 4
SEED = 0

# %% id="imports"
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import nn

from assignment2 import Sentence, attachment_scores, load_answers, load_treebank, write_treebank
from assignment2.checks import parser as check
from assignment2.datasets import title
from assignment2.features import Group
from assignment2.parsing import ParserCode
from assignment2.recipe import Recipe
from assignment2.training import train_parser
from assignment2.transitions import NONE, Configuration

recipe = Recipe(epochs=EPOCHS, seed=SEED)


# %% [markdown] id="core_text"
# ## 4.1 What the network looks at ({{points:core_positions}})
#
# A network needs an input of fixed size, and a configuration has none. So we pick out the ten words that matter most for the next move, in this order:
#
# | s1, s2, s3 | b1, b2, b3 | s1.l1, s1.r1, s2.l1, s2.r1 |
# |---|---|---|
# | the top three of the stack | the first three of the buffer | the leftmost and the rightmost dependent so far of s1, then of s2 |
#
# `l1` is the *farthest* dependent on a word's left, and `r1` the farthest on its right. ROOT counts as a word on the stack. For a word that is not there, use the constant `NONE`, which is −1. It is safe as an index: `config.left[NONE]` and `config.right[NONE]` are empty.
#
# {{hint}}Suppose that the stack is `[0, 3, 4]`, the buffer is `[5]`, and word 3 has taken words 2 and 1, so that `config.left[3]` is `(2, 1)`. The answer is `[4, 3, 0, 5, NONE, NONE, NONE, NONE, 1, NONE]`.{{/hint}}
#
# This runs before every move of a training run, so a short answer saves you time.{{hint}} A `deque` can be indexed but not sliced.{{/hint}}


# %% nbgrader={"grade_id": "core_positions", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def core_positions(config: Configuration) -> list[int]:
    """The numbers of s1, s2, s3, b1, b2, b3, s1.l1, s1.r1, s2.l1 and s2.r1."""
    ### BEGIN SOLUTION
    s3, s2, s1 = ([NONE, NONE] + config.stack[-3:])[-3:]
    positions = [s1, s2, s3]
    for i in range(3):
        positions.append(config.buffer[i] if i < len(config.buffer) else NONE)
    for children in (config.left[s1], config.right[s1], config.left[s2], config.right[s2]):
        positions.append(children[-1] if children else NONE)
    return positions
    ### END SOLUTION


# %% nbgrader={"grade_id": "core_positions_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check.core_positions(core_positions)
### BEGIN HIDDEN TESTS
check.core_positions(core_positions, seed=401)
### END HIDDEN TESTS

# %% [markdown] id="network_text"
# ## 4.2 The network ({{points:ParserNetwork}})
#
# Provided code takes your ten positions, adds five more, such as the next verb in the buffer, and looks up four **groups** of features. Each feature is the number of a symbol, and each group has one table of embeddings, with a row for each symbol.
#
# | group | features | embedding size |
# |---|---|---|
# | the words at seven of your positions, lowercased | 7 | 16 |
# | the tags at all 15 positions | 15 | 16 |
# | the labels of dependents attached so far | 6 | 4 |
# | counts, such as the distance from s2 to s1 | 3 | 8 |
#
# The network looks up every embedding and concatenates them into one row $x$, here of width $D = 7 \cdot 16 + 15 \cdot 16 + 6 \cdot 4 + 3 \cdot 8 = 400$. Then
#
# $$h = \operatorname{ReLU}(xW + b_1) \qquad\qquad \text{logits} = \operatorname{dropout}(h)\, U + b_2$$
#
# ReLU replaces each negative entry with 0, and *logits* are scores that have not been through softmax. For a batch of $B$ configurations, $x$ is $(B, D)$, $W$ is $(D, \text{hidden})$ and $U$ is $(\text{hidden}, \text{classes})$. There is a class for `SHIFT`, and one for `LEFT` and for `RIGHT` with each label.
#
# {{hint}}In torch, a network is a subclass of `nn.Module`. It makes its parameters in `__init__` and uses them in `forward`, and calling the object runs `forward`. Here is a smaller one, which gives each symbol two scores:
#
# ```python
# class Tiny(nn.Module):
#     def __init__(self):
#         super().__init__()
#         self.table = nn.Parameter(torch.randn(100, 8))  # 100 rows, N(0, 1)
#         self.layer = nn.Linear(8, 2)                    # holds a weight and a bias
#
#     def forward(self, ids):                             # ids has shape (B,)
#         return self.layer(self.table[ids])              # (B, 8), then (B, 2)
# ```
#
# You will also want `torch.cat(tensors, dim=1)` and `torch.relu`.{{/hint}}
#
# - **Sizes** come from the arguments. Each `Group` has `.features`, `.symbols` and `.size`, and its table has shape `(symbols, size)`. `ids[g]` holds group `g`'s symbol numbers, with shape `(B, features)`.
# - **Initialisation** is prescribed. Embeddings are normal, with mean 0 and standard deviation 0.1. Each layer's weights and bias are uniform within $\pm 1/\sqrt{\text{its inputs}}$, which is what `nn.Linear(inputs, outputs)` gives you.
# - **Parameters** are found by torch only if they are attributes of the module, or are inside an `nn.ParameterList` or `nn.ModuleList` that is.
# - **Dropout** goes in `forward` only, so that `hidden_state` can be studied without noise. Your own is passed in, and is called as `dropout(h, p_drop, self.training)`; torch's would do as well.
# - **Speed**: do not loop over the batch.{{hint}} `table[ids[g]].flatten(1)` gives one group's part of $x$, and `table.index_select(0, ids[g].flatten()).view(B, -1)` gives the same and trains faster. `nn.Embedding` with `nn.init.normal_` works too.{{/hint}}


# %% nbgrader={"grade_id": "ParserNetwork", "grade": false, "solution": true, "locked": false, "schema_version": 3}
class ParserNetwork(nn.Module):
    def __init__(
        self, groups: list[Group], hidden: int, classes: int, p_drop: float, dropout: Callable
    ) -> None:
        super().__init__()
        ### BEGIN SOLUTION
        self.tables = nn.ParameterList(0.1 * torch.randn(g.symbols, g.size) for g in groups)
        self.hidden = nn.Linear(sum(g.features * g.size for g in groups), hidden)
        self.output = nn.Linear(hidden, classes)
        self.p_drop, self.dropout = p_drop, dropout
        ### END SOLUTION

    def hidden_state(self, ids: list[torch.Tensor]) -> torch.Tensor:
        """h, of shape (B, hidden), without dropout."""
        ### BEGIN SOLUTION
        embeddings = [
            table.index_select(0, group.flatten()).view(len(group), -1)
            for table, group in zip(self.tables, ids, strict=True)
        ]
        x = torch.cat(embeddings, dim=1)
        return torch.relu(self.hidden(x))
        ### END SOLUTION

    def forward(self, ids: list[torch.Tensor]) -> torch.Tensor:
        """The logits, of shape (B, classes)."""
        ### BEGIN SOLUTION
        h = self.dropout(self.hidden_state(ids), self.p_drop, self.training)
        return self.output(h)
        ### END SOLUTION


# %% nbgrader={"grade_id": "ParserNetwork_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 6}
check.network(ParserNetwork)
### BEGIN HIDDEN TESTS
check.network(ParserNetwork, seed=403)
### END HIDDEN TESTS

# %% [markdown] id="optimizer_text"
# ## 4.3 The optimizer ({{points:make_optimizer}})
#
# This exercise and the one in 4.5 are short, and mostly a matter of knowing torch. Your parser needs both.
#
# `torch.optim.AdamW` is the Adam that you wrote, plus *weight decay*: each step also shrinks every parameter a little towards zero. Make one with the learning rate and the decay that you are given, leaving $\beta_1$, $\beta_2$ and $\epsilon$ at their defaults. `groups` goes in as its first argument, as it is: a group may bring settings of its own, which is how embeddings can learn faster. Adding `fused=True` gives the same steps faster.


# %% nbgrader={"grade_id": "make_optimizer", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def make_optimizer(groups: list[dict], lr: float, weight_decay: float) -> torch.optim.Optimizer:
    """AdamW over these groups of parameters."""
    ### BEGIN SOLUTION
    return torch.optim.AdamW(groups, lr=lr, weight_decay=weight_decay, fused=True)
    ### END SOLUTION


# %% nbgrader={"grade_id": "make_optimizer_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 0}
check.make_optimizer(make_optimizer)
### BEGIN HIDDEN TESTS
check.make_optimizer(make_optimizer, seed=404)
### END HIDDEN TESTS

# %% [markdown] id="step_text"
# ## 4.4 One training step ({{points:train_step}})
#
# The loss is notebook 1's cross-entropy, averaged over the batch, with one change. **Label smoothing** takes a share $s$ of the target away from the gold class and spreads it evenly over all the classes, so the network is never pushed to be certain.{{hint}} With four classes and $s = 0.2$, the target $(0, 1, 0, 0)$ becomes $(0.05, 0.85, 0.05, 0.05)$. `F.cross_entropy(logits, gold, label_smoothing=s)` does all of that, softmax included.{{/hint}}
#
# This time torch derives the gradients. Make one update from this batch's gradients alone, with the network in training mode, whatever mode it comes in.{{hint}} You need these calls, in an order that you should work out:
#
# | call | what it does |
# |---|---|
# | `loss.backward()` | *adds* the loss's gradient to each parameter's `.grad` |
# | `network(ids)` | runs `forward` |
# | `network.train()` | sets `network.training`, which turns dropout on |
# | `optimizer.step()` | updates the parameters from their `.grad` |
# | `optimizer.zero_grad()` | clears every `.grad` |{{/hint}}


# %% nbgrader={"grade_id": "train_step", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def train_step(
    network: nn.Module,
    optimizer: torch.optim.Optimizer,
    ids: list[torch.Tensor],
    gold: torch.Tensor,
    smoothing: float,
) -> tuple[float, torch.Tensor]:
    """Update the network on one batch, whose gold classes have shape (B,).

    Return the loss as a float (see `.item()`), and the logits that it was computed from.
    """
    ### BEGIN SOLUTION
    network.train()
    optimizer.zero_grad()
    logits = network(ids)
    loss = F.cross_entropy(logits, gold, label_smoothing=smoothing)
    loss.backward()
    optimizer.step()
    return loss.item(), logits.detach()
    ### END SOLUTION


# %% nbgrader={"grade_id": "train_step_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 3}
check.train_step(train_step)
### BEGIN HIDDEN TESTS
check.train_step(train_step, seed=405)
### END HIDDEN TESTS

# %% [markdown] id="predict_text"
# ## 4.5 Predicting ({{points:predict}})
#
# Parsing needs probabilities, the same ones every time, and no gradients, whatever mode the network comes in.{{hint}} `network.eval()` turns dropout off, and inside `with torch.no_grad():` nothing is recorded. Logits of $(0, \ln 3)$ should come back as $(0.25, 0.75)$.{{/hint}}


# %% nbgrader={"grade_id": "predict", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def predict(network: nn.Module, ids: list[torch.Tensor]) -> torch.Tensor:
    """The probability of each class, with shape (B, classes)."""
    ### BEGIN SOLUTION
    network.eval()
    with torch.no_grad():
        return network(ids).softmax(dim=1)
    ### END SOLUTION


# %% nbgrader={"grade_id": "predict_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 0}
check.predict(predict)
### BEGIN HIDDEN TESTS
check.predict(predict, seed=406)
### END HIDDEN TESTS

# %% [markdown] id="uas_text"
# ## 4.6 Keeping score ({{points:uas}})
#
# Before you chase a number, know what it counts. UAS is the percentage of all the words in a treebank whose predicted head is their gold head. Punctuation counts, and so does the word that depends on ROOT. Labels do not matter. `gold` and `predicted` have the same sentences in the same order, and a sentence `s` has the list `s.heads`. Do the counting yourself, without `attachment_scores`.{{hint}}
#
# One sentence has 1 of its 2 heads right, and another has all 6 of its 6. UAS is 87.5, and not 75.{{/hint}}


# %% nbgrader={"grade_id": "uas", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def uas(gold: list[Sentence], predicted: list[Sentence]) -> float:
    """A percentage, from 0 to 100, that is not rounded."""
    ### BEGIN SOLUTION
    pairs = zip(gold, predicted, strict=True)
    is_right = [a == b for g, p in pairs for a, b in zip(g.heads, p.heads, strict=True)]
    return 100 * sum(is_right) / len(is_right)
    ### END SOLUTION


# %% nbgrader={"grade_id": "uas_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check.uas(uas)
### BEGIN HIDDEN TESTS
check.uas(uas, seed=407)
### END HIDDEN TESTS

# %% [markdown] id="together_text"
# ## 4.7 Train it ({{points:gate}})
#
# The next cell gathers your code, reading notebooks 2 and 3 **as they were last saved**. The rehearsal under it takes a few seconds, and says whether the real run is likely to fail.


# %% id="together"
def parser_code() -> ParserCode:
    two, three = load_answers("2_adam_dropout.ipynb"), load_answers("3_transitions.ipynb")
    return ParserCode(
        dropout=two.dropout,
        legal_moves=three.legal_moves,
        apply_move=three.apply_move,
        oracle=three.oracle,
        parse_batches=three.parse_batches,
        core_positions=core_positions,
        network=ParserNetwork,
        make_optimizer=make_optimizer,
        train_step=train_step,
        predict=predict,
    )


# %% id="rehearsal" tags=["demo"]
check.rehearsal(parser_code())

# %% [markdown] id="quick_text"
# **Quick mode.** When you are hunting a bug, a tenth of the data gives an answer in a few seconds. Expect it to score several points under the gate.

# %% id="quick" tags=["demo"]
tenth, some_dev = load_treebank(TREEBANK, "train")[::10], load_treebank(TREEBANK, "dev")[::4]
quick, _ = train_parser(parser_code(), tenth, Recipe(epochs=EPOCHS, batch_size=64))
print(f"UAS {uas(some_dev, quick.parse(some_dev)):.1f}, with gold tags")

# %% [markdown] id="gate_text"
# **The gate.** This cell trains on everything, and saves your parser for the later notebooks. A run on other settings is practice, and never replaces the parser from a real run. A dev UAS of at least {{gate}} earns all the points, and less earns none. At grading the same cell trains your parser from scratch, and also scores it on a test set that you do not have.

# %% nbgrader={"grade_id": "gate_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 8} tags=["slow", "gate"]
is_practice = check.say_if_practice(TREEBANK, GATE, recipe, course=["ewt", 88.0, 4, 0])
check.assigned_model(ParserNetwork)
train, dev = load_treebank(TREEBANK, "train"), load_treebank(TREEBANK, "dev")
parser, history = train_parser(parser_code(), train, recipe)
parsed = parser.parse(dev)
if parser.save("parser.pt", is_practice):
    write_treebank(parsed, "dev.predicted.conllu")
### BEGIN HIDDEN TESTS
write_treebank(parser.parse(load_treebank(TREEBANK, "test")), "test.predicted.conllu")
### END HIDDEN TESTS
scores = attachment_scores(dev, parsed)
print(f"dev UAS {scores.uas:.2f}, LAS {scores.las:.2f} on {title(TREEBANK)}, with gold tags")
assert scores.uas >= GATE, check.why_below(scores.uas, GATE, parser.code)

# %% id="curve" tags=["demo"]
from assignment2 import plots

history.score_each_epoch(parser, dev, train)
plots.learning_curve(history, GATE, title(TREEBANK))

# %% [markdown] id="viewer_text"
# The left panel has the cross-entropy of the gold moves on two fixed sets of sentences, without dropout or smoothing: a sample of the training trees, and dev. Both fall, and the gap between them is what the network has learned about its training sentences that does not carry over to others.
#
# Here is a sentence that your parser gets wrong, move by move. Find where it first leaves the oracle's path. Was it unsure, or confidently wrong?

# %% id="viewer" tags=["demo"]
from assignment2.attachment_errors import clearest_first, find_errors
from assignment2.viewer import step_through

wrong = clearest_first([e for e in find_errors(dev, parsed) if e.kind == "pp"], dev)
step_through(parser, dev[wrong[0].sentence - 1] if wrong else dev[0])

# %% [markdown] id="ladder_text"
# ## 4.8 Where the score comes from
#
# The *textbook recipe* has the same shape as your parser, trains for much longer, and scores far less. It is close to Chen and Manning's, except that its word embeddings start at random, where theirs were pretrained. The chart goes from its settings to ours, each step on top of those before it. It was measured **on English**, and another language may gain from other changes. Right answers score between 89 and 90 there, depending on the seed and the processor, so a step of 0.3 or less may be chance.
#
# | step | what it means |
# |---|---|
# | a schedule, and a smaller network | The learning rate starts higher, warms up and then falls to zero. For speed, the network reads 7 words rather than 18, with shorter embeddings, for 4 epochs rather than 10. |
# | word dropout | Rare words are sometimes read as unknown, so the network learns to cope without them. |
# | weight decay | This is the W in AdamW. |
# | finer tags, and labels | A tag also holds XPOS and FEATS. The network predicts labels, and reads those that it has predicted. |
# | the rest of the recipe | This adds better-placed tags, the counts and label smoothing. Examples that the network already gets right are mostly skipped. |

# %% id="ladder" tags=["demo"]
plots.ladder()

# %% [markdown] id="own_text"
# ## 4.9 Your own sentence
#
# Real text does not come with tags, so a small tagger predicts them here, and its mistakes become the parser's. The cell parses a sentence from dev. Put one of your own in its place, in the same language. If it is cut into words wrongly, give `text` as a list of words.

# %% id="own_sentence" tags=["demo"]
from assignment2.diagrams import draw_tree
from assignment2.tagger import cached_tagger

tagger = cached_tagger(train)  # slow the first time only
text = min(reversed(dev), key=lambda s: abs(len(s) - 9)).words  # or text = "..."
draw_tree(parser.parse([tagger.read(text)])[0])

# %% [markdown] id="challenge"
# ## 4.10 An open challenge
#
# This has no points. How far above your score can you get, with the same kind of network and five minutes of training? On English, 90.5 is within reach. Some ways in:
#
# - **Train differently.** `Recipe(hidden=512, epochs=8, dropout=0.3)` is a start, and `Recipe??` explains every setting. Training uses one core; on a machine that is all yours, a large network may gain from `train_parser(..., threads=4)`.
# - **Search.** A greedy parser cannot take a move back. A *beam* keeps the best few partial parses.
# - **Get a second opinion.** A parser trained on reversed sentences makes different mistakes. Several can vote on each arc, and `assignment2.baseline.best_tree` finds the tree with the most votes.
#
# Work in new cells and under new names, so that your graded answers stay as they are. Grading cuts a long experiment short, and that costs you nothing.

# %% [markdown] id="end"
# Save this notebook, then open `{{next}}`.
