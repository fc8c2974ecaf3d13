# Added by `grader init`: assignment2 has its own runner, release and feedback, and its settings
# are in course.toml. Other assignments are as they were, with or without that package.
# {{import}}

join_assignment2(get_config(), __file__)  # noqa: F821
