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
# # 5b. Words alone
#
# Your parser has been handed a gold tag for every word, and real text comes with none. In this notebook you take the tags away, and find out what kind of word vector can take their place. That leads to a second kind of parser, which turns out to be attention.
#
# **You will learn to** feed a pretrained encoder's vectors to a model of your own, write one attention head, and design an experiment whose result you can trust. **It takes** about three hours, of which five to ten minutes are waiting for the computer.
#
# **Readings,** none of which you need in order to finish:
#
# - Kulmizev and others (2019), [Deep contextualized word embeddings in transition-based and graph-based dependency parsing](https://aclanthology.org/D19-1277/)
# - Zhang, Cheng and Lapata (2017), [Dependency parsing as head selection](https://aclanthology.org/E17-1063/)
# - Vaswani and others (2017), [Attention is all you need](https://arxiv.org/abs/1706.03762), section 3.2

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
import torch
import torch.nn.functional as F

from assignment2 import load_answers
from assignment2.checks import words as check
from assignment2.parsing import ParserCode


def parser_code() -> ParserCode:
    return load_answers("4_parser.ipynb").parser_code()


# %% [markdown] id="data_text"
# The three coded exercises need nothing from earlier notebooks. The runs between them use your parser from notebook 4, and a pretrained model, called the **encoder**. Get that once, by running `assignment2 encoder` in a terminal, or `!assignment2 encoder` in a new cell on Colab. The usual one is a download of 90 MB, and its vectors take 750 MB of disk. The next cell says whether you have it.

# %% id="data" tags=["demo"]
from dataclasses import replace

from IPython.display import display

from assignment2 import attachment_scores, load_treebank, locate, plots
from assignment2.datasets import title
from assignment2.diagrams import draw_tree
from assignment2.encoder import find_encoder
from assignment2.inputs import Settings
from assignment2.words_parser import train_words_parser

