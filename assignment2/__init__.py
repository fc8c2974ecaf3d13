"""What the notebooks import: treebanks, pictures and public checks. It holds no answers."""

__version__ = "1.1.0"

from assignment2.installation import explaining_failed_imports

with explaining_failed_imports():
    from assignment2.datasets import load_treebank
    from assignment2.running.answers import load_answers, locate
    from assignment2.scoring import attachment_scores
    from assignment2.treebank import Sentence, read_treebank, write_treebank

__all__ = [
    "Sentence",
    "attachment_scores",
    "load_answers",
    "load_treebank",
    "locate",
    "read_treebank",
    "write_treebank",
]
