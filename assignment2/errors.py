"""An alias of `find_errors`, for notebooks that students started with release 1.0.

The errors here are a parser's. The package's exceptions are in `assignment2.exceptions`.
"""

from assignment2.attachment_errors import find_errors

__all__ = ["find_errors"]
