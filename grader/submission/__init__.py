"""What a student handed in: its versions, its answers, and whatever is left over.

Others import `archives`, `history` and `account`, and the types of `account`'s parts.
"""
