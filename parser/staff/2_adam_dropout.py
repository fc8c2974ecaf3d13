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
# # 2. Adam and dropout
#
# Plain gradient descent was enough for small word vectors. The parser needs two more tools: an optimizer that finds a good step size for each parameter, and a way to keep the network from memorising its training set. You write both here, and your `dropout` goes into your parser.
#
# **You will learn to** code Adam and dropout from their formulas, and say what each is for. **It takes** about an hour.
#
# **Readings,** none of which you need in order to finish:
#
# - Kingma and Ba (2015), [Adam: a method for stochastic optimization](https://arxiv.org/abs/1412.6980), sections 1 to 3
# - Srivastava and others (2014), [Dropout: a simple way to prevent neural networks from overfitting](https://jmlr.org/papers/v15/srivastava14a.html)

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

# %% id="imports"
import numpy as np
import torch

from assignment2.checks import optimising as check


# %% [markdown] id="adam_text"
# ## 2.1 One step of Adam ({{points:adam_step}})
#
# Adam (Kingma and Ba, 2015) keeps two running averages for each parameter: $m$, of its gradient $g$, and $v$, of $g^2$. All of $\theta$, $g$, $m$ and $v$ have one shape, and every operation is entry by entry. At step $t = 1, 2, \dots$
#
# $$m \leftarrow \beta_1 m + (1 - \beta_1)\, g \qquad\qquad v \leftarrow \beta_2 v + (1 - \beta_2)\, g^2$$
#
# Both start at 0, so early on they are too small. Dividing by the total weight that the gradients have had so far corrects that:
#
# $$\hat m = \frac{m}{1 - \beta_1^t} \qquad\qquad \hat v = \frac{v}{1 - \beta_2^t} \qquad\qquad \theta \leftarrow \theta - \alpha\, \frac{\hat m}{\sqrt{\hat v} + \epsilon}$$
#
# Books differ on where $\epsilon$ goes. Put it where this formula does, outside the root. Use NumPy, and no ready-made optimizer. As in notebook 1, an array may hold integers.
#
# {{hint}}To try by hand: at $t = 1$ with $g = 4$, $\beta_1 = 0.9$ and $\beta_2 = 0.999$, you get $m = 0.4$ and $v = 0.016$. Corrected, they are $4$ and $16$, so $\theta$ falls by almost exactly $\alpha$.{{/hint}}


