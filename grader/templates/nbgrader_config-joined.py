# Added by `grader init`: assignment2 has its own runner, release and feedback, and its settings
# are in course.toml. Other assignments are as they were, with or without that package.
try:
    from grader.lms.nbgrader import join as join_assignment2
except ImportError:
    pass
else:
    join_assignment2(get_config(), __file__)  # type: ignore[name-defined]  # noqa: F821
