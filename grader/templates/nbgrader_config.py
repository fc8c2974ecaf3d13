"""Makes nbgrader use the assignment's own runner, release and export. Settings: course.toml."""

from grader.lms.nbgrader import join

c = get_config()  # type: ignore[name-defined]  # noqa: F821
# The course's name on a JupyterHub. Choose it before the first release to the exchange.
c.CourseDirectory.course_id = "default_course"
join(c, __file__)
