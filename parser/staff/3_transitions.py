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
# # 3. Parsing with a stack
#
# *Dog bites man* and *man bites dog* have the same words. To say who did what to whom, a program needs to know which word goes with which, and that is what a **parse** records. People use parses to pull facts out of medical papers and contracts, to search text by its grammar, to compare languages, and to test what a language model has learned.
#
# A dependency tree gives every word one **head**, the word that it depends on. One word depends on an imaginary word, ROOT. In this notebook you build such trees one move at a time. There is no learning yet: the next notebook trains a network to choose the moves. The examples here are English, and the moves are the same in any language.
#
# **You will learn to** read a dependency tree, build one with a stack, and turn a tree into the moves that a network can learn. **It takes** about two and a half hours.
#
# **Readings,** none of which you need in order to finish:
#
# - Jurafsky and Martin, [Speech and Language Processing](https://web.stanford.edu/~jurafsky/slp3/), the chapter on dependency parsing
# - Nivre (2004), [Incrementality in deterministic dependency parsing](https://aclanthology.org/W04-0308/)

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

# %% [markdown] id="my_name_text" tags=["first", "for:moves_by_hand", "for:case_1", "for:case_2", "for:case_3", "for:case_4", "for:case_5", "for:case_6"]
# **Type your full name** in the next cell, as your course knows it, and run the cell. It chooses the sentence that you parse by hand and the wrong parses that you correct, so yours are not your neighbour's. Leave it as it is once you have answered, since another name has other cases.

# %% id="my_name" tags=["demo", "first", "for:moves_by_hand", "for:case_1", "for:case_2", "for:case_3", "for:case_4", "for:case_5", "for:case_6"]
MY_NAME = ""

# %% id="course"
TREEBANK = "ewt"  # "practice" is small and synthetic, and needs no download
TERM = ""  # with your name, this chooses your cases

# %% id="imports"
from collections.abc import Callable

import numpy as np

from assignment2.cases import sentence_to_parse
from assignment2.checks import transitions as check
from assignment2.diagrams import draw_tree
from assignment2.transitions import LEFT, MOVES, RIGHT, ROOT, SHIFT, Configuration
from assignment2.treebank import sentence
from assignment2.viewer import replay

# %% [markdown] id="play_text"
# ## A parse to play with
#
# Here is a weak parser, which only counts how often two parts of speech are joined. With its tree comes what a program could read off it: each verb, with the phrases that depend on it. Put in a sentence of your own, in the language of {{treebank}}, and find one that it gets wrong. That will not take long, and by notebook 5b you will have a far better one. The first run takes about twenty seconds.

# %% id="play" tags=["demo"]
from IPython.display import display

from assignment2 import load_treebank
from assignment2.baseline import baseline_parse, who_did_what
from assignment2.tagger import cached_tagger

TEXT = "The old dog chased a cat into the garden."

trees = load_treebank(TREEBANK, "train")
(guess,) = baseline_parse(trees, [cached_tagger(trees).read(TEXT)])
display(draw_tree(guess))
print(who_did_what(guess))

# %% [markdown] id="first_tree_text"
# ## Reading a tree

# %% id="first_tree" tags=["demo"]
owls = sentence("Owls hunt mice", heads=[2, 0, 2], labels="nsubj root obj")
draw_tree(owls)

# %% [markdown] id="system_text"
# Arrows run from head to dependent, and each has a label, such as `nsubj` for a subject. Words are numbered from 1 and ROOT is 0, so a tree is a list: **the head of word `w` is `heads[w - 1]`**.
#
# ## 3.1 The three moves
#
# An *arc-standard* parser holds a **stack**, a **buffer** of words not yet read, and the **arcs** made so far. Together they are a *configuration*. Call the top of the stack s1, the word under it s2, and the front of the buffer b1.
#
# | move | what it does |
# |---|---|
# | `SHIFT` | moves b1 from the buffer to the top of the stack |
# | `LEFT` | makes s2 a dependent of s1, and removes s2 from the stack |
# | `RIGHT` | makes s1 a dependent of s2, and removes s1 from the stack |
#
# A parse starts with ROOT on the stack and every word in the buffer. It ends with ROOT alone and the buffer empty.
#
# {{hint}}| stack | buffer | move | new arc |
# |---|---|---|---|
# | ROOT | Owls hunt mice | `SHIFT` | |
# | ROOT Owls | hunt mice | `SHIFT` | |
# | ROOT Owls hunt | mice | `LEFT` | hunt → Owls |
# | ROOT hunt | mice | `SHIFT` | |
# | ROOT hunt mice | | `RIGHT` | hunt → mice |
# | ROOT hunt | | `RIGHT` | ROOT → hunt |
# | ROOT | | | |{{/hint}}
#
# ### A parse by hand ({{points:moves_by_hand}})
#
# List the moves that build the tree below. Where two orders would work, make each arc as early as you can.{{hint}} Remember that a word which has left the stack can take no more dependents.{{/hint}}

# %% id="ravens" tags=["demo"]
my_sentence = sentence_to_parse(MY_NAME, TERM)
draw_tree(my_sentence)


