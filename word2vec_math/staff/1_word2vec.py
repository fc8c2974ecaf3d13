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
# # 1. word2vec from its gradients
#
# A word2vec model learns a vector for each word by trying to predict the word's neighbours. Words that keep the same company end up with similar vectors. In this notebook you derive the gradients that do the learning, code them in NumPy, and train vectors with them.
#
# **You will learn to** derive a loss's gradients, check them against numerical ones, and keep exponentials from overflowing. **It takes** about three hours.
#
# **Readings,** none of which you need in order to finish:
#
# - Mikolov and others (2013), [Distributed representations of words and phrases and their compositionality](https://arxiv.org/abs/1310.4546)
# - Goldberg and Levy (2014), [word2vec explained](https://arxiv.org/abs/1402.3722)

# %% [markdown] id="how" tags=["first"]
# **How the notebooks work.** Run the cells from the top with Shift+Enter.
#
# - Where a cell says `YOUR CODE HERE`, replace the `raise` line with your answer. Run that cell, then the check under it. A failed check says what it tried and where to look.
# - Where a cell says YOUR ANSWER HERE, double-click it and write. LaTeX between dollar signs works.
# - Add cells freely: a notebook means what **Restart and Run All** makes of it, so a check that ticks there ticks at grading. If a cell of yours fails or runs for too long, it stops there and the next cell runs. That costs nothing unless an answer needs the rest of that cell.
# - Grading runs the same checks on other inputs, and gives credit for each property that holds.
# - A NumPy array may hold integers, as the worked examples do, and a sentence may have hundreds of words.
# - No function should change an array or a list that it is given, unless its text says so, or keep one from call to call. Nor should it change a global setting, such as a random seed, or call the checks.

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
TREEBANK = "ewt"  # "practice" is small and synthetic, and needs no download

# %% id="imports"
from collections.abc import Callable

import numpy as np

from assignment2.checks import word2vec as check


# %% [markdown] id="softmax_text"
# ## 1.1 Softmax ({{points:softmax}})
#
# Softmax turns a vector of scores $x$ into probabilities:
#
# $$\operatorname{softmax}(x)_i = \frac{e^{x_i}}{\sum_j e^{x_j}}$$
#
# {{hint}}For $x = (0, \ln 3)$ the exponentials are $(1, 3)$, and the result is $(0.25, 0.75)$.{{/hint}}
#
# Taken literally, the formula breaks on a computer: $e^{710}$ is too large for a float.{{hint}} But adding one constant to every score multiplies the top and the bottom by the same factor, and so changes nothing.{{/hint}} Your function must work for scores such as $(1000, 1001)$ or $(-1000, -1001)$.
#
# `x` may have any number of axes. Normalise along the last, using NumPy and no ready-made softmax.


# %% nbgrader={"grade_id": "softmax", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def softmax(x: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis of x, in an array of the same shape."""
    ### BEGIN SOLUTION
    exp = np.exp(x - x.max(axis=-1, keepdims=True))
    return exp / exp.sum(axis=-1, keepdims=True)
    ### END SOLUTION


# %% nbgrader={"grade_id": "softmax_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check.softmax(softmax)
### BEGIN HIDDEN TESTS
check.softmax(softmax, seed=101)
### END HIDDEN TESTS

