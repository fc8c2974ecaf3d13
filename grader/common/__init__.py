"""Plumbing that knows nothing of a course: files, CSV tables, times and Markdown."""
