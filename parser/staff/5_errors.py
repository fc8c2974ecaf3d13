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
# # 5. What parsers get wrong
#
# A score says how often a parser is wrong, and not why. Many of its errors are of a few kinds, each a real ambiguity that people resolve by knowing what the words mean. You first learn to name them in English, then look for them in your own parser's output. Nothing here needs a working parser.
#
# **You will learn to** name the common attachment errors, and look past a score at what a model gets wrong. **It takes** about an hour and a half.
#
# **Readings,** none of which you need in order to finish:
#
# - de Marneffe and others (2021), [Universal Dependencies](https://aclanthology.org/2021.cl-2.11/), section 2
# - McDonald and Nivre (2007), [Characterizing the errors of data-driven dependency parsing models](https://aclanthology.org/D07-1013/)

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
TERM = ""  # with your name, this chooses your cases

# %% id="imports"
from assignment2.cases import wrong_parses
from assignment2.checks import errors as check
from assignment2.diagrams import draw_tree
from assignment2.treebank import sentence

# %% [markdown] id="kinds_text"
# ## 5.1 Four kinds of attachment error
#
# Our trees follow Universal Dependencies, in which **content words are the heads**. Its site [lists every label](https://universaldependencies.org/u/dep/), with examples. That rule has three results that may surprise you:
#
# - A preposition depends on its noun (`case`). So *on the roof* is attached to the sentence by *roof*.
# - An auxiliary depends on its main verb (`aux`), and a linking *be* depends on what follows it (`cop`). So the root of *she has left* is *left*, and the root of *the soup is hot* is *hot*.
# - In *A and B*, B depends on A (`conj`), and *and* depends on B (`cc`).
#
# A word with a wrong head is classed by the arc that it *should* have had:
#
# | kind | what is attached in the wrong place | its right label |
# |---|---|---|
# | `"pp"` | a prepositional phrase | `obl` under a verb, or `nmod` under a noun, with a preposition of its own |
# | `"vp"` | a verb phrase or a clause, by its verb | `advcl` (modifies a verb), `acl` (modifies a noun), `xcomp` or `ccomp` (completes a verb) |
# | `"modifier"` | an adjective or an adverb | `amod` or `advmod` |
# | `"coordination"` | the later part of an *and* or an *or* | `conj` |
#
# In each picture below, the right tree is above the words and a wrong one is under them. Read the wrong one literally: what would it mean?

# %% id="examples" tags=["demo"]
from IPython.display import display

for kind, text, heads, labels, word, wrong_head, wrong_label in [
    ("pp", "Ida ate soup with a spoon", [2, 0, 2, 6, 6, 2], "nsubj root obj case det obl", 6, 3, "nmod"),
    ("vp", "Ida sold her piano to pay rent", [2, 0, 4, 2, 6, 2, 6], "nsubj root nmod obj mark advcl obj", 6, 4, "acl"),
    ("modifier", "Ida told remarkably dull stories", [2, 0, 4, 5, 2], "nsubj root advmod amod obj", 3, 2, "advmod"),
    ("coordination", "Ida drank tea with milk and sugar", [2, 0, 2, 5, 3, 7, 5], "nsubj root obj case nmod cc conj", 7, 3, "conj"),
]:  # fmt: skip
    right, wrong = sentence(text, heads, labels), sentence(text, heads.copy(), labels)
    wrong.heads[word - 1], wrong.labels[word - 1] = wrong_head, wrong_label
    display(draw_tree(right, wrong, names=("right", f"wrong: {kind}")))

# %% [markdown] id="cases_text" tags=["for:case_1", "for:case_2", "for:case_3", "for:case_4", "for:case_5", "for:case_6"]
# ## 5.2 Find the error
#
# These parses are your own, chosen by the name that you typed as `MY_NAME`. Save that notebook first. In each parse, exactly one word has a head that does not fit the sentence's everyday meaning. A kind may come up more than once. Return `kind, word, wrong_head, right_head`, using the numbers under the words. For the soup above, the answer would be
#
# ```python
# return "pp", 6, 3, 2
# ```
#
# The checks look only at the form of your answer. At grading, the word with both of its heads earns three quarters of the points, and the kind then earns the rest. A kind alone earns nothing.

# %% id="my_cases" tags=["for:case_1", "for:case_2", "for:case_3", "for:case_4", "for:case_5", "for:case_6"]
parses = wrong_parses(TERM)

# %% [markdown] id="case_1_text"
# ### Parse 1 ({{points:case_1}})

# %% id="parse_1"
parse_1 = parses[0]
draw_tree(parse_1)


# %% nbgrader={"grade_id": "case_1", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def case_1() -> tuple[str, int, int, int]:
    """kind, word, wrong_head, right_head"""
    ### BEGIN SOLUTION
    return "pp", 7, 5, 3  # the binoculars are for counting, and are not part of the geese
    ### END SOLUTION


