"""Helpers that know nothing about a course. Start with `files`, which writes files safely.

`tables` reads and writes CSV, `times` counts late days, and `typeset` turns Markdown into HTML.
"""
