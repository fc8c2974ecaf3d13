"""The steps that convert a course from format 1 to format 2. `steps` lists them in order.

Format 2 stores review flags as codes, not sentences, and no key depends on English wording. Each
file and each line of the log has its own `format`, and is converted only if that is 1. The records
are converted last, because the new keys are worked out from the old records.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from assignment2.exceptions import BadInput
from assignment2.notebook.notebooks import TEST_SUFFIX
from assignment2.notebook.review import ReviewFlag, flag
from grader.common.files import write_file
from grader.course import Course
from grader.course.output_files import allow_replacing
from grader.course.roster import Roster, saved_roster
from grader.migrations import changed_grades, format_1, marks, release_1_0, uploads
from grader.migrations.format_1 import Json
from grader.migrations.keys import NewKeys, new_copies, new_file_name
from grader.migrations.nbgrader_config import guard_the_import
from grader.migrations.sentences import SENTENCES, as_flag
from grader.scores.events import WHOLE_SUBMISSION
from grader.scores.gradebook import tables_in

EXPORTED_TABLES = ("grades.csv", "canvas.csv", "moodle.csv", "similar.csv")
#: In records, upload histories and the log, these fields were lists of sentences.
_REASONS = ("review", "faults", "cleared")
_SHOWN = """select shown.rowid, student, cell.name, answer
from assignment2_shown shown join base_cell cell on cell.id = shown.cell_id"""


def _is_old(fields: Json) -> bool:
    """True if this JSON is in format 1. Damaged JSON gives False, and so is left as it is."""
    return fields.get("format") == 1


def _convert_file(path: Path, convert: Callable[[Json], Json]) -> None:
    if _is_old(fields := format_1.parse(path.read_bytes())):
        write_file(path, json.dumps(convert(fields) | {"format": 2}, indent=1).encode())


class _Conversion:
    """The steps that share state, such as each student's new keys."""

    def __init__(self, course: Course) -> None:
        self.course = course
        #: Markers' flags by their sentence, which cannot be parsed if a name has a colon in it.
        self._marker_flags: dict[str, ReviewFlag] = {}

    @cached_property
    def keys(self) -> NewKeys:
        return NewKeys(self.course)

    @cached_property
    def _cancelled(self) -> dict[str, list[str]]:
        return marks.cancelled_by_each_undo(format_1.logged(self.course), self.keys)

    def close_blanks(self) -> None:
        marks.log_the_closed_blanks(self.course, self.keys)

    @cached_property
    def _fingerprint_in_1_0(self) -> str:
        return release_1_0.fingerprint(self.course)

    def _flag(self, sentence: str) -> Json:
        fields = asdict(self._marker_flags.get(sentence) or as_flag(sentence))
        return fields | {"about": self._converted(fields["about"])}

    def _converted(self, value: Any) -> Any:
        """Return JSON with its sentences replaced by flags, and earlier uploads renamed."""
        if isinstance(value, str):
            return new_file_name(value)
        if isinstance(value, list):
            return [self._converted(each) for each in value]
        if not isinstance(value, dict):
            return value
        converted = {}
        for name, field in value.items():
            if name in _REASONS and isinstance(field, list):
                converted[name] = [self._flag(str(sentence)) for sentence in field]
            else:
                converted[self._converted(name)] = self._converted(field)
        return converted

    def _history(self, roster: Roster | None, student: str, old: Json) -> Json:
        return uploads.with_a_folder_each(self.course, roster, student, self._converted(old))

    def histories(self) -> None:
        """Convert each student's uploads.json, and give each upload its own folder."""
        roster = None
        with suppress(BadInput):  # a faulty roster is for the command to report
            roster = saved_roster(self.course)
        for path in sorted(self.course.root.glob("history/*/uploads.json")):
            _convert_file(path, partial(self._history, roster, path.parent.name))
            uploads.remove_digest_named_files(path)

    def _entry(self, old: Json) -> Json:
        """Convert one log entry to the fields of a `MarkEvent`, with the new digests."""
        student, what, act = (str(old.get(field, "")) for field in ("student", "what", "act"))
        if act == "flag":
            marker, comment = old.get("name") or old.get("by"), old.get("comment")
            raised = flag("flagged-by-marker", exercise=what, marker=marker, comment=comment)
            self._marker_flags[raised.describe(SENTENCES)] = raised
        keys = self.keys.of_answers(student)
        new = marks.as_an_event(self._converted(old), self._cancelled, self.course)
        answer = str(new.get("answer", ""))
        # A review or a total can be about the files of the partner whose work counts.
        whose = [student] if act == "partner" else self.keys.with_partners(student)
        if what in WHOLE_SUBMISSION:  # format 1 did not say what a total or a penalty was out of
            new["out_of"] = self.course.homework_points
        return new | {
            "format": 2,
            "answer": keys.get((what, answer), answer),
            "inputs": self.keys.inputs(str(old.get("inputs", "")), whose),
        }

    def log(self) -> None:
        """Convert marks.jsonl and the gradebook's copy of it, which must agree byte for byte."""
        in_the_file = format_1.lines_in_the_file(self.course)
        in_the_gradebook = format_1.lines_in_the_gradebook(self.course)
        entries = {line: format_1.parse(line) for line in [*in_the_gradebook, *in_the_file]}
        done = {
            entry.get("id"): line for line, entry in entries.items() if entry.get("format") == 2
        }
        new = {
            line: done.get(entry.get("id")) or json.dumps(self._entry(entry)).encode()
            for line, entry in entries.items()
            if _is_old(entry)
        }
        if new.keys() & in_the_file:
            content = b"\n".join(new.get(line, line) for line in in_the_file)
            write_file(self.course.root / format_1.LOG, content)
        if in_the_gradebook:
            self._convert_the_gradebook(new)

    def _convert_the_gradebook(self, new: Mapping[bytes, bytes]) -> None:
        with format_1.connect(self.course) as db, db:
            db.execute("begin immediate")
            db.create_function("converted", 1, lambda line: new.get(line, line))
            db.execute("update assignment2_log set line = converted(line)")
            for table in ("assignment2_latest", "assignment2_held"):
                db.execute(f"drop table if exists {table}")

    def formgrader(self) -> None:
        """Put the new digests in the table that says which answer each Formgrader field is for."""
        if "assignment2_shown" not in tables_in(self.course):
            return
        with format_1.connect(self.course) as db:
            rows = db.execute(_SHOWN).fetchall()
            changes = [
                (new, row)
                for row, student, cell, old in rows
                if (new := self.keys.of_answers(student).get((_exercise(cell), old)))
            ]
            with db:
                db.execute("begin immediate")
                db.executemany("update assignment2_shown set answer = ? where rowid = ?", changes)

    def _with_new_keys(self, student: str, answers_field: str, old: Json) -> Json:
        """Convert a record or stored answers, whose answer digests are in `answers_field`."""
        if student not in self.keys.records:
            return old
        keys = self.keys.of_answers(student)
        answers = old.get(answers_field, {}).items()
        return self._converted(old) | {
            "inputs": self.keys.inputs(old.get("inputs", ""), [student]),
            answers_field: {e: keys.get((e, answer), answer) for e, answer in answers},
        }

    def _sheet(self, student: str, old: Json) -> Json:
        """Convert a file of stored answers, and mark it out of date, as its extra material is.

        Its answers are kept, because a page may yet show them as earlier answers.
        """
        return self._with_new_keys(student, "digests", old) | {"inputs": ""}

    def sheets(self) -> None:
        """Convert each student's stored answers, in sheets/."""
        for path in sorted((self.course.root / "sheets").glob("[!.]*.json")):
            _convert_file(path, partial(self._sheet, path.stem))

    def _record(self, student: str, old: Json) -> Json:
        """Convert one record. `lapsed` is format 1's name for `staff_notes`."""
        new = self._with_new_keys(student, "answers", old)
        if not (record := self.keys.records.get(student)):
            return new
        new = {name: new[name] for name in new if name not in ("decisions", "rulings", "drawn")}
        new["copies"] = new_copies(record)
        new["staff_notes"] = new.pop("lapsed", [])
        # Grade again if the notebooks were graded without the other files that are there now.
        submission = self.keys.submission(student)
        new["needs_a_run"] = new["inputs"] == submission.new and record.inputs != submission.old
        if record.result and record.is_graded and not record.result.version:
            new["result"]["version"] = release_1_0.VERSION
            if record.is_from_1_0 and record.course == self._fingerprint_in_1_0:
                new["course"] = self.course.fingerprint
        return new

    def records(self) -> None:
        for path in format_1.record_files(self.course):
            _convert_file(path, partial(self._record, path.stem))


def _exercise(cell: str) -> str:
    return cell.removesuffix(TEST_SUFFIX)


def _adopt_the_exports(course: Course) -> None:
    """Allow commands to overwrite the files that earlier releases exported.

    The CSV files among them are in the backup.
    """
    for pattern in (*EXPORTED_TABLES, "report.html", "gradescope.zip", "conversations/*.html"):
        for path in course.root.glob(pattern):
            allow_replacing(course, path.read_bytes())


def steps(course: Course) -> Sequence[Callable[[], None]]:
    """Return the steps from format 1 to format 2, in the order in which they must run."""
    conversion = _Conversion(course)
    return [
        partial(release_1_0.keep_originals, course),
        partial(release_1_0.log_decisions, course),
        partial(uploads.keep_the_rosters_ids, course),
        conversion.histories,
        conversion.close_blanks,
        conversion.log,
        conversion.formgrader,
        conversion.sheets,
        conversion.records,
        partial(guard_the_import, course),
        partial(_adopt_the_exports, course),
        partial(changed_grades.report_changed_grades, course),
    ]
