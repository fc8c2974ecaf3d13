"""The names in a zip are read alike on every Python."""

import io

import pytest
from helpers import zipped

from assignment2.exceptions import BadInput
from grader.submission.archives import archive_entries


def names_in(name):
    return [
        entry.name for entry in archive_entries(io.BytesIO(zipped({name: b"x"})), "work.zip", 1)
    ]


@pytest.mark.parametrize("name", ["1:2.tex", "Q:A.md", "é:?.tex", "a:b/c.txt", "a/C:/b", "..a"])
def test_a_name_that_only_looks_like_a_path_is_kept(name):
    """A Mac stores a / that was typed in a name as a colon."""
    assert names_in(name) == [name]


def test_a_backslash_separates_folders():
    assert names_in("a\\b.txt") == ["a/b.txt"]


@pytest.mark.parametrize("name", ["/a", "\\a", "C:\\a", "c:/a", "\\\\b\\c\\a", "../a", "a\\..\\b"])
def test_a_name_that_leads_out_is_refused(name):
    with pytest.raises(BadInput, match="leads out of its folder"):
        names_in(name)