# %% [markdown] id="model_text"
# ## 1.2 The model
#
# Each of the $V$ words in the vocabulary has two vectors of length $d$: one for when it is the **centre** word, and one for when it is an **outside** word, near the centre.
#
# | symbol | shape | meaning |
# |---|---|---|
# | $v_c$ | $(d,)$ | the vector of the centre word $c$ |
# | $U$ | $(d, V)$ | the outside vectors; word $w$'s is the column $u_w$ |
# | $z = U^\top v_c$ | $(V,)$ | a score for each word: $z_w = u_w^\top v_c$ |
# | $\hat y = \operatorname{softmax}(z)$ | $(V,)$ | the model's guess at the outside word |
# | $y$ | $(V,)$ | 1 at the word $o$ that was really there, and 0 elsewhere |
#
# So the probability of seeing $o$ near $c$, and the loss for that pair, are
#
# $$P(o \mid c) = \hat y_o = \frac{\exp(u_o^\top v_c)}{\sum_w \exp(u_w^\top v_c)} \qquad\qquad J = -\ln \hat y_o$$
#
# ### Why this is cross-entropy ({{points:cross_entropy}})
#
# The cross-entropy from a true distribution $y$ to a predicted one $\hat y$ is $-\sum_w y_w \ln \hat y_w$. Show that it equals $J$. What is the smallest value that $J$ can approach, and what must $\hat y$ look like for that?

# %% [markdown] nbgrader={"grade_id": "cross_entropy", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 2}
# $y_w$ is 0 for every word but $o$, and $y_o = 1$, so one term of the sum is left: $-\sum_w y_w \ln \hat y_w = -\ln \hat y_o = J$.
#
# Since $\hat y_o \le 1$, $J \ge 0$. It approaches 0 as $\hat y$ puts all its probability on $o$, that is, as $\hat y$ approaches $y$.
#
# === BEGIN MARK SCHEME ===
#
# - 1 [e595]: uses that $y$ is one-hot to reduce the sum to the term for $o$.
#   - For students: The step from the sum over the whole vocabulary to a single term was missing or not justified.
# - 1 [9be0]: says that the bound is 0, approached as $\hat y_o \to 1$.
#   - For students: The smallest possible loss, or the prediction that approaches it, was missing or wrong.
#
# === END MARK SCHEME ===

# %% [markdown] id="derive_v_text"
# ### The gradient for the centre vector ({{points:derive_centre}})
#
# Derive $\partial J / \partial v_c$, step by step. Write the result without a sum, in terms of $U$, $\hat y$ and $y$, and give its shape. Section 1.3's check will tell you whether it is right.
#
# {{hint}}A good start is to write $J$ in terms of the scores $z$, with the logarithm of the fraction split in two, and to find $\partial J / \partial z_w$. {{/hint}}Then write one step of gradient descent on $v_c$ with learning rate $\alpha$, and say in a sentence which way it moves $v_c$.

# %% [markdown] nbgrader={"grade_id": "derive_centre", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 3} tags=["for:naive_softmax"]
# Splitting the logarithm gives $J = -z_o + \ln \sum_w e^{z_w}$, so
#
# $$\frac{\partial J}{\partial z_w} = -y_w + \frac{e^{z_w}}{\sum_x e^{z_x}} = \hat y_w - y_w$$
#
# Each score is $z_w = u_w^\top v_c$, so $\partial z_w / \partial v_c = u_w$. By the chain rule,
#
# $$\frac{\partial J}{\partial v_c} = \sum_w (\hat y_w - y_w)\, u_w = U(\hat y - y)$$
#
# Its shape is $(d,)$, like that of $v_c$. The step is $v_c \leftarrow v_c - \alpha\, U(\hat y - y) = v_c + \alpha\,(u_o - \sum_w \hat y_w u_w)$. It moves $v_c$ towards the outside vector that was observed, and away from the average of those that the model expected.
#
# === BEGIN MARK SCHEME ===
#
# A result with no steps earns nothing for the first two items. The update $v_c - U(\hat y - y)$ does not earn the third: it drops the learning rate, and confuses the gradient with the step.
#
# - 1 [8281]: differentiates the log of the sum and recognises $\hat y_w$.
#   - For students: The derivative of the normalising term was missing or wrong, or was not related to the model's prediction.
# - 1 [eab0]: applies the chain rule and collects the sum into $U(\hat y - y)$.
#   - For students: The steps from the derivatives of the scores to one matrix expression for the centre vector were missing or wrong.
# - 0.5 [da69]: writes the update, with its minus sign and $\alpha$.
#   - For students: The update rule was missing, or was not a correct step of gradient descent.
# - 0.5 [9b51]: says that $v_c$ moves towards $u_o$, and away from the expected vector.
#   - For students: The answer did not say correctly which way the update moves the centre vector.
#
# === END MARK SCHEME ===

