"""Releasing, grading and exporting the assignment. For staff only: it ships with the solutions."""