# %% nbgrader={"grade_id": "case_1_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1} tags=["form", "case:1"]
check.wrong_parse(case_1, parse_1)
### BEGIN HIDDEN TESTS
_right = ("pp", 7, 5, 3)
check.wrong_parse(case_1, parse_1, _right)  # grading sets _right for the student's own case
### END HIDDEN TESTS

# %% [markdown] id="case_2_text"
# ### Parse 2 ({{points:case_2}})

# %% id="parse_2"
parse_2 = parses[1]
draw_tree(parse_2)


# %% nbgrader={"grade_id": "case_2", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def case_2() -> tuple[str, int, int, int]:
    """kind, word, wrong_head, right_head"""
    ### BEGIN SOLUTION
    return "coordination", 9, 6, 4  # the towels go with the jar, and not inside it
    ### END SOLUTION


# %% nbgrader={"grade_id": "case_2_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1} tags=["form", "case:2"]
check.wrong_parse(case_2, parse_2)
### BEGIN HIDDEN TESTS
_right = ("coordination", 9, 6, 4)
check.wrong_parse(case_2, parse_2, _right)  # grading sets _right for the student's own case
### END HIDDEN TESTS

# %% [markdown] id="case_3_text"
# ### Parse 3 ({{points:case_3}})

# %% id="parse_3"
parse_3 = parses[2]
draw_tree(parse_3)


# %% nbgrader={"grade_id": "case_3", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def case_3() -> tuple[str, int, int, int]:
    """kind, word, wrong_head, right_head"""
    ### BEGIN SOLUTION
    return "modifier", 4, 5, 6  # it is the knife that is blunt
    ### END SOLUTION


# %% nbgrader={"grade_id": "case_3_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1} tags=["form", "case:3"]
check.wrong_parse(case_3, parse_3)
### BEGIN HIDDEN TESTS
_right = ("modifier", 4, 5, 6)
check.wrong_parse(case_3, parse_3, _right)  # grading sets _right for the student's own case
### END HIDDEN TESTS

# %% [markdown] id="case_4_text"
# ### Parse 4 ({{points:case_4}})

# %% id="parse_4"
parse_4 = parses[3]
draw_tree(parse_4)


# %% nbgrader={"grade_id": "case_4", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def case_4() -> tuple[str, int, int, int]:
    """kind, word, wrong_head, right_head"""
    ### BEGIN SOLUTION
    return "vp", 5, 2, 4  # the whale was nursing, and we were not
    ### END SOLUTION


# %% nbgrader={"grade_id": "case_4_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1} tags=["form", "case:4"]
check.wrong_parse(case_4, parse_4)
### BEGIN HIDDEN TESTS
_right = ("vp", 5, 2, 4)
check.wrong_parse(case_4, parse_4, _right)  # grading sets _right for the student's own case
### END HIDDEN TESTS

# %% [markdown] id="case_5_text"
# ### Parse 5 ({{points:case_5}})

# %% id="parse_5"
parse_5 = parses[4]
draw_tree(parse_5)


# %% nbgrader={"grade_id": "case_5", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def case_5() -> tuple[str, int, int, int]:
    """kind, word, wrong_head, right_head"""
    ### BEGIN SOLUTION
    return "pp", 7, 2, 4  # "to the safe" says which key
    ### END SOLUTION


# %% nbgrader={"grade_id": "case_5_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1} tags=["form", "case:5"]
check.wrong_parse(case_5, parse_5)
### BEGIN HIDDEN TESTS
_right = ("pp", 7, 2, 4)
check.wrong_parse(case_5, parse_5, _right)  # grading sets _right for the student's own case
### END HIDDEN TESTS

# %% [markdown] id="case_6_text"
# ### Parse 6 ({{points:case_6}})

# %% id="parse_6"
parse_6 = parses[5]
draw_tree(parse_6)


# %% nbgrader={"grade_id": "case_6", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def case_6() -> tuple[str, int, int, int]:
    """kind, word, wrong_head, right_head"""
    ### BEGIN SOLUTION
    return "modifier", 5, 6, 4  # the snoring is loud, and the whisper is not
    ### END SOLUTION


# %% nbgrader={"grade_id": "case_6_test", "grade": true, "solution": false, "locked": true, "schema_version": 3, "points": 1} tags=["form", "case:6"]
check.wrong_parse(case_6, parse_6)
### BEGIN HIDDEN TESTS
_right = ("modifier", 5, 6, 4)
check.wrong_parse(case_6, parse_6, _right)  # grading sets _right for the student's own case
### END HIDDEN TESTS

# %% [markdown] id="own_text"
# ## 5.3 Your parser's errors
#
# The gate cell in notebook 4 saved your parser's trees for the development set of {{treebank}}. If it has not run, the next cell uses a weak parser that only counts pairs of tags, and you can earn the same points with that. `other` is every word that is none of the four kinds, such as a subject or punctuation.

# %% id="profile" tags=["demo"]
from assignment2 import attachment_scores, load_treebank, locate, plots, read_treebank
from assignment2.baseline import baseline_parse
from assignment2.datasets import title