# %% [markdown] id="derive_u_text"
# ### The gradient for the outside vectors ({{points:derive_outside}})
#
# Find $\partial J / \partial u_w$, for $w = o$ and for $w \ne o$. Put the columns together, and write $\partial J / \partial U$ as one product of vectors, with the shape of $U$.
#
# How many columns of $U$ does one pair $(c, o)$ change, and why does that matter when $V$ is a million?

# %% [markdown] nbgrader={"grade_id": "derive_outside", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 3} tags=["for:naive_softmax"]
# $u_w$ appears only in the score $z_w$, and $\partial z_w / \partial u_w = v_c$. With $\partial J / \partial z_w = \hat y_w - y_w$ from above,
#
# $$\frac{\partial J}{\partial u_o} = (\hat y_o - 1)\, v_c \qquad\qquad \frac{\partial J}{\partial u_w} = \hat y_w\, v_c \quad (w \ne o)$$
#
# Column $w$ of the gradient is $v_c$ times entry $w$ of $\hat y - y$, which is the outer product $v_c (\hat y - y)^\top$, of shape $(d, V)$.
#
# No $\hat y_w$ is exactly 0, so all $V$ columns change. Each pair costs about $dV$ operations, and a corpus has billions of pairs.
#
# === BEGIN MARK SCHEME ===
#
# - 0.5 [6552]: derives the gradient for $w = o$.
#   - For students: The gradient for the word that was observed was missing, wrong or not derived.
# - 0.5 [e645]: derives the gradient for $w \ne o$.
#   - For students: The gradient for the other words was missing, wrong or not derived.
# - 1 [3b90]: assembles the columns into the outer product, the right way round.
#   - For students: The gradients were not put together into one matrix expression of the right shape.
# - 0.5 [ce01]: says that all $V$ columns change.
#   - For students: The answer did not say correctly how many of the outside vectors one pair changes.
# - 0.5 [f451]: concludes that the cost of every pair grows with $V$.
#   - For students: The answer did not say what that means for the cost of training.
#
# === END MARK SCHEME ===

# %% [markdown] id="naive_text"
# ## 1.3 The naive-softmax loss ({{points:naive_softmax}})
#
# Now code $J$ and the two gradients that you derived.{{hint}} To try by hand, take $d = 1$, $v_c = (1)$, $U = (0 \;\; \ln 3)$ and $o = 0$. Then $\hat y = (0.25, 0.75)$ and $J = \ln 4$, and your formulas should give about $(0.824)$ for $v_c$ and $(-0.75 \;\; 0.75)$ for $U$.{{/hint}}
#
# When the model is very wrong, $\hat y_o$ rounds to 0 and its logarithm is `-inf`, although $J$ is an ordinary number such as 2000. Compute $J$ from the scores, so that it is exact there too. Clipping $\hat y_o$ or adding a small number to it gives the wrong loss.
#
# The check compares your gradients with *numerical* ones: it nudges each entry by a tiny $h$ either way, and takes $(J(x + h) - J(x - h)) / 2h$. Yours must come from your formulas: here and in the next exercise, a numerical gradient or one from torch earns nothing.


# %% nbgrader={"grade_id": "naive_softmax", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def naive_softmax(v_c: np.ndarray, o: int, U: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
    """For v_c of shape (d,) and U of shape (d, V), return loss, grad_v (d,) and grad_U (d, V)."""
    ### BEGIN SOLUTION
    z = U.T @ v_c
    z = z - z.max()
    loss = np.log(np.exp(z).sum()) - z[o]
    error = softmax(z)
    error[o] -= 1
    return loss, U @ error, np.outer(v_c, error)
    ### END SOLUTION


