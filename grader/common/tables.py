"""Reading CSV files that spreadsheets have saved, and writing ones that they can open safely."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from assignment2.exceptions import BadInput, read_text

_LARGEST_MB = 20
_NUMBER = re.compile(r"-?\d+([.,]\d+)?|-")
_FORMULA = re.compile(r"\s*[=+@-]")
#: A table's rows, each with its line number.
Rows = list[tuple[int, list[str]]]


def read_table(
    path: Path, is_header: Callable[[list[str]], object], expected: str, is_strict: bool = False
) -> Rows:
    """Return the header and the non-empty rows under it, each with the line that it starts on.

    `expected` describes the header, for the error if there is none. With `is_strict`, an unclosed
    quotation mark is an error, so that it cannot swallow the rows after it.
    """
    return read_rows(path, is_header, expected, is_strict)[1]


def read_rows(
    path: Path,
    is_header: Callable[[list[str]], object],
    expected: str,
    is_strict: bool = False,
    text: str | None = None,
) -> tuple[list[list[str]], Rows]:
    """Return the rows above the header, and the table as `read_table` returns it.

    If `text` is given, it is parsed in place of the file's content.
    """
    if path.is_file() and path.stat().st_size > _LARGEST_MB * 2**20:
        raise BadInput(f"{path}: a table may not be over {_LARGEST_MB} MB")
    text = read_text(path) if text is None else text
    for separator in ",;\t|":
        reader = csv.reader(
            io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=is_strict
        )
        rows, line, fault = [], 1, ""
        try:
            for row in reader:
                rows += [(line, row)] if any(map(str.strip, row)) else []
                line = reader.line_num + 1
        except csv.Error as error:
            fault = f"{path}, line {line}: {error}. Is a quotation mark left open?"
        for i, (_, row) in enumerate(rows[:20]):
            if is_header(row):
                if fault:
                    raise BadInput(fault)
                return [row for _, row in rows[:i]], rows[i:]
    raise BadInput(f"{path}: no header row. Expected {expected}.")


def escape_formula(cell: str) -> str:
    """Put an apostrophe before a cell that a spreadsheet would otherwise run as a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `escape_formula` adds."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def number(value: float | None) -> str:
    """Format a number for a cell, to at most two decimal places. None gives an empty cell."""
    return "" if value is None else f"{round(value, 2):g}"


def read_number(text: str) -> float | None:
    """Parse a number that has a decimal point or a decimal comma. Empty text gives None."""
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace(",", ".") or 0)):
            return value if text else None
    raise BadInput(f"{text!r} is not a number, such as 2 or 1.5")


def table_bytes(rows: Iterable[list[str]], separator: str = ",") -> bytes:
    """Return the rows as a CSV file, with any formula-like cells escaped."""
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(escape_formula, row) for row in rows)
    return text.getvalue().encode()
