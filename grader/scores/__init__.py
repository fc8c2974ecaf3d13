"""What is stored of each student, and what it adds up to.

Others import `update`, `standings`, `override`, `ledger`, `log`, `records` and `lateness`.
"""
