"""Turning the source notebooks into what students get, and testing the tests.

Start with `release`, which checks a course and writes what `handout` builds. `solutions`,
`upgrade`, `calibrate` and `audit` each do the work of the command of that name.
"""