# %% nbgrader={"grade_id": "naive_softmax_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 4}
check.naive_softmax(naive_softmax, integers=True)
### BEGIN HIDDEN TESTS
check.naive_softmax(naive_softmax, seed=102, integers=True)
### END HIDDEN TESTS

# %% [markdown] id="negative_text"
# ## 1.4 Negative sampling
#
# Negative sampling asks a cheaper question. It draws $K$ words $k_1, \dots, k_K$ at random, the *negatives*, and trains the model to tell the real neighbour from them:
#
# $$J = -\ln \sigma(u_o^\top v_c) - \sum_{i=1}^{K} \ln \sigma(-u_{k_i}^\top v_c) \qquad\qquad \sigma(x) = \frac{1}{1 + e^{-x}}$$
#
# The draws are independent, so a word can come up twice, and $o$ itself can come up. Every draw has its own term in the sum.
#
# Only $K + 1$ columns of $U$ take part, whatever $V$ is, and that is the saving. For simplicity, your function will still return a whole $(d, V)$ gradient, mostly zeros. The training loop in 1.6 gets the saving by handing it just the columns in play.
#
# ### Its gradients ({{points:derive_negative}})
#
# Using $\frac{d}{dx} \ln \sigma(x) = 1 - \sigma(x) = \sigma(-x)$, write down $\partial J / \partial v_c$. Then write $\partial J / \partial u_k$ for a word $k \ne o$ that was drawn $r$ times.

# %% [markdown] nbgrader={"grade_id": "derive_negative", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 1} tags=["for:negative_sampling"]
# $$\frac{\partial J}{\partial v_c} = -\sigma(-u_o^\top v_c)\, u_o + \sum_{i=1}^{K} \sigma(u_{k_i}^\top v_c)\, u_{k_i} \qquad\qquad \frac{\partial J}{\partial u_k} = r\, \sigma(u_k^\top v_c)\, v_c$$
#
# === BEGIN MARK SCHEME ===
#
# $\sigma(x) - 1$ is the same thing as $-\sigma(-x)$.
#
# - 0.5 [1869]: gives the gradient for $v_c$, with both signs right.
#   - For students: The gradient for the centre vector was missing or wrong. Check each term against a small numerical example.
# - 0.5 [df43]: gives the gradient for $u_k$, with the factor $r$.
#   - For students: The gradient for a negative word was missing or wrong. Check it for a word that is drawn more than once.
#
# === END MARK SCHEME ===

# %% [markdown] id="negative_code_text"
# ### The code ({{points:negative_sampling}})
#
# Code $J$ and its two gradients.{{hint}} To try by hand: with $v_c = (1)$, $U = (0 \;\; 0 \;\; 0)$, $o = 0$ and negatives $[2, 2]$, every $\sigma$ is $\frac12$. So $J = 3 \ln 2$, and the gradient for $U$ is $(-\frac12 \;\; 0 \;\; 1)$.{{/hint}}
#
# Large scores must work here too.{{hint}} `np.logaddexp(0, x)` computes $\ln(1 + e^x)$ without overflow, and $\sigma$ can be had from its logarithm.{{/hint}}