# %% nbgrader={"grade_id": "moves_by_hand", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def moves_by_hand() -> list[str]:
    """The moves for your sentence, as a list such as [SHIFT, SHIFT, ...]."""
    ### BEGIN SOLUTION
    return [SHIFT, SHIFT, LEFT, SHIFT, SHIFT, SHIFT, LEFT, RIGHT, RIGHT, RIGHT]
    ### END SOLUTION


# %% nbgrader={"grade_id": "moves_by_hand_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2} tags=["form", "case:0"]
check.moves_by_hand(moves_by_hand)  # the form only; after 3.3 you can watch your moves
### BEGIN HIDDEN TESTS
_right = "shift shift left shift shift shift left right right right".split()
check.moves_by_hand(moves_by_hand, _right)  # grading sets _right for the student's own sentence
### END HIDDEN TESTS

# %% [markdown] id="count_text"
# ### How long is a parse? ({{points:count_moves}})
#
# The number of moves decides how fast the parser is. How many does a sentence of $n$ words take, not counting ROOT as a word?


# %% nbgrader={"grade_id": "count_moves", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def count_moves(n: int) -> int:
    """The number of moves in a complete parse of n words."""
    ### BEGIN SOLUTION
    return 2 * n  # each word is shifted once, and removed once
    ### END SOLUTION


# %% nbgrader={"grade_id": "count_moves_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1} tags=["form"]
check.count_moves(count_moves)
### BEGIN HIDDEN TESTS
check.count_moves(count_moves, {1: 2, 2: 4, 7: 14, 113: 226})
### END HIDDEN TESTS

# %% [markdown] id="legal_text"
# ## 3.2 Which moves are legal? ({{points:legal_moves}})
#
# A network will sometimes favour a move that makes no sense. If we rule those out, every parse ends in a tree, however badly the network was trained. The rules:
#
# - A move needs the words that it acts on.
# - ROOT is never a dependent.
# - ROOT takes exactly one dependent, in the very last move.
#
# {{hint}}So with the stack `[0, 2]` and the buffer `[3]`, only `SHIFT` is legal. {{/hint}}In a finished parse, no move is legal.
#
# In code, a `Configuration` holds words as their numbers:
#
# | | |
# |---|---|
# | `config.stack` | a list; s1 is `stack[-1]` |
# | `config.buffer` | a `deque`; b1 is `buffer[0]`, and `buffer.popleft()` removes and returns it |
# | `config.arcs` | `(head, dependent, label)` for each arc so far |
# | `config.left[w]`, `config.right[w]` | word `w`'s dependents so far on that side, nearest first |
# | `config.attach(head, dependent, label)` | records an arc in the three above; stack and buffer stay as they are |
# | `config.finished` | whether the parse has ended |


# %% nbgrader={"grade_id": "legal_moves", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def legal_moves(config: Configuration) -> tuple[bool, bool, bool]:
    """Whether SHIFT, LEFT and RIGHT are legal, in that order, each as True or False."""
    ### BEGIN SOLUTION
    two_words = len(config.stack) > 2
    last_move = len(config.stack) == 2 and not config.buffer
    return bool(config.buffer), two_words, two_words or last_move
    ### END SOLUTION


# %% nbgrader={"grade_id": "legal_moves_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check.legal_moves(legal_moves)
### BEGIN HIDDEN TESTS
check.legal_moves(legal_moves, seed=301)
### END HIDDEN TESTS

# %% [markdown] id="apply_text"
# ## 3.3 Making a move ({{points:apply_move}})
#
# This function does change its argument: it updates `config` in place, since copying it at every move would make parsing quadratic. You may assume that the move is legal.{{hint}} From the stack `[0, 1, 2]`, `LEFT` with the label `"nsubj"` leaves the stack `[0, 2]` and records the arc `(2, 1, "nsubj")`.{{/hint}}


# %% nbgrader={"grade_id": "apply_move", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def apply_move(config: Configuration, move: str, label: str = "") -> None:
    """Make one move, in place. SHIFT ignores the label."""
    ### BEGIN SOLUTION
    if move == SHIFT:
        config.stack.append(config.buffer.popleft())
    else:
        dependent = config.stack.pop(-2 if move == LEFT else -1)
        config.attach(config.stack[-1], dependent, label)
    ### END SOLUTION


# %% nbgrader={"grade_id": "apply_move_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check.apply_move(apply_move)
### BEGIN HIDDEN TESTS
check.apply_move(apply_move, seed=302)
### END HIDDEN TESTS

# %% [markdown] id="replay_text" tags=["for:moves_by_hand"]
# Step through your parse by hand, as your `apply_move` makes it. It says where the moves go wrong, if they do. Use the buttons, or the arrow keys on the slider.

# %% id="replay" tags=["demo", "for:moves_by_hand"]
replay(my_sentence, moves_by_hand(), apply_move)