train, dev = load_treebank(TREEBANK, "train"), load_treebank(TREEBANK, "dev")
few = train[:: 1 + len(train) // 2500]  # a sample, so that a run takes seconds
sources: dict = {"learned from the trees": None}  # each kind of word vector, by name

encoder = find_encoder(
    ENCODER,
    skipped="the encoder's two rows in 5b.3 and all of 5b.4, and runs the rest on learned vectors",
)


def score(parsed: list) -> float:
    """The UAS of some trees for dev."""
    return attachment_scores(dev, parsed).uas


# %% [markdown] id="reads_text" tags=["for:why_tags"]
# ## 5b.1 What does your parser read?
#
# To learn what a model relies on, take something away from it. The next cell scores the parser that notebook 4's gate saved, first with gold tags, and then with tags that a small tagger has predicted. It also trains the same parser on a treebank in which every word is *x*, so that only the tags are left. Guess the three scores before you run it. It takes about half a minute.

# %% id="reads" tags=["demo", "for:why_tags"]
from assignment2.parsing import Parser
from assignment2.tagger import cached_tagger
from assignment2.training import train_parser

tagged = Parser.load(locate("parser.pt"), parser_code())
print(f"words and gold tags:      UAS {score(tagged.parse(dev)):.1f}")
print(f"words and predicted tags: UAS {score(tagged.parse(cached_tagger(train).tag(dev))):.1f}")

x_train, x_dev = ([replace(s, words=["x"] * len(s)) for s in split] for split in (train, dev))
wordless, _ = train_parser(parser_code(), x_train, tagged.recipe)
print(f"gold tags, and no words:  UAS {score(wordless.parse(x_dev)):.1f}")

# %% [markdown] id="why_tags_text"
# ### What the tags were doing ({{points:why_tags}})
#
# Quote your figures. How much are the words worth to this parser, and which of the three scores should you promise to someone who wants to parse their own text? Then say why a gold tag is more than a fact about one word. It may help to think of *that* in *the fact that she left* and in *the fact that she told me*.

# %% [markdown] nbgrader={"grade_id": "why_tags", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 1} tags=["beside:reads"]
# On English my parser scores about 89.5. Without any words it still reaches about 87, so all the words together are worth only two or three points. New text has no gold tags, so I should promise the score with predicted tags, about 82.5.
#
# Whoever chose the gold tag had understood the whole sentence. Tagging *that* as a conjunction or as a pronoun already settles what kind of clause follows, so part of the tree was handed to the parser inside the tags.
#
# === BEGIN MARK SCHEME ===
#
# Figures differ between students and treebanks.
#
# - 0.5 [0ca2]: says from their figures that words add little, and would promise the score with predicted tags.
#   - For students: The answer did not use your figures to say what the parser relies on, and which score you could honestly promise.
# - 0.5 [83bd]: says that choosing a gold tag takes the word's context, so the tag gives away part of the parse.
#   - For students: The answer did not explain why gold tags make the task easier than it is in real use.
#
# === END MARK SCHEME ===

# %% [markdown] id="pieces_text"
# ## 5b.2 From pieces to words
#
# word2vec gives *book* one vector, whether you read one or book a room. An encoder reads the whole sentence, and gives each word a vector for that one place. It is a stack of layers. Layer 0 looks up an embedding and adds one for the position, and each later layer mixes in the vectors of the other words. The usual encoder, MiniLM, has six such layers, and was trained on billions of words but never on a tree. We keep it **frozen**: its weights do not change.
#
# No vocabulary could hold every word, so an encoder cuts rare words into **pieces**. It also adds **marks** that belong to no word, such as `[CLS]` at the start and `[SEP]` at the end. `word_ids` says which word each piece is from, counting from 0, and has `None` for a mark:
#
# | piece | [CLS] | owls | ho | ##ot | [SEP] |
# |---|---|---|---|---|---|
# | `word_ids` | `None` | 0 | 1 | 1 | `None` |
#
# ### Pool them ({{points:pool_pieces}})
#
# A parser needs one vector for each word, so give each word the mean of its pieces' vectors. Encoders differ in their marks: there may be any number at either end, or none. A word may have no piece at all, as when it is one invisible character. It then gets zeros, so that the words after it keep their rows. The encoder is frozen, so no gradient is needed.{{hint}}
#
# If the five vectors in the table are $(9)$, $(1)$, $(2)$, $(6)$ and $(9)$, the result is `[[1.], [4.]]`.{{/hint}}


# %% nbgrader={"grade_id": "pool_pieces", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def pool_pieces(pieces: torch.Tensor, word_ids: list[int | None], n: int) -> torch.Tensor:
    """For pieces of shape (p, d), with p word_ids, the (n, d) vectors of the n words."""
    ### BEGIN SOLUTION
    owners = torch.tensor([-1 if word is None else word for word in word_ids])
    belongs = (owners == torch.arange(n)[:, None]).float()  # (n, p)
    return belongs @ pieces / belongs.sum(dim=1, keepdim=True).clamp(min=1)
    ### END SOLUTION


# %% nbgrader={"grade_id": "pool_pieces_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 3}
check.pool_pieces(pool_pieces)
### BEGIN HIDDEN TESTS
check.pool_pieces(pool_pieces, seed=551)
### END HIDDEN TESTS

# %% [markdown] id="kinds_text" tags=["for:why_context"]
# ## 5b.3 Four kinds of word vector
#
# Now your own parser reads vectors, and no tags. It is your `ParserNetwork`, your oracle and your training step, as they are. Only the first table of embeddings is different: it has a row for each word of the batch, which is that word's vector times a learned matrix. That map is linear, so the network still has one hidden layer.
#
# | vectors | where they come from |
# |---|---|
# | learned from the trees | They start at random, as in notebook 4. |
# | your word2vec | Notebook 1's code trains them on the treebank's text, for its 2,000 commonest words. They are then frozen. |
# | pretrained, no context | They are the encoder's layer 0, which knows a word and its position. |
# | pretrained, in context | They are three of the encoder's later layers, side by side: 1, 3 and 5, for MiniLM. |
#
# Put the four in order before you run the next three cells. The first takes half a minute. The second takes about two minutes the first time, and after that it reads its vectors from a cache. The third trains a parser on each kind, with the sample `few` of the trees.

# %% id="word2vec" tags=["demo", "for:why_context"]
from assignment2.inputs import looked_up
from assignment2.vectors import train_vectors

if locate("1_word2vec.ipynb").exists():
    one = load_answers("1_word2vec.ipynb")
    word2vec = train_vectors(train, one.skip_gram, one.negative_sampling, size=40, vocabulary=2000)
    sources["your word2vec"] = looked_up(train + dev, word2vec)

# %% id="encode" tags=["demo", "for:why_context", "for:why_tree", "for:experiment_result"]
vectors = None  # the later sections use these, or learn their own if there are none
if encoder:
    sources["pretrained, no context"] = encoder.vectors(few + dev, pool_pieces, layers=[0])
    sources["pretrained, in context"] = vectors = encoder.vectors(train + dev, pool_pieces)

# %% id="kinds" tags=["demo", "for:why_context"]
by_kind = {}
for name, its_vectors in sources.items():
    parser = train_words_parser(parser_code(), few, its_vectors)
    by_kind[name] = score(parser.parse(dev, its_vectors))
    print(f"{name:>25}: UAS {by_kind[name]:.1f}")
plots.bars(by_kind, f"From words alone, with {len(few):,} trees of {title(TREEBANK)}")

# %% [markdown] id="why_context_text"
# ### Read the comparison ({{points:why_context}})
#
# On English, your word2vec does not help: it scores below vectors that are learned from the trees. It saw only 200,000 words of text, it has no vector for a rarer word, and being frozen, it cannot be mended by the trees. The gaps between the four are far larger than those between seeds.
#
# Quote your figures as you answer. If you could not get the encoder, say so, and answer the second and third from what you would expect.
#
# 1. Which of those three causes would you remove first? Say what you would change, and what result would show that it was the main one.
# 2. Apart from its position, layer 0 gives a word the same vector everywhere, as your word2vec does. Give a reason why it scores differently.
# 3. What can a word's vector tell the parser in context that it cannot without? Give two sentences of your own in which that decides a word's head.

# %% [markdown] nbgrader={"grade_id": "why_context", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 2} tags=["beside:kinds"]
# On English I got about 74 with learned vectors, 69 with my word2vec, 80 with the encoder's layer 0, and 87 in context. Every gap is several times what a seed changes.
#
# 1. I would unfreeze it, by using it only as the start of the learned table. If it then scored at least as well as the learned vectors, freezing was the main cause of its loss.
# 2. It was trained on billions of words, and is made of pieces. So a word that the trees never had still gets a vector, which is close to those of words that behave like it.
# 3. It can say how the word is used here, as a gold tag did. In *the fire drills annoy us*, the word *fire* depends on *drills*. In *they fire drills at us*, it is the root. Only a vector in context can differ between the two.
#
# === BEGIN MARK SCHEME ===
#
# Figures differ between students and treebanks. A student with no encoder can earn every item.
#
# - 0.5 [0436]: quotes their figures, and proposes a change that removes one cause alone.
#   - For students: Your figures were not quoted, or the change that you proposed would not separate the possible causes.
# - 0.5 [7751]: says what result would show that this cause was the main one.
#   - For students: The answer did not say what result would point to one cause.
# - 0.5 [9515]: explains layer 0 by far more text, or by pieces that cover unseen words.
#   - For students: The score of layer 0 was not explained.
# - 0.5 [104a]: gives two sentences of their own in which one word has different uses, and so different heads.
#   - For students: The two sentences of your own were missing, or did not show why context matters for a word's head.
#
# === END MARK SCHEME ===

# %% [markdown] id="whole_text"
# ## 5b.4 A parser for any text
#
# This cell trains on the best kind with all the trees, in about a minute, and saves the result. On English, expect about 90 UAS from words alone. Compare that with the two scores from 5b.1, with gold tags and with predicted ones. For scale, spaCy reports 91.9 on an older release of this treebank, with a far larger encoder that is not frozen.

# %% id="whole" tags=["demo"]
from assignment2.text_parser import TextParser

if encoder:
    parser = train_words_parser(parser_code(), train, vectors)
    scores = attachment_scores(dev, parser.parse(dev, vectors))
    print(f"dev UAS {scores.uas:.2f}, LAS {scores.las:.2f} on {title(TREEBANK)}, from words alone")
    mine = TextParser.of(parser, train, encoder, pool_pieces)
    mine.save(locate("5b_words.ipynb").with_name("words_parser.pt"), TREEBANK)

# %% [markdown] id="own_text"
# It now reads anything that you type, in the treebank's language. Try to fool it. Once this notebook is saved, `assignment2 parse story.txt` does the same in a terminal, and prints the trees in the treebank's format.

# %% id="own" tags=["demo"]
if encoder:
    display(mine.draw("Moscow sent troops into Afghanistan. They book rooms and read a book."))

# %% [markdown] id="selection_text"
# ## 5b.5 Let each word choose its head
#
# If each word's vector already knows its sentence, do we need a stack at all? In **head selection**, every word scores every other word as its head, all at once.
#
# A batch has $b$ sentences, each padded to $n$ positions. **Position 0 is ROOT,** and position $w$ is word $w$, so a sentence of `lengths[s]` words fills positions 0 to `lengths[s]`. The rest are padding. Position $i$ has a vector $h_i$ of length $d$. Two matrices of shape $(d, d_k)$ turn it into a **query**, which says what kind of head the word is looking for, and a **key**, which says what kind of head it would be:
#
# $$q_i = h_i W_q \qquad\qquad k_j = h_j W_k \qquad\qquad S_{ij} = \frac{q_i \cdot k_j}{\sqrt{d_k}}$$
#
# $S_{ij}$ is the score for $j$ being the head of $i$. A sum of $d_k$ products tends to grow as $\sqrt{d_k}$, and dividing by that keeps softmax from starting out sure of itself.
#
# ### The scores ({{points:head_scores}})
#
# No word can be its own head, and padding cannot be a head. Set those scores to `-inf`, so that softmax gives them no probability. The same rule holds in every row, including ROOT's and the padding's, though nothing will read those. Stay in torch, so that gradients reach all three tensors, and do not loop over the words.{{hint}}
#
# Take $d = d_k = 1$, $W_q = (1)$, $W_k = (2)$, and one sentence of one word, padded to $n = 3$, with the vectors $(1)$, $(3)$ and $(5)$. Row 1 is $(6, -\infty, -\infty)$. `x.mT` swaps the last two axes, and `x.masked_fill(mask, value)` sets the entries where a mask is true.{{/hint}}


# %% nbgrader={"grade_id": "head_scores", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def head_scores(
    H: torch.Tensor, W_q: torch.Tensor, W_k: torch.Tensor, lengths: torch.Tensor
) -> torch.Tensor:
    """For H of shape (b, n, d) and lengths of shape (b,), the (b, n, n) scores S.

    Position 0 is ROOT, which `lengths` does not count. A head that is not allowed scores -inf.
    """
    ### BEGIN SOLUTION
    Q, K = H @ W_q, H @ W_k
    S = Q @ K.mT / K.shape[-1] ** 0.5
    j = torch.arange(H.shape[1])
    return S.masked_fill((j == j[:, None]) | (j > lengths[:, None, None]), -torch.inf)
    ### END SOLUTION


