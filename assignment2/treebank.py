"""Reading and writing CoNLL-U."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from sys import intern
from typing import Any

from conllu.exceptions import ParseException
from conllu.parser import parse_id_value

from assignment2.exceptions import BadInput, read_text
from assignment2.trees import tree_fault


@dataclass(frozen=True)
class Sentence:
    """A sentence with its tags and its tree.

    Entry i of each list describes word i + 1. A head of 0 is ROOT.
    """

    words: list[str]
    heads: list[int]
    labels: list[str]
    upos: list[str]
    xpos: list[str]
    feats: list[str]
    #: Multiword tokens as (first word, last word, spelling), kept so that they can be written back.
    multiwords: list[tuple[int, int, str]] = field(default_factory=list, repr=False)
    #: Each word's line number in its file.
    lines: list[int] = field(default_factory=list, repr=False, compare=False)

    def __len__(self) -> int:
        return len(self.words)

    def blind(self) -> "Sentence":
        """Return the sentence without its tree.

        The words and tags are all that a parser may see.
        """
        return replace(self, heads=[], labels=[])


def sentence(
    text: str | Sequence[str], heads: list[int], labels: str = "", upos: str = ""
) -> Sentence:
    """Make a small example from words, labels and tags that are separated by spaces.

    If a word has a space in it, as in Vietnamese, give the words as a list.
    """
    words = text.split() if isinstance(text, str) else list(text)
    blank = ["_"] * len(words)
    return Sentence(words, heads, labels.split() or blank, upos.split() or blank, blank, blank)


def base_label(label: str) -> str:
    """Return a label without its subtype: `nmod:poss` becomes `nmod`."""
    return label.partition(":")[0]


@lru_cache(maxsize=4096)
def _parse_id(text: str) -> Any:
    try:
        return parse_id_value(text)
    except ParseException:
        return None


def read_treebank(path: str | Path) -> list[Sentence]:
    """Read a CoNLL-U file.

    A sentence that is not one tree raises BadInput, which names the line.
    """
    return from_conllu(read_text(Path(path)), path)


def from_conllu(text: str, path: str | Path, has_trees: bool = True) -> list[Sentence]:
    """Read CoNLL-U text.

    `path` is only for error messages. If `has_trees` is false, the heads are ignored, and all
    become 0.
    """
    # conllu.parse splits columns at two spaces, keeps no line numbers and lets broken rows
    # through, so rows are cut here and conllu reads the fields that have a syntax.
    sentences: list[Sentence] = []
    current = Sentence([], [], [], [], [], [])
    started = 0

    def refuse(line: int, cause: str) -> BadInput:
        return BadInput(f"{path}, line {line}: {cause}")

    for number, line in enumerate([*text.split("\n"), ""], 1):
        if not line or line.isspace():
            if started:
                if not current.words:
                    raise refuse(started, "this sentence has only comments, and no words")
                if has_trees and (fault := tree_fault(current.heads)):
                    raise refuse(current.lines[fault[0] - 1], fault[1])
                sentences.append(current)
                current, started = Sentence([], [], [], [], [], []), 0
            continue
        started = started or number
        if line[0] == "#":
            continue
        columns = line.split("\t")
        if len(columns) != 10:
            raise refuse(number, f"expected 10 columns separated by tabs, found {len(columns)}")
        id_text, form, _, upos, xpos, feats, head, label, _, _ = columns
        word = _parse_id(id_text)
        if isinstance(word, tuple):  # a multiword token or an empty node, neither of them a word
            if word[1] == "-":
                current.multiwords.append((word[0], word[2], form))
            continue
        if word != len(current.words) + 1:
            hint = "; is a blank line missing between two sentences?" if word == 1 else ""
            raise refuse(number, f"expected word {len(current) + 1}, found ID {id_text!r}{hint}")
        if not has_trees:
            head = "0"
        if not head.isdecimal() or len(head) > 9:
            raise refuse(number, f"the head must be a word's number or 0, found {head!r}")
        if not form:
            raise refuse(number, "the FORM column is empty")
        current.words.append(intern(form))
        current.heads.append(int(head))
        current.labels.append(intern(label))
        current.upos.append(intern(upos))
        current.xpos.append(intern(xpos))
        current.feats.append(intern(feats))
        current.lines.append(number)
    if not sentences:
        raise refuse(1, "the file has no sentences")
    return sentences


def to_conllu(s: Sentence) -> str:
    """Return one sentence as CoNLL-U, with its blank line.

    The columns that a Sentence does not keep are `_`.
    """
    multiwords = {first: (f"{first}-{last}", form) for first, last, form in s.multiwords}
    rows: list[list[object]] = []
    columns = zip(s.words, s.upos, s.xpos, s.feats, s.heads, s.labels, strict=True)
    for word, (form, *rest) in enumerate(columns, 1):
        if word in multiwords:
            rows.append([*multiwords[word], *["_"] * 8])
        rows.append([word, form, "_", *rest, "_", "_"])
    return "".join("\t".join(map(str, row)) + "\n" for row in rows) + "\n"


def write_treebank(sentences: Iterable[Sentence], path: str | Path) -> None:
    """Write a CoNLL-U file."""
    with Path(path).open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(map(to_conllu, sentences))
