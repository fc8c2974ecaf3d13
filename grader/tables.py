"""CSV files, as spreadsheets save them and as they will open them."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from dateutil import parser as dates

from assignment2.exceptions import BadInput, read_text
from grader.files import write_file

_LARGEST_MB = 20
_NUMBER = re.compile(r"-?\d+([.,]\d+)?|-")
_FORMULA = re.compile(r"\s*[=+@-]")


def read_table(
    path: Path, is_header: Callable[[list[str]], object], expected: str, is_strict: bool = False
) -> list[tuple[int, list[str]]]:
    """The header and the rows under it that are not empty, each with the line that it starts on.

    If it `is_strict`, a quotation mark that is not closed cannot swallow the rows after it.
    """
    if path.is_file() and path.stat().st_size > _LARGEST_MB * 2**20:
        raise BadInput(f"{path}: a table may not be over {_LARGEST_MB} MB")
    text = read_text(path)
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
                return rows[i:]
    raise BadInput(f"{path}: no header row. Expected {expected}.")


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unquoted(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2):g}"


def read_number(text: str) -> float | None:
    """With a decimal point or a comma. None if it is empty."""
    with suppress(ValueError):
        if math.isfinite(value := float(text.replace(",", ".") or 0)):
            return value if text else None
    raise BadInput(f"{text!r} is not a number, such as 2 or 1.5")


def _offset(name: str | None, seconds: int | None) -> timezone | None:
    if name and seconds is None:
        raise BadInput(f"{name} is not a zone that is known here; give an offset, such as -05:00")
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def read_date(text: str, due: datetime, takes_a_day: bool = False) -> datetime:
    """The due date gives the zone, if there is none, and the time, if this `takes_a_day` alone."""
    cure, defaults = "write it as 2027-03-01 23:59", (datetime(2000, 1, 1), datetime(2004, 3, 2, 1))
    plain = re.sub(r"(?i)\(?(?:UTC|GMT) ?([+-][\d:]+)\)?", r" \1", text)  # dateutil would flip it
    try:
        one, other = (
            dates.parse(
                plain,
                default=default,
                dayfirst=day_first and not re.match(r"\d{4}", text),
                tzinfos=_offset,
            )
            for default, day_first in zip(defaults, (False, True), strict=True)
        )
    except BadInput:
        raise
    except (ValueError, OverflowError):
        raise BadInput(f"{text!r} is not a date; {cure}") from None
    if takes_a_day and one != other and one.date() == other.date():
        return datetime.combine(one.date(), due.timetz())
    if one != other:
        raise BadInput(f"{text!r} is ambiguous or partial; {cure}")
    return one if one.tzinfo else one.replace(tzinfo=due.tzinfo)


def write_table(path: Path, rows: Iterable[list[str]], separator: str = ",") -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(as_text, row) for row in rows)
    write_file(path, text.getvalue().encode())
