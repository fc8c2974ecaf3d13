"""Storing each student's results and marks, and adding them up to a score.

Start with `standings`, which works out each student's score and status. `update` stores the results
of grading, `store` holds the TAs' decisions as `events`, and `marks` combines those two into each
exercise's points.
"""
