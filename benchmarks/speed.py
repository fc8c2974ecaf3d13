"""Time our parser against UDPipe 1 and the textbook recipe, on one core.

Times are also given as fractions of one UDPipe training pass. Give the names of some parts to run
only those, and UDPipe. `languages` runs if WOLOF names a folder that holds UD Wolof-WTB.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from typing import Any

from assignment2 import Sentence, attachment_scores, load_treebank, read_treebank
from assignment2.datasets import treebank_file
from assignment2.recipe import TEXTBOOK, Recipe
from benchmarks.common import model_parser, timed
from benchmarks.languages import unseen_tags
from benchmarks.sharing import slowest_of

#: A part's result: the seconds to compare with UDPipe's pass, and all else that was measured.
Measured = tuple[float, dict[str, Any]]


def _scores(parse: Callable[[str], list[Sentence]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for split in ("dev", "test"):
        parsed, found[f"parse {split} s"] = timed(parse, split)
        scores = attachment_scores(load_treebank("ewt", split), parsed)
        found |= {f"{split} UAS": scores.uas, f"{split} LAS": scores.las}
    return found | {"peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}


def udpipe() -> Measured:
    """Time one training pass of UDPipe, which is the unit for the other parts."""
    from benchmarks import udpipe

    model, reading, training = udpipe.train(treebank_file("ewt", "train"))
    with tempfile.TemporaryDirectory() as folder:

        def parse(split: str) -> list[Sentence]:
            text = udpipe.parse(model, treebank_file("ewt", split))
            (path := Path(folder, split)).write_text(text, encoding="utf-8")
            return read_treebank(path)

        return training, {"prepare s": reading, "train s": training} | _scores(parse)


def _bare_products(sizes: list[int], batch: int, examples: int) -> float:
    """Time each layer's three matrix products, and nothing else, over this many examples."""
    import torch

    layers = [
        (torch.rand(batch, m), torch.rand(m, n), torch.rand(batch, n))
        for m, n in zip(sizes, sizes[1:], strict=False)
    ]
    _, seconds = timed(
        lambda: all(len((x @ W, x.T @ g, g @ W.T)) for x, W, g in layers * (examples // batch))
    )
    return seconds


def _train(recipe: Recipe) -> Measured:
    from assignment2.training import train_parser

    code = model_parser()
    train, reading = timed(load_treebank, "ewt", "train")
    (parser, history), fitting = timed(train_parser, code, train, recipe, progress=False)
    found = {"prepare s": reading + history.preparing_seconds, "train s": history.training_seconds}
    found |= _scores(lambda split: parser.parse(load_treebank("ewt", split)))
    width = sum(group.features * group.size for group in parser.vocabulary.groups(recipe))
    sizes = [width, recipe.hidden, parser.vocabulary.classes]
    bare = _bare_products(sizes, recipe.batch_size, history.examples)
    whole = reading + fitting + found["parse dev s"]
    found |= {"bare products s": bare, "train / bare products": history.training_seconds / bare}
    return whole, found | {"whole / bare products": whole / bare}


def ours() -> Measured:
    """Time the assigned recipe, from reading the files to the dev score.

    Imports are timed apart.
    """
    _, importing = timed(model_parser)
    seconds, found = _train(Recipe())
    return seconds, found | {"imports and loading the answers s": importing}


def textbook() -> Measured:
    return _train(TEXTBOOK)


def grading() -> Measured:
    """Time `grader grade` on the model submission."""
    from grader.authoring.release import model_submission
    from grader.common.files import write_folder
    from grader.course import init_course
    from grader.scores.standings import standings

    with tempfile.TemporaryDirectory() as folder:
        course = init_course(Path(folder))
        write_folder(
            course.folder("submitted", "a"), model_submission(course.source_notebooks).notebooks
        )
        command = [sys.executable, "-m", "grader", "grade", folder]
        _, seconds = timed(subprocess.run, command, check=True, capture_output=True)
        (s,) = standings(course)
    return seconds, {"auto": s.auto, "bonus": s.bonus, "dev UAS": s.dev_uas}


def sharing() -> Measured:
    """Time six students who train at once on two cores, against one alone."""
    cores = sorted(os.sched_getaffinity(os.getppid()))[-2:]
    one, six = slowest_of(1, cores), slowest_of(6, cores)
    return six, {"one alone s": one, "six / one": six / one}


def languages() -> Measured:
    """Measure the UAS that unseen tags cost on Wolof."""
    found, seconds = timed(unseen_tags, Path(os.environ["WOLOF"]))
    return seconds, found


def challenge() -> Measured:
    """Time and score the staff's entry to the challenge."""
    from parser.staff.challenge import train_voters, vote

    code, started = model_parser(), time.perf_counter()
    voters = train_voters(code, load_treebank("ewt", "train"), progress=False)
    trained = time.perf_counter() - started
    found = _scores(lambda split: vote(voters, load_treebank("ewt", split)))
    return trained + found["parse dev s"], found


def growth() -> Measured:
    """Measure how preparing, parsing and reading slow down with ten times the data."""
    from assignment2.features import Vocabulary
    from assignment2.parsing import Parser
    from assignment2.training import prepare

    dev, started, found = load_treebank("ewt", "dev"), time.perf_counter(), {}
    parser = Parser.untrained(model_parser(), Recipe(), Vocabulary.of(dev, Recipe()))
    steps: dict[str, Callable] = {"prepare": lambda s: prepare(parser, s), "parse": parser.parse}
    for name, step in steps.items():
        found[f"{name}, 10x / 1x"] = timed(step, dev * 10)[1] / timed(step, dev)[1]
    with tempfile.TemporaryDirectory() as folder:
        once, path, seconds = treebank_file("ewt", "train").read_bytes(), Path(folder, "t"), []
        for copies in (1, 10):
            path.write_bytes(once * copies)
            seconds.append(timed(read_treebank, path)[1])
            tracemalloc.start()
            read_treebank(path)
            found[f"read {copies}x MB"] = tracemalloc.get_traced_memory()[1] // 2**20
            tracemalloc.stop()
    return time.perf_counter() - started, found | {"read, 10x / 1x": seconds[1] / seconds[0]}


def seeds() -> Measured:
    """Measure dev UAS over 20 seeds, and with predicted tags."""
    from assignment2.tagger import Tagger
    from assignment2.training import train_parser

    code, train, dev = model_parser(), load_treebank("ewt", "train"), load_treebank("ewt", "dev")
    started, scores = time.perf_counter(), []
    for seed in reversed(range(20)):
        parser, _ = train_parser(code, train, replace(Recipe(), seed=seed), progress=False)
        scores.append(attachment_scores(dev, parser.parse(dev)).uas)
    found = {"worst": min(scores), "mean": mean(scores), "best": max(scores)}
    tagger, found["tagger s"] = timed(Tagger, train)
    found["predicted tags UAS"] = attachment_scores(dev, parser.parse(tagger.tag(dev))).uas
    return time.perf_counter() - started, found


def main(*names: str) -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    one_core, unit = (0, {max(os.sched_getaffinity(0))}), 0.0
    for part in (udpipe, ours, grading, sharing, languages, seeds, challenge, textbook, growth):
        if part is languages and "WOLOF" not in os.environ:
            continue
        if part is udpipe or not names or part.__name__ in names:
            # Each has a fresh process, for its own peak memory.
            with ProcessPoolExecutor(
                1, get_context("spawn"), os.sched_setaffinity, one_core
            ) as fresh:
                seconds, found = fresh.submit(part).result()
            unit = unit or seconds
            figures = ", ".join(f"{name} {value:.4g}" for name, value in found.items())
            print(
                f"{part.__name__}: {seconds:.1f} s = 1/{unit / seconds:.1f} pass; {figures}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
