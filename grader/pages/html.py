"""Rendering the Jinja templates. Every value is escaped, so it cannot inject HTML."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from assignment2.datasets import title
from assignment2.diagrams import draw_tree
from grader.common.files import TEMPLATES
from grader.common.tables import number
from grader.common.typeset import typeset
from grader.course import Course
from grader.course.case_bank import PersonalCase, cases_by_text
from grader.scores.standings import shown_name


def _case_picture(case: PersonalCase, has_answer: bool) -> Markup:
    if has_answer and case.shown is not case.right:
        return Markup(draw_tree(case.right, case.shown, ("right", "as they were given it")))
    return Markup(draw_tree(case.shown))


@cache
def _templates() -> Environment:
    loader = FileSystemLoader(TEMPLATES)
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.trim_blocks = pages.lstrip_blocks = True
    pages.filters |= {"n": number, "typeset": typeset}
    pages.globals |= {"shown_name": shown_name, "case_picture": _case_picture}
    pages.globals["case_called"] = cases_by_text().get
    return pages


def compile_templates() -> None:
    """Compile every page now, so that a server's first request for one is not slow."""
    for name in _templates().list_templates(["html", "js"]):
        _templates().get_template(name)


def render(name: str, course: Course, /, **values: object) -> str:
    """Render a template with these values, and with `course` and its treebank's title."""
    template = _templates().get_template(name)
    return template.render(values, course=course, treebank=title(course.settings.treebank))
