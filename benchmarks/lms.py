"""Measure the time per student to collect and export a Moodle class of 500, and of 5,000.

Students work in pairs, and one pair in ten hands in again. Everyone has the real notebook 5 alone.
One submission is run, and its result is stored for the others, since grading is not what is timed.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from grader.authoring.release import model_submission
from grader.common.files import write_zip
from grader.course import Course, change_settings, init_course
from grader.execution.runner import grade_submission
from grader.scores.events import MarkEvent
from grader.scores.records import handed_in, load_record, save_record
from grader.scores.store import open_store
from grader.scores.stored_answers import save_stored_answers

_HEADER = "Identifier,Full name,Status,Group,Grade,Maximum Grade,Last modified (submission)"


def _cpu_seconds(*arguments: str | Path) -> float:
    """Run a `grader` command, and return its CPU time, which is steady even on a shared machine."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "grader", *arguments], check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _collect(course: Course, students: range, day: int, files: dict[str, bytes]) -> float:
    """Make a Moodle download in which each team hands in `files`, and time `collect` on it."""
    download, sheet = course.root.with_name("d.zip"), course.root.with_name("w.csv")
    folders = (f"Team {i}_{i}_assignsubmission_file" for i in students)
    write_zip(download, {f"{folder}/{n}": c for folder in folders for n, c in files.items()})
    rows = (
        f"Participant {j},S {j},Submitted,Team {i},,100,2027-02-{day} 12:00"
        for i in students
        for j in (i, i + 1)
    )
    sheet.write_text("\n".join([_HEADER, *rows]), "utf-8")
    return _cpu_seconds("collect", course.root, download, "--roster", sheet)


def _store_one_result_for_all(course: Course) -> None:
    result, parsed = grade_submission(course.assignment, handed_in(course, "0")[0])
    result.name = ""  # or they would all be in review for sharing it
    with open_store(course) as store:
        for student in course.students():
            record = load_record(course, student)
            record.inputs, record.course = handed_in(course, student)[1], course.fingerprint
            record.result, record.answers = (
                result.model_copy(update={"review": []}),
                parsed.digests,
            )
            save_record(course, student, record)
            save_stored_answers(course, student, record, parsed)
            answer = parsed.digests["analysis"]
            with store.locked():
                store.add([MarkEvent(student=student, what="analysis", answer=answer, points=1)])


def measure(size: int) -> dict[str, float]:
    """Return each command's milliseconds per student, less the time that Python takes to start."""
    with tempfile.TemporaryDirectory() as folder:
        root = init_course(Path(folder, "course"), "practice").root
        change_settings(root, timezone="America/New_York", due="2027-03-01T23:59:00")
        course = Course.open(root)
        work = {
            "5_errors.ipynb": model_submission(course.source_notebooks).notebooks["5_errors.ipynb"]
        }
        start = _cpu_seconds("status", root)
        seconds = {"collect": _collect(course, range(0, size, 2), 20, work)}
        seconds["collect"] += (
            _collect(course, range(0, size, 20), 21, {"receipt.json": b"{}"}) - start
        )
        _store_one_result_for_all(course)
        seconds["export"] = _cpu_seconds("export", root)
        seconds["export for Moodle"] = _cpu_seconds("export", root, "--format=moodle")
        assert len((root / "moodle.csv").read_bytes().splitlines()) == size + 1
        seconds["status"] = _cpu_seconds("status", root)
    return {command: 1000 * (each - start) / size for command, each in seconds.items()}


if __name__ == "__main__":
    small, large = (measure(int(size)) for size in sys.argv[1:] or (500, 5000))
    for command in small:
        ratio = large[command] / small[command]
        costs = f"{small[command]:.1f} and {large[command]:.1f} ms a student"
        print(f"{command}: {costs}, {ratio:.2f} times")
