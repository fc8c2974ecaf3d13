"""The library that the notebooks import: treebanks, training, pictures and public checks.

It holds no answers. Where it needs an exercise's function, the notebook passes in the student's.
"""

from assignment2.installation import __version__, explaining_failed_imports

with explaining_failed_imports():
    from assignment2.datasets import load_treebank
    from assignment2.running.answers import load_answers, locate
    from assignment2.scoring import attachment_scores
    from assignment2.treebank import Sentence, read_treebank, write_treebank

__all__ = [
    "Sentence",
    "__version__",
    "attachment_scores",
    "load_answers",
    "load_treebank",
    "locate",
    "read_treebank",
    "write_treebank",
]