# %% nbgrader={"grade_id": "head_scores_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check.head_scores(head_scores)
### BEGIN HIDDEN TESTS
check.head_scores(head_scores, seed=552)
### END HIDDEN TESTS

# %% [markdown] id="loss_text"
# ### The loss ({{points:head_loss}})
#
# Each word is a small classification problem, whose classes are the positions. Its loss is notebook 1's cross-entropy between the softmax of its row of $S$ and its gold head. Return the mean over all the real **words** of the batch, so that a long sentence counts for more than a short one. ROOT has no head, and has no loss.
#
# As always, the head of word `w` in sentence `s` is `heads[s, w - 1]`. `heads` is padded with 0, which is also a real head. The scores may be large, and you may use any of torch's functions.{{hint}}
#
# If a sentence's one word can only choose ROOT, its loss is 0. Add a sentence of two words that each have two equal choices, and the batch's loss is $(0 + \ln 2 + \ln 2) / 3$.{{/hint}}


# %% nbgrader={"grade_id": "head_loss", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def head_loss(scores: torch.Tensor, heads: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
    """For scores of shape (b, n, n), heads (b, n - 1) and lengths (b,), a scalar tensor."""
    ### BEGIN SOLUTION
    is_word = torch.arange(heads.shape[1]) < lengths[:, None]
    return F.cross_entropy(scores[:, 1:][is_word], heads[is_word])
    ### END SOLUTION


