"""Which submissions are more alike than the class makes likely. It reads, and changes no grade.

`authors` reads the class, `table` indexes it, `pairs` weighs each pair, and `matches` says what a
listed pair shares. The index is a SciPy sparse matrix, because the libraries for near-duplicates
do not weigh by rarity.
"""
