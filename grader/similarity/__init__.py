"""Finding pairs of submissions that may be copies. Nothing here changes a grade.

`authors` reads what was handed in, `fingerprints` cuts each text into short runs, `index` weighs
each run by its rarity, `pairs` has the rule that lists a pair, and `evidence` says what a listed
pair shares. The index is a SciPy sparse matrix, because the libraries for near-duplicates do not
weigh by rarity.
"""
