"""Filling in a template. Whatever is put in stays text."""

from functools import cache

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from assignment2.datasets import title
from grader.course import TEMPLATES, Course


@cache
def _template(name: str) -> Template:
    loader = FileSystemLoader(TEMPLATES)
    pages = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    pages.filters["n"] = lambda value: f"{round(value, 2):g}"
    return pages.get_template(name)


def render(name: str, course: Course, **values: object) -> str:
    return _template(name).render(values, course=course, treebank=title(course.settings.treebank))
