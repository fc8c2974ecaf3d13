"""What is stored of each student, and what it adds up to.

Others import `update`, `standings`, `override`, `piles`, `offline`, `sheets`, `rubric`, `ledger`,
`log`, `records` and `lateness`.
"""
