"""Makes nbgrader use the assignment's own runner, release and export. Settings: course.toml."""

from pathlib import Path

from grader.lms.nbgrader import configure

configure(get_config(), Path(__file__).resolve().parent)  # type: ignore[name-defined]  # noqa: F821
