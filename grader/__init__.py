"""Releasing, grading and exporting the assignment. For staff only: it ships with the solutions."""

from assignment2.old_names import keep_old_names

keep_old_names(__name__)
