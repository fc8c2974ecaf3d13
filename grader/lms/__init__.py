"""Bringing submissions in from a learning management system (LMS), and sending grades back.

Start with `collect`, and then `export`. `status` reports on the term, `gradescope` builds an
autograder, and `nbgrader` is the plug-in for nbgrader's commands. The other modules serve those.
"""