# %% nbgrader={"grade_id": "head_loss_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 2}
check.head_loss(head_loss)
### BEGIN HIDDEN TESTS
check.head_loss(head_loss, seed=553)
### END HIDDEN TESTS

# %% [markdown] id="selector_text" tags=["for:why_tree"]
# ### Train it
#
# The provided network passes each word's vector through one ReLU layer to get $h_i$, calls your `head_scores`, and adds a learned score for how far to its left or right that word expects its head. It trains on `few`. In the picture, each row is one word's softmax over its possible heads, and a ring marks the gold one.

# %% id="selector" tags=["demo", "for:why_tree"]
from assignment2.head_selection import train_head_selector

selector = train_head_selector(head_scores, head_loss, few, vectors)
shown = min(reversed(dev), key=lambda s: abs(len(s) - 11))
plots.head_choices(shown, selector.probabilities(shown, vectors))

# %% [markdown] id="attention_text" tags=["for:why_tree"]
# If you have seen pictures of attention, that will look familiar. **Attention** takes queries, keys and a third set of vectors, the *values*. It returns $\operatorname{softmax}(QK^\top / \sqrt{d_k})\, V$: for each word, an average of the values, weighted by how well their keys fit its query. One such unit is called an *attention head*, a name that has nothing to do with the head of a word. Each of MiniLM's layers has twelve.
#
# The next cell gives your trained queries and keys to torch's own attention, with the words' vectors as values. The cell after it lets each word of dev take its best head, and counts the results that are not trees. It then parses again with `as_trees=True`, which searches for the likeliest tree whose arcs do not cross.

