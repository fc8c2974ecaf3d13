"""Train on EWT with each right network, optimizer and training step in the catalogue.

Each one's dev UAS is printed, to show whether they all pass the gate.
"""

from assignment2 import attachment_scores, load_treebank
from assignment2.recipe import Recipe
from assignment2.training import train_parser
from benchmarks.common import model_parser
from grader.authoring.audit import read_catalogue
from grader.course.source_notebooks import read_source_notebooks, staff_folders

_TRAINING = ("ParserNetwork", "make_optimizer", "train_step")


def main() -> None:
    train, dev = load_treebank("ewt", "train"), load_treebank("ewt", "dev")
    for folder in staff_folders():
        for attempt in read_catalogue(
            folder / "catalogue.toml", read_source_notebooks(staff_folders())
        ):
            if attempt.exercise in _TRAINING and not attempt.mistake:
                code = model_parser({attempt.exercise: attempt.source})
                parser, _ = train_parser(code, train, Recipe(), progress=False)
                uas = attachment_scores(dev, parser.parse(dev)).uas
                print(f"{attempt.exercise}.{attempt.name}: dev UAS {uas:.2f}", flush=True)


if __name__ == "__main__":
    main()
