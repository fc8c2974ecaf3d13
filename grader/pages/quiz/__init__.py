"""The paper quiz, and the conversation, which asks one student the same questions aloud.

Start with `paper`, which draws the questions for both from `worked` and `changed_line`.
"""
