"""The `assignment2` command, for students."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from assignment2 import datasets
from assignment2.attachment_errors import KINDS, find_errors
from assignment2.commands.check import check_notebooks
from assignment2.commands.submit import submit as write_submission
from assignment2.commands.update import update as take_handout
from assignment2.exceptions import TYPER_OPTIONS, run_command
from assignment2.installation import cache_folder, in_use
from assignment2.own_treebank import import_treebank
from assignment2.running.kernel import INSIDE
from assignment2.scoring import attachment_scores, read_aligned

app = typer.Typer(help="Get the data, check your answers, and hand them in.", **TYPER_OPTIONS)
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(in_use())
        raise typer.Exit


Version = Annotated[
    bool,
    typer.Option(
        "--version", callback=_show_version, help="Say which Python, package and data are in use."
    ),
]


@app.callback()
def _options(version: Version = False) -> None:
    pass


@app.command()
def data(
    source: Annotated[Path | None, typer.Option("--from", help="Copy from this folder.")] = None,
    treebank: Annotated[str, typer.Option(help="Your course's treebank, if not EWT.")] = "ewt",
    url: Annotated[str | None, typer.Option(help="Download from this mirror.")] = None,
) -> None:
    """Download UD English-EWT (18 MB), or take a local copy, and verify it."""
    folder = cache_folder()
    if source and treebank != "ewt":
        for change in import_treebank(treebank, source, ["train"], folder):
            print(change)
    elif source:
        datasets.copy_treebank(treebank, datasets.splits_in(source, ("train", "dev")), folder)
    elif treebank != "ewt":
        raise typer.BadParameter("only ewt can be downloaded; give --from FOLDER")
    elif present := datasets.complete_folder("ewt"):
        folder = present
    else:
        datasets.download(url or datasets.manifest()["url"], folder)
    print(f"Ready: {datasets.title(treebank)}, in {folder}")


@app.command()
def encoder(
    source: Annotated[Path | None, typer.Option("--from", help="Copy from this folder.")] = None,
) -> None:
    """Download the course's pretrained encoder (90 MB by default), or take a local copy."""
    if INSIDE not in os.environ:
        from assignment2.commands.parse import get_encoder  # it imports torch, which is slow

        get_encoder(source)


@app.command()
def parse(file: Annotated[Path | None, typer.Argument()] = None) -> None:
    """Parse text or CoNLL-U, from FILE or standard input, with your words-alone parser."""
    if INSIDE not in os.environ:
        from assignment2.commands.parse import parse_file

        parse_file(file)


@app.command()
def check(notebooks: Annotated[list[Path] | None, typer.Argument()] = None) -> None:
    """Run the saved notebooks as grading will, with the public checks."""
    raise typer.Exit(0 if INSIDE in os.environ or check_notebooks(notebooks or []) else 1)


@app.command()
def submit(
    out: Annotated[Path, typer.Option(help="The zip to write.")] = Path("submission.zip"),
) -> None:
    """Check, then write the zip to hand in. Unfinished work is zipped too, with exit code 1."""
    raise typer.Exit(0 if INSIDE in os.environ or write_submission(out) else 1)


@app.command()
def update(handout: Annotated[Path, typer.Argument(metavar="HANDOUT.zip")]) -> None:
    """Take a corrected handout into this folder, keeping all of your work."""
    if INSIDE not in os.environ:
        print(*take_handout(handout), sep="\n")


@app.command()
def evaluate(gold: Path, pred: Path, as_json: AsJson = False) -> None:
    """UAS and LAS of one CoNLL-U file against another, over all words."""
    s = attachment_scores(*read_aligned(gold, pred))
    if as_json:
        print(json.dumps({"uas": round(s.uas, 2), "las": round(s.las, 2), "words": s.words}))
    else:
        print(f"UAS {s.uas:.2f}  LAS {s.las:.2f}  ({s.words:,} words, punctuation included)")


@app.command()
def errors(gold: Path, pred: Path, as_json: AsJson = False) -> None:
    """Sort any parser's wrong heads by kind of attachment error."""
    found = find_errors(*read_aligned(gold, pred))
    if as_json:
        print(json.dumps([asdict(error) for error in found]))
        return
    for kind in KINDS:
        print(f"{kind:13}{sum(error.kind == kind for error in found):7,}")
    print(f"{'wrong heads':13}{len(found):7,}   (--json lists each one)")


def main() -> None:
    run_command(app)
