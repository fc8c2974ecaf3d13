"""Running submissions in a sandbox, under limits, and scoring their tests.

Start with `runner`, which grades one submission and returns a `results.Result`. `queue` runs a
whole class.
"""
