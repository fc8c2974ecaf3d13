"""Some courses' nbgrader_config.py imports `configure` from here.

nbgrader runs that file before any of our code could migrate it, so this path has to stay.
"""

from grader.lms.nbgrader import configure

__all__ = ["configure"]
