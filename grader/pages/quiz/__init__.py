"""The paper quiz and its spoken form, the conversation. Both draw their questions in `paper`."""
