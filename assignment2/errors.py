"""Notebooks that students started with release 1.0 import `find_errors` from here."""

from assignment2.attachment_errors import find_errors

__all__ = ["find_errors"]
