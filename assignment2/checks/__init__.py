"""The public checks, one module a notebook. Hidden tests call them with other inputs.

No check computes an answer the way a student would. Each compares with a numerical gradient, a
library's result, a recorded case or an invariant. `cases` and `exam` are what they share.
"""
