"""Markdown and formulas."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from grader.common.typeset import typeset
from grader.course.source_notebooks import read_source_notebooks, staff_folders
from grader.scores.formgrader_pages import sanitise_markdown

PIECES = ["<UNK>", "<script>", "</math>", "<img src=x onerror=a>", "[a](javascript:b)", "![a](//b)"]
PIECES += ["$", "$$", "`", "```", "\n", "\n\n", "    ", "\\", "\\text{", "}", "\\href{a}{b}", '"']
PIECES += [r"$\text{&#xE000;9&#xE000;}$"]
PIECES += ["&lt;b&gt;", "\\style{a}{b}", "\\color{white}", "\\(", "\\)", "|", "\ue0000\ue000", "x"]
mixtures = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)


def parsed(html):
    return BeautifulSoup(html, "html.parser")


@settings(max_examples=400)
@given(mixtures)
def test_nothing_typed_becomes_a_tag_or_an_attribute(markdown):
    for html in (typeset(markdown), markdown2html_mistune(sanitise_markdown(markdown))):
        tags = parsed(html)(True)
        assert not {tag.name for tag in tags} & {"script", "img", "a", "unk", "b"}
        assert not {name for tag in tags for name in tag.attrs} & {"href", "src", "mathcolor"}


@pytest.mark.parametrize("markdown", ["a <UNK>", "`<UNK>`", r"$\text{<UNK>}$", "    <UNK> $x$"])
def test_angle_brackets_are_shown(markdown):
    assert "<UNK>" in parsed(typeset(markdown)).get_text()


def test_formgrader_shows_them_too():
    assert (
        parsed(markdown2html_mistune(sanitise_markdown("a <UNK> b"))).get_text().strip()
        == "a <UNK> b"
    )


@pytest.mark.parametrize(
    "latex",
    [r"\frac{a}", r"\frac{a}{b", r"\foo x", "x^", r"\left( a", "5% of b", r"\def\a{\a\a}\a"],
)
def test_a_formula_that_does_not_parse_is_shown_as_typed(latex):
    page = parsed(typeset(f"So ${latex}$, and $y$."))
    assert page.code.get_text() == f"${latex}$" and len(page("math")) == 1


@pytest.mark.parametrize(
    "markdown, text",
    [
        ("$a*b*c_1 + d_2$", "a*b*c1+d2"),
        ("so\n$$\na\n- b\n$$", "so\na−b"),
        (r"\begin{aligned} a &= b \\ &= c \end{aligned}", "a=b=c"),
        (r"\(a < b\)", "a<b"),
        (r"\$5 or `$6$`", "$5 or $6$"),
    ],
)
def test_formulas_are_found_before_markdown_is_read(markdown, text):
    assert parsed(typeset(markdown)).get_text().strip() == text


def test_every_formula_in_the_source_notebooks_is_typeset():
    cells = [
        c
        for source_notebook in read_source_notebooks(staff_folders()).values()
        for c in source_notebook.cells
    ]
    page = parsed("".join(typeset(cell.source) for cell in cells if not cell.is_code))
    assert "$" not in page.get_text() and len(page("math")) > 200