dev, saved = load_treebank(TREEBANK, "dev"), locate("dev.predicted.conllu")
whose, parsed = "Your parser", read_treebank(saved) if saved.exists() else []
if [s.words for s in parsed] != [s.words for s in dev]:
    whose, parsed = "The weak parser", baseline_parse(load_treebank(TREEBANK, "train"), dev)
uas = attachment_scores(dev, parsed).uas
plots.error_profile(dev, parsed, f"{whose} on {title(TREEBANK)}: dev UAS {uas:.1f}, with gold tags")

# %% [markdown] id="browse_text"
# Now look at the errors themselves. This cell shows short, ordinary sentences with one kind of error. Change `KIND` and `FIRST` to see others.

# %% id="browse" tags=["demo"]
from assignment2.attachment_errors import clearest_first, find_errors

KIND, FIRST = "pp", 0

errors = clearest_first([e for e in find_errors(dev, parsed) if e.kind == KIND], dev)
for error in errors[FIRST : FIRST + 3]:
    gold = dev[error.sentence - 1]
    names = f"gold, sentence {error.sentence}", f"predicted: see word {error.word}"
    display(draw_tree(gold, parsed[error.sentence - 1], names))

# %% [markdown] id="step_text"
# With a trained parser you can also watch the first of those going wrong.

# %% id="step" tags=["demo"]
if whose == "Your parser" and errors:
    from assignment2 import load_answers
    from assignment2.parsing import Parser
    from assignment2.viewer import step_through

    parser = Parser.load(locate("parser.pt"), load_answers(locate("4_parser.ipynb")).parser_code())
    display(step_through(parser, dev[errors[FIRST].sentence - 1]))

# %% [markdown] id="analysis_text"
# ### Your analysis ({{points:analysis}})
#
# Say which parser you studied, and answer in a few sentences each. Quote the numbers and the sentence. Your marker sees your text beside the output that you save here, and beside what your parser gave at grading.
#
# 1. Of the four named kinds, which has the most errors, and which has the highest error *rate*? Why might that one be hard?
# 2. How does accuracy change with the length of the arc? Give a reason that comes from how the parser works.
# 3. Quote one sentence with an error. Name the word, its wrong and right heads, and the kind. What would the parser need to know to get it right?
# 4. Propose one change aimed at that kind of error, and say how you would measure whether it helped.

# %% [markdown] nbgrader={"grade_id": "analysis", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 4} tags=["beside:gate_test", "beside:profile", "beside:browse"]
# An answer for the trained parser on English.
#
# 1. Prepositional phrases give the most errors, about 350, partly because there are so many of them. Coordination has the highest rate, near 27% against 20%. The first conjunct may be far back, and choosing it means noticing which words are alike in meaning, which tags do not show.
# 2. Accuracy falls from about 94% between neighbours to about 75% for arcs of five words or more. A long arc can be made only after everything between its ends has been attached, so one earlier greedy mistake can remove the right head from the stack. The network also sees only three words of the buffer, and its next verb, when it decides to wait.
# 3. Sentence 1688 is *Kitchen puts out good food and has daily specials*. My parser attached *has* to *food*, and its right head is *puts*: coordination. It would need to know that *and* usually joins like with like, and that it is the kitchen, and not the food, that has specials. Another run may get this sentence right, and others wrong.
# 4. Give the parser word vectors that were trained on far more text, so that words which belong together look alike. I would compare the error rate for coordination on dev, before and after, over several seeds, and check that overall UAS does not fall.
#
# === BEGIN MARK SCHEME ===
#
# Either parser's output earns full marks. Figures differ between students.
#
# - 0.5 [7360]: tells the count of errors from their rate, with figures.
#   - For students: The answer did not use your own figures to compare the kinds of error in both of the ways that the table allows.
# - 0.5 [c521]: gives a plausible reason why that kind is hard.
#   - For students: There was no plausible reason why the hardest kind of error is hard.
# - 0.5 [4cd6]: says that accuracy falls with the arc's length.
#   - For students: The answer did not say correctly how accuracy depends on an arc's length.
# - 0.5 [a004]: gives a mechanism, such as greedy errors adding up, a narrow window, or few long arcs to learn from.
#   - For students: The answer did not explain what about this parser causes that pattern.
# - 0.5 [3ac7]: quotes a sentence from the output, with the word, both heads and the right kind.
#   - For students: The example from your output was missing, or lacked the word, one of its heads or the right kind of error.
# - 0.5 [e4d3]: says what knowledge the parser lacked.
#   - For students: The answer did not say what the parser would have needed to know in your example.
# - 0.5 [e500]: proposes a change that fits the error.
#   - For students: No change was proposed, or it would not address that error.
# - 0.5 [11ba]: would measure that kind of error on dev.
#   - For students: The answer did not say how you would tell whether the change had worked on that kind of error.
#
# === END MARK SCHEME ===

# %% [markdown] id="onward"
# Save this notebook with its output, which your marker sees.