# %% id="attention" tags=["demo", "for:why_tree"]
H = selector.words([shown], vectors).detach()
W_q, W_k = selector.W_q.detach(), selector.W_k.detach()
yours = head_scores(H, W_q, W_k, torch.tensor([len(shown)])).softmax(dim=2) @ H
others = ~torch.eye(len(shown) + 1, dtype=torch.bool)
torchs = F.scaled_dot_product_attention(H @ W_q, H @ W_k, H, attn_mask=others)
print(f"Yours and torch's attention differ by at most {(yours - torchs).abs().max():.6f}.")

# %% id="trees" tags=["demo", "for:why_tree"]
from assignment2.trees import tree_fault

chosen, repaired = selector.parse(dev, vectors), selector.parse(dev, vectors, as_trees=True)
broken = [i for i, s in enumerate(chosen) if tree_fault(s.heads)]
print(f"Each word alone: UAS {score(chosen):.1f}; {len(broken):,} of {len(dev):,} are not trees.")
print(f"  The best tree: UAS {score(repaired):.1f}")

for i in sorted(broken, key=lambda i: abs(len(dev[i]) - 7))[:2]:
    display(draw_tree(repaired[i], chosen[i], names=("the best tree", "each word alone")))

# %% [markdown] id="why_tree_text"
# ### Attention, and trees ({{points:why_tree}})
#
# So is the stack needed? On English, with these few trees, the best tree scores about 83, where your stack parser had 87. Head selection can parse without one, but here it judges each arc from two words alone.
#
# 1. Your head selector and an attention head in the encoder compute the same weights. Name two differences: in what is done with the weights, and in how they are learned.
# 2. In the two pictures above, the arcs below the sentence are those that each word chose alone. Pick one picture, and say why they are not a tree. What is it about your loss, and about taking each row's best, that allows this?
# 3. Why could your arc-standard parser never do that, however badly it was trained?

