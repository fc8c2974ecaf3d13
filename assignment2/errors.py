"""An alias of `find_errors`, for notebooks that students started with release 1.0."""

from assignment2.attachment_errors import find_errors

__all__ = ["find_errors"]