# %% [markdown] id="oracle_text"
# ## 3.4 The oracle ({{points:oracle}})
#
# A treebank has trees, but the network must be trained on moves. The **oracle** translates: given a configuration and the gold (correct) tree, it names the next move. It takes the first of these that applies:
#
# 1. `LEFT`, if s2's gold head is s1. ROOT has no head.
# 2. `RIGHT`, if s1's gold head is s2 **and** s1 already has all its gold dependents.
# 3. `SHIFT`.
#
# An arc's label is its dependent's gold label.{{hint}} In *Ravens steal scraps of bread*, with *steal scraps* on top of the stack, the arc steal → scraps is in the tree, but *scraps* is still waiting for *bread*. So the oracle says `(SHIFT, "")`.{{/hint}}
#
# You may assume that the configuration was reached by following the oracle and is not finished.


# %% nbgrader={"grade_id": "oracle", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def oracle(config: Configuration, heads: list[int], labels: list[str]) -> tuple[str, str]:
    """The next (move, label). Word w has heads[w - 1] and labels[w - 1]. SHIFT's label is ""."""
    ### BEGIN SOLUTION
    if len(config.stack) > 1:
        s2, s1 = config.stack[-2:]
        if s2 != ROOT and heads[s2 - 1] == s1:
            return LEFT, labels[s2 - 1]
        if heads[s1 - 1] == s2 and len(config.left[s1] + config.right[s1]) == heads.count(s1):
            return RIGHT, labels[s1 - 1]
    return SHIFT, ""
    ### END SOLUTION


# %% nbgrader={"grade_id": "oracle_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 4}
check.oracle(oracle)
### BEGIN HIDDEN TESTS
check.oracle(oracle, seed=303)
### END HIDDEN TESTS

# %% [markdown] id="projective_text"
# These moves only ever join neighbours on the stack, so they build only **projective** trees, in which no arcs cross. A few real trees are not projective. For training we *lift* a crossing arc to its head's head until nothing crosses, which is better than losing the sentence:

# %% id="lifting" tags=["demo"]
from dataclasses import replace

from assignment2.trees import lift

parcel = sentence("A parcel came for the twins", [2, 3, 0, 6, 6, 2], "det nsubj root case det nmod")
draw_tree(parcel, replace(parcel, heads=lift(parcel.heads)), names=("gold", "lifted"))


# %% [markdown] id="batches_text"
# ## 3.5 Many sentences at once ({{points:parse_batches}})
#
# A **greedy** parser makes the best-scoring legal move and never looks back. A network scores 500 configurations in far less time than 500 separate calls would take, so we advance a batch of parses in step:
#
# 1. Take up to `batch_size` unfinished configurations, and call `score` once on that list.
# 2. In each of them, make the legal move with the highest score, with its label.
# 3. Repeat until every parse is finished. None is finished at the start, and short sentences finish first. You may refill the batch or let it shrink, but never score a finished parse or an empty list.
#
# `score(batch)` returns `scores, labels`. Row `i` of each belongs to `batch[i]`, with an entry for each of `MOVES`, which is `(SHIFT, LEFT, RIGHT)`. `scores` is an array of shape `(len(batch), 3)` and may be negative; in a tie, any of the best will do. `labels` is a list of triples.{{hint}} If the scores are `[5, -1, -2]`, the labels `("", "det", "obj")`, the stack `[0, 1, 2]` and the buffer empty, the move is `LEFT` with `"det"`.{{/hint}}
#
# Use the `legal_moves` and `apply_move` that are passed in. The configurations change in place, but the list `configs` must keep its items and order. Ten times the sentences should take ten times the work, so do not look through all of them at every step.


# %% nbgrader={"grade_id": "parse_batches", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def parse_batches(
    configs: list[Configuration],
    score: Callable,
    batch_size: int,
    legal_moves: Callable,
    apply_move: Callable,
) -> list[Configuration]:
    """Finish every parse, and return the configurations in the order given."""
    ### BEGIN SOLUTION
    for start in range(0, len(configs), batch_size):
        batch = configs[start : start + batch_size]
        while batch := [config for config in batch if not config.finished]:
            scores, labels = score(batch)
            legal = [legal_moves(config) for config in batch]
            best = np.where(legal, scores, -np.inf).argmax(axis=1)
            for config, i, its_labels in zip(batch, best, labels, strict=True):
                apply_move(config, MOVES[i], its_labels[i])
    return configs
    ### END SOLUTION


# %% nbgrader={"grade_id": "parse_batches_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 4}
check.parse_batches(parse_batches)
### BEGIN HIDDEN TESTS
check.parse_batches(parse_batches, seed=304)
### END HIDDEN TESTS

# %% [markdown] id="random_text"
# Even random scores now give a tree. Run this cell a few times. All that is missing is a good `score`.


# %% id="random_parse" tags=["demo"]
def random_scores(batch: list[Configuration]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
    return np.random.rand(len(batch), 3), [("", "", "")] * len(batch)


ravens = sentence("Ravens steal scraps of bread", [2, 0, 2, 5, 3], "nsubj root obj case nmod")
(config,) = parse_batches([Configuration(len(ravens))], random_scores, 1, legal_moves, apply_move)
guess = replace(ravens, heads=config.heads, labels=config.labels[1:-1])
draw_tree(ravens, guess, names=("gold", "random"))

# %% [markdown] id="end"
# Save this notebook, because `4_parser` reads your four functions from the saved file.