# %% nbgrader={"grade_id": "negative_sampling", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def negative_sampling(
    v_c: np.ndarray, o: int, negatives: list[int], U: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return loss, grad_v (d,) and grad_U (d, V). Words in `negatives` may repeat."""
    ### BEGIN SOLUTION
    words = [o, *negatives]
    signs = np.array([1] + [-1] * len(negatives))
    margins = signs * (v_c @ U[:, words])
    loss = np.logaddexp(0, -margins).sum()
    error = np.zeros(U.shape[1])
    # `error[words] += ...` would count a repeated word once.
    np.add.at(error, words, -signs * np.exp(-np.logaddexp(0, margins)))
    return loss, U @ error, np.outer(v_c, error)
    ### END SOLUTION


# %% nbgrader={"grade_id": "negative_sampling_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 5}
check.negative_sampling(negative_sampling, integers=True)
### BEGIN HIDDEN TESTS
check.negative_sampling(negative_sampling, seed=103, integers=True)
### END HIDDEN TESTS

# %% [markdown] id="skip_gram_text"
# ## 1.5 Skip-gram ({{points:skip_gram}})
#
# Skip-gram slides a window along the text. The loss of one window is the sum of the pair losses between its centre word and each word of its context:
#
# $$J_\text{window} = \sum_{o \,\in\, \text{context}} J(v_c, o, U)$$
#
# The centre vectors are the columns of $W$, which has shape $(d, V)$ like $U$, so $v_c$ is `W[:, centre]`.{{hint}} In *tea for **two** for lunch*, with two words each side, the centre is *two* and the context is *tea, for, for, lunch*: four terms, two of them for *for*.{{/hint}}
#
# Your function is handed the pair loss. `pair_loss(v_c, o, U)` returns that pair's loss, `grad_v` of shape $(d,)$ and `grad_U` of shape $(d, V)$.


# %% nbgrader={"grade_id": "skip_gram", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def skip_gram(
    centre: int, context: list[int], W: np.ndarray, U: np.ndarray, pair_loss: Callable
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the window's loss, grad_W (d, V) and grad_U (d, V). An empty context gives zeros."""
    ### BEGIN SOLUTION
    loss, grad_W, grad_U = 0.0, np.zeros(W.shape), np.zeros(U.shape)
    for o in context:
        pair, pair_grad_v, pair_grad_U = pair_loss(W[:, centre], o, U)
        loss += pair
        grad_W[:, centre] += pair_grad_v
        grad_U += pair_grad_U
    return loss, grad_W, grad_U
    ### END SOLUTION


# %% nbgrader={"grade_id": "skip_gram_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 3}
check.skip_gram(skip_gram, integers=True)
### BEGIN HIDDEN TESTS
check.skip_gram(skip_gram, seed=104, integers=True)
### END HIDDEN TESTS

# %% [markdown] id="train_text"
# ## 1.6 Train your own vectors
#
# This part has no points, and takes under half a minute. It runs gradient descent with your `skip_gram` and `negative_sampling` over the text of {{treebank}}: 20 dimensions for the 500 commonest words, and a window of one word each side.
#
# A word is drawn as a negative in proportion to its count to the power $\frac34$. By plain counts, the negatives would nearly all be words like *the*, and a rare word would seldom be pushed away from anything. The power flattens that: a word 16 times as common is drawn 8 times as often. Mikolov and others (2013) found it by experiment.

# %% id="train_vectors" tags=["demo"]
from assignment2 import load_treebank, plots
from assignment2.datasets import title
from assignment2.vectors import train_vectors

vectors = train_vectors(load_treebank(TREEBANK, "train"), skip_gram, negative_sampling)
for tag in ("NOUN", "VERB", "ADJ", "AUX", "PRON"):
    for word in vectors.examples(tag, 2):
        print(f"{word:>10}:", ", ".join(vectors.neighbours(word)))
plots.word_map(vectors, title(TREEBANK))

# %% [markdown] id="help_text"
# ## Help that you used
#
# Before you hand in, come back here and say in the next cell what help you used for the whole assignment: people, websites or language models, and what for. Write "none" if there was none. It carries no points, and helps the staff to see which parts need better teaching.

# %% [markdown] id="help_used"
# **Help that I used:**

# %% [markdown] id="end"
# The colours are parts of speech, which training never saw. With so narrow a window, two words are close when one could stand in the other's place, so the vectors pick up grammar more than topic. Try `vectors.neighbours("...")` on other common words. `vectors.words` lists them all.
#
# The parser in notebook 4 starts from the same idea: it reads words and tags as learned vectors. In notebook 5b you will give it these, and compare them with vectors from a far larger model. Save this notebook and open `{{next}}`.
