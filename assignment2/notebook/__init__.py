"""Reading a student's notebooks, matching them to the course's, and merging in corrections.

Nothing here runs a notebook. Start with `notebooks`, which defines `Cell` and `Notebook`. Then read
`copies.assemble`, which turns a student's files into a `Submission`.
"""
