"""Makes nbgrader use the assignment's own runner, release and export. Settings: course.toml."""

# {{import}}

c = get_config()  # noqa: F821
# The course's name on a JupyterHub. Choose it before the first release to the exchange.
c.CourseDirectory.course_id = "default_course"
join_assignment2(c, __file__)  # noqa: F821
