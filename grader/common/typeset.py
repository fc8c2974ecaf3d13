"""Turning untrusted Markdown and LaTeX into HTML that runs and fetches nothing.

HTML tags and links are shown as they were typed.
"""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from secrets import token_hex
from typing import Any
from xml.etree.ElementTree import Element, tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markupsafe import Markup

_IN_A_PARAGRAPH = r"(?:\\.|[^\\$\n]|\n(?![ \t]*\n)){1,5000}?"
#: As in Jupyter, formulas are set aside before Markdown can read their * and _.
_SPANS = re.compile(
    r"(?P<code>^ {0,3}~~~.*?^ {0,3}~~~|^ {0,3}```.*?^ {0,3}```|(?<!`)(`+)[^`]{1,5000}\2)"
    r"|!\[picture\]\(attachment:(?P<picture>\w+)\)"
    rf"|\$\$(?P<block>{_IN_A_PARAGRAPH})\$\$|\$(?P<inline>{_IN_A_PARAGRAPH})\$"
    r"|\\\\?\[(?P<bracketed>(?:(?!\\\[)[^$]){1,2000}?)\\\\?\]"
    r"|\\\\?\((?P<round>(?:(?!\\\()[^$\n]){1,500}?)\\\\?\)"
    r"|(?P<environment>\\begin\{(?P<name>[a-z]+\*?)\}.{0,5000}?\\end\{(?P=name)\})|\\.",
    re.S | re.M,
)
#: Starts the placeholder for a formula or picture. It is random, so that no text can imitate it.
_MARK = f"\ue000{token_hex(8)}\ue000"
_SET_ASIDE = re.compile(f"{_MARK}([0-9]+)\ue000")
_BEFORE_A_STOP = re.compile(r"<math>(?:(?!</math>).)*+</math>[.,;:?)]")
_ARITY = dict.fromkeys(("mfrac", "msub", "msup", "mover", "munder", "mroot"), 2)
_ARITY |= {"msubsup": 3, "munderover": 3}
#: The MathML attributes that are kept. Colours, sizes and links could hide text or lead elsewhere.
_ATTRIBUTES = re.compile(
    r"displaystyle|mathvariant|accent(under)?|stretchy|fence|form|movablelimits|columnalign"
    r"|linethickness|notation"
)
_SPACE = re.compile(r"[0-2](\.\d+)?em")


def pieces(markdown: str) -> Iterable[tuple[str, bool]]:
    """Yield the text in pieces, each with True if it is code, a formula or a picture."""
    start = 0
    for span in _SPANS.finditer(markdown):
        if span.lastgroup:
            yield from ((markdown[start : span.start()], False), (span[0], True))
            start = span.end()
    yield markdown[start:], False


def _as_the_converter_likes(latex: str) -> str:
    """Rewrite multi-line LaTeX to use the environments that latex2mathml supports."""
    latex = re.sub(r"\{(align(ed)?|eqnarray|split)\*?\}", "{align*}", latex)
    latex = re.sub(r"\{gather(ed)?\*?\}", "{matrix}", latex)
    has_lines = "\\\\" in latex and "\\begin" not in latex
    return rf"\begin{{matrix}}{latex}\end{{matrix}}" if has_lines else latex


def _tidy(node: Element) -> None:
    """Clean a MathML node in place, and drop its unsafe attributes. Raise if it is malformed."""
    is_unknown = re.search(r"\\[a-zA-Z]", node.text or "") or node.text == "&"
    if is_unknown or len(node) != _ARITY.get(node.tag, len(node)):
        raise ValueError(node.tag)
    node.text = node.text and html.unescape(node.text)
    node.attrib = {
        name: value
        for name, value in node.attrib.items()
        if _ATTRIBUTES.fullmatch(name) or (name == "width" and _SPACE.fullmatch(value))
    }
    if node.tag == "mi" and len(node.text or "") > 1:
        node.set("class", "word")
    if node.text == "^":  # Chromium would draw it through its letter
        node.text, node.attrib = "\u02c6", {"stretchy": "false"}


def _in_steps(formula: Element, is_block: bool) -> Iterator[Element]:
    """Split a formula into several <math> elements, since browsers break no line inside one."""
    style = {"displaystyle": "true"} if is_block else {}
    step = Element("math", style)
    for node in formula[0]:
        step.append(node)
        if (node.text == "=" and len(step) > 3) or node.get("width") == "2em":
            node.set("form", "infix")
            yield step
            step = Element("math", style)
    yield step


@lru_cache(4096)
def _mathml(latex: str, is_block: bool) -> str:
    """Convert LaTeX to MathML, or return "" if it does not parse.

    The extra checks are needed because the converter accepts bad LaTeX and shows something else.
    """
    bare = re.sub(r"\\.", "", latex)
    is_macro = re.search(r"\\((re)?newcommand|newenvironment|[gex]?def|Declare)", latex)
    if bare.count("{") != bare.count("}") or "%" in bare or is_macro:
        return ""
    try:
        display = "block" if is_block else "inline"
        formula = convert_to_element(_as_the_converter_likes(latex), display=display)
        for node in formula.iter():
            _tidy(node)
        steps = _in_steps(formula, is_block)
        shown = "<wbr>".join(tostring(s, "unicode", short_empty_elements=False) for s in steps)
        return f'<span class="formula">{shown}</span>' if is_block else shown
    except Exception:  # latex2mathml has a dozen error classes, with no common base
        return ""


def _shown(span: re.Match[str], pictures: dict[str, str]) -> str:
    """Return the HTML for a picture or a formula. One that cannot be drawn is shown as code."""
    if span["picture"] in pictures:
        return f'<img alt="a picture in the text" src="{pictures[span["picture"]]}">'
    block = span["block"] or span["bracketed"] or span["environment"]
    latex = block or span["inline"] or span["round"]
    return (latex and _mathml(latex, bool(block))) or f"<code>{html.escape(span[0])}</code>"


def _text(renderer: Any, tokens: Sequence[Any], i: int, options: Any, env: Any) -> str:
    """Render a text token for markdown-it, and put back the formulas and pictures in it."""
    text = _SET_ASIDE.sub(lambda m: env["shown"](int(m[1])), html.escape(tokens[i].content))
    return _BEFORE_A_STOP.sub(r'<span class="unbroken">\g<0></span>', text)


_MARKDOWN = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference", "entity"])
_MARKDOWN.add_render_rule("text", _text)


def typeset(markdown: str, pictures: dict[str, str] | None = None, inline: bool = False) -> Markup:
    """Render Markdown as safe HTML. `pictures` maps each attachment's name to a data: URL."""
    spans: list[re.Match[str]] = []

    def set_aside(span: re.Match[str]) -> str:
        if span.lastgroup in (None, "code"):
            return span[0]
        spans.append(span)
        return f"{_MARK}{len(spans) - 1}\ue000"

    render = _MARKDOWN.renderInline if inline else _MARKDOWN.render
    env = {"shown": lambda i: _shown(spans[i], pictures or {})}
    page = render(_SPANS.sub(set_aside, markdown), env)
    # Any placeholder that is left is in an indented block of code, so it gets its text back.
    return Markup(_SET_ASIDE.sub(lambda m: html.escape(spans[int(m[1])][0]), page))
