"""The arguments and options that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Argument(metavar="COURSE", help="The course folder.")]
Out = Annotated[Path | None, typer.Option(help="The file to write. By default it is in COURSE.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Runs at once. By default, as many as fit.")]
Treebank = Annotated[str, typer.Option(help="ewt, practice, or a folder of CoNLL-U files.")]
OwnCourse = Annotated[
    Path | None, typer.Option("--course", help="Use this course's source notebooks.")
]
Name = Annotated[str, typer.Option(help="Your name, as students will see it.")]