# %% [markdown] nbgrader={"grade_id": "why_tree", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 2} tags=["beside:trees"]
# 1. In the encoder the weights are used to average value vectors, which go on to the next layer. In mine the weights are themselves the answer. Mine are also trained directly towards the gold head, while nobody tells the encoder where to look: it learns whatever helps its own task.
# 2. In *Our new domain name is paulhastings.com*, the words *name* and *paulhastings.com* chose each other. That is a cycle, and it left the sentence with no root. The loss has a separate softmax for each word, and each word takes its best head without knowing what the others took. Being a tree is a property of all the choices together, so nothing rules out a cycle, or two roots, or none.
# 3. A word leaves the stack as soon as it has a head, so it cannot get a second one, or later become the head of its own ancestor. `legal_moves` lets ROOT take just one dependent. Every sequence of legal moves therefore builds a tree.
#
# === BEGIN MARK SCHEME ===
#
# - 0.25 [f3ef]: says that attention uses the weights to average values, and here they are the output.
#   - For students: The answer did not say how the use of the weights differs between attention and head selection.
# - 0.25 [5f3e]: says that these weights are trained on gold heads, and the encoder's are not.
#   - For students: The answer did not say how the two sets of weights differ in how they are learned.
# - 0.5 [5a1a]: names the fault in an output of their own: a cycle, several roots or no root.
#   - For students: The answer did not name what keeps one of your own outputs from being a tree.
# - 0.5 [03cf]: says that each word chooses independently of the others.
#   - For students: The answer did not explain why head selection can make that mistake.
# - 0.5 [f707]: says that the moves allow only trees, because a dependent leaves the stack or because of the rules for ROOT.
#   - For students: The answer did not explain why the transition parser cannot make it.
#
# === END MARK SCHEME ===

# %% [markdown] id="design_text"
# ## 5b.6 Your experiment
#
# Every setting in this notebook was somebody's choice. Pick one question, and find out. Nothing above has the answer to any of these, and you may ask one of your own:
#
# - In notebook 2 you explained why dropout should help. Does it, here? `Settings` has `dropout` and `vector_dropout`.
# - Which of the encoder's layers is best for parsing? `encoder.vectors(few + dev, pool_pieces, layers=[6])` gives another.
# - Is the mean of a word's pieces better than its first piece, or its last?
# - With vectors that know their context, how few positions does the parser need? See `slots`.
# - Does predicting labels help the parser to find heads? See `labelled`.
# - Which kind of parser suffers more on long sentences, or from having few trees?
#
# Run `Settings??` in a cell to see all that you can change. A **condition** is one way of training that you compare with another, and the **control** is the one that changes nothing.
#
# ### The plan ({{points:experiment_plan}})
#
# Write this **before you run anything,** and do not change it afterwards. A wrong prediction costs nothing.
#
# 1. State your question, and your conditions. What differs between them, and what is held fixed?
# 2. Predict the direction and the rough size of the difference, with a reason that comes from how the model works.
# 3. Say what you will measure, on how many seeds, and what result would show that you were wrong.

# %% [markdown] nbgrader={"grade_id": "experiment_plan", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 3} tags=["for:experiment_result", "beside:experiment"]
# This is one of many good plans.
#
# 1. Does dropout help the words-alone parser? The control is the usual `Settings`. The other condition sets both `dropout` and `vector_dropout` to 0. The trees (`few`), the vectors, the number of epochs and the seeds are the same in both.
# 2. I predict that removing dropout costs about one point of UAS. The network has some 300,000 weights and only 2,000 trees, and a word's vector in context is nearly unique, so it could memorise the training sentences.
# 3. I will measure dev UAS on five seeds, and take the difference for each seed. I am wrong if the mean loss is not more than twice its standard error.
#
# === BEGIN MARK SCHEME ===
#
# Any question counts, if these parsers can answer it and the notebook has not already done so. Whether the prediction came true does not matter.
#
# - 0.5 [cad3]: asks one question that a comparison can answer.
#   - For students: The plan did not ask a single question that comparing runs can answer.
# - 0.5 [19a8]: names a control, and conditions that differ from it only in what the question is about.
#   - For students: The plan had no control, or its conditions differed in more than the thing being studied.
# - 0.5 [2ca4]: predicts a direction and a rough size.
#   - For students: The prediction lacked a direction or a rough size.
# - 0.5 [46ac]: gives a reason that comes from how the model or the data works.
#   - For students: The prediction had no reason that comes from the model or the data.
# - 0.5 [bbb5]: names the measure, and plans at least three seeds.
#   - For students: The plan did not name its measure, or did not have enough seeds.
# - 0.5 [0b1a]: says what result would count against the prediction.
#   - For students: The plan did not say what result would show the prediction to be wrong.
#
# === END MARK SCHEME ===

