"""Filling in a template. Whatever is put in stays text."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from assignment2.datasets import title
from grader.course import Course
from grader.files import TEMPLATES
from grader.scores.standings import shown_name
from grader.tables import number
from grader.typeset import typeset


@cache
def _template(name: str) -> Template:
    loader = FileSystemLoader(TEMPLATES)
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.trim_blocks = pages.lstrip_blocks = True
    pages.filters |= {"n": number, "typeset": typeset}
    pages.globals["shown_name"] = shown_name
    return pages.get_template(name)


def render(name: str, course: Course, /, **values: object) -> str:
    return _template(name).render(values, course=course, treebank=title(course.settings.treebank))
