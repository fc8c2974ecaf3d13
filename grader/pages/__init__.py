"""What people read and mark on: feedback, the report, the desk, the spreadsheet and the quiz.

Start with `feedback`, which shows how a page is made from a student's standing and a template.
"""
