"""Reading a student's uploads, and finding the answers and extra material in them.

Nothing here runs their code. Start with `parsed`, which reads one submission for grading.
`archives` unpacks the files, and `history` and `overlay` deal with repeated uploads.
"""
