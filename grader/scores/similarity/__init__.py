"""Which submissions are more alike than the class makes likely. It reads, and changes no grade.

`authors` reads the class, `table` indexes it, `pairs` weighs each pair, and `matches` says what a
listed pair shares.
"""