# %% [markdown] id="run_text"
# ### The result ({{points:experiment_result}})
#
# Put all your code in the next cell, which your marker sees with its output. A condition is a function that takes a seed and returns a score, and the control is written for you. Add yours to the dict. One run takes about ten seconds, so five seeds cost about a minute for each condition.
#
# For each seed, `run_experiment` subtracts the control's score from each other condition's. It prints the mean of those differences and its **standard error**, which is roughly how far that mean would move if you drew new seeds. A difference of less than two standard errors could easily be chance. With only three seeds, ask for four standard errors.

# %% id="experiment" tags=["demo", "experiment"]
from assignment2.experiments import run_experiment


def control(seed: int) -> float:
    parser = train_words_parser(parser_code(), few, vectors, Settings(seed=seed))
    return score(parser.parse(dev, vectors))


results = run_experiment({"control": control}, seeds=range(5))

# %% [markdown] id="result_text" tags=["for:experiment_result"]
# Save the notebook with that output, and write a short report.
#
# 1. Give each condition's mean, the difference, and its standard error.
# 2. What do you conclude, and how sure are you? Was your prediction right? Finding no difference is a result too.
# 3. Explain the result, and give one other explanation that your experiment does not rule out.
# 4. Name one setting in which you would not expect your conclusion to hold, and the experiment that you would run next.

# %% [markdown] nbgrader={"grade_id": "experiment_result", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 5} tags=["beside:experiment"]
# I added this condition to the cell:
#
# ```python
# def no_dropout(seed: int) -> float:
#     settings = Settings(seed=seed, dropout=0, vector_dropout=0)
#     return score(train_words_parser(parser_code(), few, vectors, settings).parse(dev, vectors))
# ```
#
# 1. On English, the control's mean was 86.89, and without dropout it was 86.86. The difference is −0.03, with a standard error of 0.06.
# 2. I found no effect, so my prediction of a whole point was wrong. I cannot say that the effect is zero, but a loss of more than about 0.2 is unlikely.
# 3. The run is only five epochs long, and it already has weight decay and label smoothing, so there may be little overfitting left for dropout to prevent. Another explanation is that rates of 0.1 and 0.05 are too low to matter, and a higher rate would help. I compared only those with none.
# 4. I would not expect this to hold for a much longer run, or for vectors learned from the trees. Next I would train for 20 epochs, at rates of 0, 0.1 and 0.4.
#
# === BEGIN MARK SCHEME ===
#
# Mark the reasoning, and not the outcome. An experiment that finds nothing can earn every point. The code and its saved output are beside the answer.
#
# - 1 [a716]: the code and its output show the planned conditions, each run on at least three seeds.
#   - For students: The code and its saved output did not show the planned conditions, each on enough seeds.
# - 0.5 [e422]: reports means, a difference and its uncertainty that agree with the output.
#   - For students: The means, their difference or its uncertainty were missing, or did not match the output.
# - 1 [c125]: draws a conclusion that is no stronger and no weaker than that uncertainty allows.
#   - For students: The conclusion was stronger or weaker than your uncertainty allows.
# - 0.5 [aa53]: says whether the prediction held.
#   - For students: The answer did not say whether your prediction held.
# - 0.5 [e54e]: explains the result by how the model or the data works.
#   - For students: The result was not explained by how the model or the data works.
# - 0.5 [0a6d]: gives another explanation that the experiment leaves open.
#   - For students: The answer gave no other explanation that your experiment leaves open.
# - 0.5 [c7b3]: names a setting to which the conclusion may not carry over.
#   - For students: The answer named no setting in which the conclusion might not hold.
# - 0.5 [079c]: proposes a next experiment that would test one of those.
#   - For students: No next experiment was proposed, or it would not test what was left open.
#
# === END MARK SCHEME ===

# %% [markdown] id="end" tags=["last"]
# {{remaining}} To hand in, save every notebook, and run `assignment2 submit` in a terminal.
#
# On Colab, run this notebook's first cell and then the one below, which checks your saved notebooks and downloads the zip. It works on unfinished notebooks too.

# %% id="hand_in" tags=["demo", "last"]
from assignment2.colab import hand_in

hand_in()  # anywhere but on Colab, this does nothing
