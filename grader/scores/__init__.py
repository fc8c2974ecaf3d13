"""What is stored of each student, and what it adds up to.

`update` stores the results of grading, and `store` holds the TAs' decisions as `events`. From those
two, `marks` works out each exercise's points, and `standings` each student's score and status.
"""
