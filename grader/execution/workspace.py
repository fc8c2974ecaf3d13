"""The folders of one run: the student's, the judge's, and the treebank with and without trees."""

import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from assignment2.datasets import file_name
from assignment2.notebook.variants import write_cases_file
from assignment2.treebank import Sentence, read_treebank
from grader.course.assignment import Assignment
from grader.execution.limits import LimitedKernel

#: About this many training sentences stand in for dev, in a test that needs trees in the kernel.
_AS_DEV = 2000


def without_trees(treebank: bytes) -> bytes:
    """Return a treebank with the same words and tags, and a left-to-right chain for each tree.

    Comments and the other columns are dropped too, since they can give the tree away.
    """
    rows = []
    for line in treebank.decode("utf-8-sig").split("\n"):
        number, *columns = line.split("\t")
        if not line.strip():
            rows.append("")
        elif not line.startswith("#") and "." not in number:
            arc = [str(int(number) - 1), "dep"] if number.isdecimal() else ["_", "_"]
            rows.append("\t".join([number, columns[0], "_", *columns[2:5], *arc, "_", "_"]))
    return "\n".join(rows).encode()


@dataclass(frozen=True)
class Workspace:
    """The kernel and the folders for one run of a submission."""

    kernel: LimitedKernel
    #: The course's own files. The judge works here, and the kernel cannot change them.
    course_folder: Path
    #: The treebank's files, by split. The sandbox cannot read these, and its own copies of dev and
    #: test have no trees.
    gold_files: dict[str, Path]

    def gold(self, split: str) -> list[Sentence]:
        return read_treebank(self.gold_files[split])

    @contextmanager
    def training_trees_as_dev(self) -> Iterator[None]:
        """Replace the kernel's dev file with a sample of the training trees, for the duration.

        This is for a test that scores itself on dev, whose real trees the kernel may not see.
        """
        path = self.kernel.data / self.gold_files["dev"].name
        sentences = self.gold_files["train"].read_bytes().replace(b"\r\n", b"\n").split(b"\n\n")
        blind = path.read_bytes()
        path.write_bytes(b"\n\n".join(sentences[:: len(sentences) // _AS_DEV or 1]))
        try:
            yield
        finally:
            path.write_bytes(blind)


@contextmanager
def workspace(assignment: Assignment, cases: list[str]) -> Iterator[Workspace]:
    """Make the temporary folders and the kernel for one run.

    `cases` are the student's personal cases. If there are none, the solutions' are used.
    """
    with tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True) as temporary:
        root, gold = Path(temporary).resolve(), {}
        root.chmod(0o711)
        for name, mode in (("work", 0o755), ("data", 0o755), ("course", 0o755), ("gold", 0o700)):
            (root / name).mkdir(mode)
        for split, compressed in assignment.treebank.items():
            name, content = (
                file_name(assignment.settings.treebank, split),
                zlib.decompress(compressed),
            )
            gold[split] = root / "gold" / name
            gold[split].write_bytes(content)
            (root / "data" / name).write_bytes(
                content if split == "train" else without_trees(content)
            )
        for name, content in assignment.files.items():
            (root / "course" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "course" / name).write_bytes(content)
        write_cases_file(root / "course", cases)
        with LimitedKernel(root / "work", root / "data", root / "course", assignment) as kernel:
            yield Workspace(kernel, root / "course", gold)