# %% nbgrader={"grade_id": "adam_step", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def adam_step(
    theta: np.ndarray,
    grad: np.ndarray,
    m: np.ndarray,
    v: np.ndarray,
    t: int,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return new arrays theta, m and v. The m and v returned are not corrected. lr is α."""
    ### BEGIN SOLUTION
    m = beta1 * m + (1 - beta1) * grad
    v = beta2 * v + (1 - beta2) * grad**2
    m_hat, v_hat = m / (1 - beta1**t), v / (1 - beta2**t)
    return theta - lr * m_hat / (np.sqrt(v_hat) + eps), m, v
    ### END SOLUTION


# %% nbgrader={"grade_id": "adam_step_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 3}
check.adam_step(adam_step, integers=True)
### BEGIN HIDDEN TESTS
check.adam_step(adam_step, seed=201, integers=True)
### END HIDDEN TESTS

# %% [markdown] id="valley_text"
# ## 2.2 What the two averages do
#
# Here is a valley that is gentle along $\theta_1$ and forty times as steep along $\theta_2$. The gradients are noisy, as they are on a small batch. Each optimizer takes 60 steps towards the star. All four use your `adam_step`: the first two take only its $m$, and the first and third set $\beta_1 = 0$, which makes $m$ the plain gradient.

# %% id="valley" tags=["demo"]
from assignment2 import plots

steepness = np.array([0.1, 4.0])


def valley(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (steepness[0] * x**2 + steepness[1] * y**2) / 2


def descend(lr: float, beta1: float, adaptive: bool) -> np.ndarray:
    rng = np.random.default_rng(0)
    path, m, v = [np.array([-9.0, 2.0])], np.zeros(2), np.zeros(2)
    for t in range(1, 61):
        grad = steepness * path[-1] + rng.normal(0, [0.1, 0.8])
        theta, m, v = adam_step(path[-1], grad, m, v, t, lr, beta1, 0.999, 1e-8)
        path.append(theta if adaptive else path[-1] - lr * m)
    return np.array(path)


paths = {
    "plain descent, α = 0.45": descend(0.45, 0, adaptive=False),
    "with m only, α = 0.45": descend(0.45, 0.8, adaptive=False),
    "with v only, α = 0.3": descend(0.3, 0, adaptive=True),
    "Adam, α = 0.3": descend(0.3, 0.8, adaptive=True),
}
plots.descent(paths, valley)


# %% [markdown] id="why_adam_text"
# ### Read the pictures ({{points:why_adam}})
#
# 1. What does averaging the gradient in $m$ (momentum) do to the path, and why?
# 2. Which parameters take larger steps, relative to their gradients, because of the division by $\sqrt{\hat v}$?
# 3. A parser has an embedding for each word, and most words are rare. Why is that division useful there?

# %% [markdown] nbgrader={"grade_id": "why_adam", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 3}
# 1. The path stops jumping from wall to wall. Across the valley the gradient keeps changing sign, and the noise points anywhere, so both largely cancel in the average. Along the valley the gradient keeps its sign and survives.
# 2. Those whose recent gradients were small, here $\theta_1$. The step is about $\alpha$ times the gradient over its own typical size, so gentle and steep directions move at a similar pace.
# 3. A rare word's gradient is zero in most batches, so its $v$ is small, and it takes a large step when it does occur. With one rate for all, either the rare words would hardly move or the common ones would be thrown about.
#
# === BEGIN MARK SCHEME ===
#
# - 0.5 [023c]: says that momentum reduces oscillation or noise.
#   - For students: The answer did not say what momentum does to the path that the parameters take.
# - 0.5 [3077]: explains that components which change sign cancel, while steady ones persist.
#   - For students: The answer did not explain how averaging past gradients has that effect.
# - 1 [92a4]: says that parameters with small or infrequent gradients take the larger steps.
#   - For students: The answer did not say correctly which parameters get the larger steps.
# - 1 [5da8]: explains that rare words have a small $v$, so they learn from few updates without the rate being too high for common words.
#   - For students: The answer did not explain, from Adam's running averages, why that suits word embeddings.
#
# === END MARK SCHEME ===

# %% [markdown] id="dropout_text"
# ## 2.3 Dropout ({{points:dropout}})
#
# While training, dropout (Srivastava and others, 2014) sets each entry of a layer $h$ to zero with probability $p$, independently, and afresh on every call. No unit can then rely on another being there. The entries that survive are multiplied by a constant $\gamma$:
#
# $$\operatorname{dropout}(h)_i = \gamma\, d_i\, h_i \qquad\qquad d_i = \begin{cases} 0 & \text{with probability } p \\ 1 & \text{otherwise} \end{cases}$$
#
# Work out the $\gamma$ that makes the expected value of each entry equal to $h_i$.{{hint}} To test it: at $p = 0.75$, the layer $(1, 2, 3, 4)$ might become $(0, 8, 0, 0)$.{{/hint}} At evaluation, $h$ passes through unchanged.
#
# From here on the arrays are PyTorch tensors.{{hint}} They work much as NumPy's do, and they also record what is done to them so that gradients can be computed for you. `torch.rand_like(h)` gives uniform numbers in $[0, 1)$ in the shape of `h`.{{/hint}} Do not call torch's own dropout.


# %% nbgrader={"grade_id": "dropout", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def dropout(h: torch.Tensor, p: float, training: bool) -> torch.Tensor:
    """h has any shape, and 0 <= p < 1 is the chance of dropping an entry."""
    ### BEGIN SOLUTION
    if not training:
        return h
    keep = torch.rand_like(h) >= p
    return h * keep / (1 - p)
    ### END SOLUTION


# %% nbgrader={"grade_id": "dropout_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check.dropout(dropout)
### BEGIN HIDDEN TESTS
check.dropout(dropout, seed=202)
### END HIDDEN TESTS

# %% [markdown] id="why_dropout_text"
# ### Why it works ({{points:why_dropout}})
#
# 1. Derive $\gamma$.
# 2. How could dropout help a network on sentences that it was not trained on? Whether it does help a parser is something that you can test in notebook 5b.
# 3. Why is it switched off at evaluation?

# %% [markdown] nbgrader={"grade_id": "why_dropout", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 3}
# 1. $\mathbb{E}[\gamma\, d_i h_i] = \gamma\,(1 - p)\, h_i$. For that to be $h_i$, $\gamma = 1 / (1 - p)$.
# 2. Any unit may vanish, so the network cannot depend on a fragile combination of units that happens to fit the training set. It has to spread the evidence over features that are useful in many combinations, much as if many thinned networks were trained together.
# 3. We want the same prediction every time, made with the whole network; noise would only cost accuracy. Thanks to $\gamma$, the next layer already expects inputs of the size that the whole layer gives.
#
# === BEGIN MARK SCHEME ===
#
# "It would cause overfitting" is no reason for question 3: no learning happens at evaluation.
#
# - 1 [eb54]: takes the expectation and solves for $\gamma = 1/(1-p)$.
#   - For students: The scaling factor was missing, wrong, or not derived from an expectation.
# - 0.5 [5d4a]: says, or implies, that dropout reduces overfitting.
#   - For students: The answer did not say what dropout is for during training.
# - 0.5 [f82f]: gives a mechanism: units cannot co-adapt, or it acts as an ensemble.
#   - For students: The answer did not explain how dropout achieves that.
# - 0.5 [d3cc]: says that predictions should be deterministic.
#   - For students: The answer did not say what would be wrong with the predictions if dropout stayed on.
# - 0.5 [c300]: says that evaluation uses the whole network, whose expected activations match training.
#   - For students: The answer did not say how the network at evaluation relates to the one in training.
#
# === END MARK SCHEME ===

# %% [markdown] id="end"
# Save this notebook: `4_parser` reads your `dropout` from the saved file. Next is `{{next}}`.
