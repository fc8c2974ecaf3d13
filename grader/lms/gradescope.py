"""A Gradescope autograder: building the zip, and what its run_autograder calls."""

import json
import os
import sys
import time
import traceback
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

from assignment2.datasets import SPLITS, title
from assignment2.exceptions import read_text
from assignment2.notebook.notebooks import exercises_tagged
from assignment2.notebook.review import MESSAGES
from assignment2.running.outcomes import Outcome
from grader.authoring.handout import LOCK, library_files
from grader.common.files import GRADER, TEMPLATES, package_files, write_file, zip_bytes
from grader.course import NAME, OWN_FILES, SECRET, Course
from grader.course.output_files import write_output
from grader.course.settings import with_settings_changed
from grader.execution.results import NotebookResult, Result
from grader.execution.runner import grade_submission, why_no_notebook
from grader.submission.archives import folder_entries, unpack
from grader.submission.review_messages import describe

#: The time limit that instructors are told to choose.
MINUTES = 20
_OUR_FAULT = (
    "The autograder could not finish, so the 0 here is not your grade. Your submission is kept. If "
    "`assignment2 check` finishes on your own machine, the fault is ours: tell the course staff, "
    "who can run it again. You need not submit again."
)
_UNFINISHED = (
    "The autograder was stopped before it had run {}, which have 0 for now. Your submission is "
    "kept. Tell the course staff, who can run it again."
)
#: The autograder stops itself this long before Gradescope would.
_MARGIN_SECONDS = 45
#: The share of its time that the student's code may use. Starting and judging need the rest.
_STUDENTS_SHARE = 0.75
_NO_NOTEBOOK = (
    "The score is 0 for now, because there is no notebook to grade: {}\n"
    "Run `assignment2 submit`, and upload the submission.zip that it writes."
)


def _encoded(report: dict[str, Any]) -> bytes:
    as_text = {"output_format": "text", "stdout_visibility": "hidden"}
    return json.dumps(report | as_text, indent=1).encode()


def _not_graded(said: str) -> dict[str, Any]:
    """Return results that say that the 0 in them is not a grade. Gradescope requires a score."""
    return {"score": 0, "output": said, "extra_data": {"status": "failed"}}


def build(course: Course, path: Path, minutes: int = MINUTES) -> None:
    """Write the autograder's zip: the code, the course, and Gradescope's two scripts."""
    code = library_files() | package_files(GRADER, "**/*.py", "*.json", "*.toml")
    files = {f"code/{name}": code[name] for name in code if not name.startswith("grader/parts/")}
    source = {p.name: p.read_bytes() for p in course.folder("source").glob("[0-9]*") if p.is_file()}
    source |= {f"{OWN_FILES}/{name}": content for name, content in course.own_files.items()}
    files |= {f"course/source/{NAME}/{name}": content for name, content in source.items()}
    handouts = filter(Path.exists, [course.root / "handouts.json", course.root / "editions.json"])
    for own in (*handouts, *map(course.treebank_file, SPLITS)):
        files[f"course/{own.relative_to(course.root).as_posix()}"] = own.read_bytes()
    files[f"course/{SECRET}"] = course.assignment.secret.encode()
    # `sandbox` is removed: "off" is for the staff's own machines, and "required" always holds here.
    seconds, limits = 60 * minutes - _MARGIN_SECONDS, course.settings.limits.model_dump()
    limits["total_seconds"] = min(limits["total_seconds"], _STUDENTS_SHARE * seconds)
    changes = {"nbgrader": None, "sandbox": None, "limits": limits}
    settings = with_settings_changed(read_text(course.root / "course.toml"), changes)
    files["course/course.toml"] = settings.encode()
    for name in ("setup.sh", "run_autograder"):
        script = (TEMPLATES / f"gradescope-{name}").read_bytes()
        files[name] = script.replace(b"{{seconds}}", b"%d" % seconds)
    needs = [n for n in metadata.requires("assignment2-staff") or () if "extra ==" not in n]
    files["requirements.txt"] = "\n".join([*needs, ""]).encode()
    files["requirements.lock"] = LOCK.read_bytes()
    files["unfinished.json"] = _encoded(_not_graded(_OUR_FAULT))
    write_output(course, path, zip_bytes(files))


def results(course: Course, result: Result) -> dict[str, Any]:
    """Return a grading result in the form of Gradescope's results.json.

    Written answers are left to a Gradescope rubric, and lateness to Gradescope.
    """
    outcomes, (dev, test) = result.tests, result.uas
    tests = []
    for e in (e for e in course.exercises if not e.written):
        outcome = outcomes.get(e.name, Outcome(0, diagnosis="It was not run."))
        row = {
            "name": f"{e.notebook}: {e.name}" + (" (extra credit)" if e.bonus else ""),
            "score": round(outcome.share * e.points, 2),
            "max_score": 0 if e.bonus else e.points,
            "status": "passed" if outcome.share == 1 else "failed",
            "output": outcome.diagnosis,
            "output_format": "text",
            # Unlimited tries with visible results would give away the fixed answers.
            "visibility": "after_published",
        }
        tests.append(row)
    lines = ["Your notebooks were graded. Points appear when grades are published.", *result.notes]
    if dev is not None:
        lines.append(f"dev UAS {dev:.2f} on {title(course.settings.treebank)}, with gold tags")
    if review := describe(result.all_review):
        flag = {"name": "for a TA to review", "output": "\n".join(review), "output_format": "text"}
        tests.append(flag | {"status": "failed", "visibility": "hidden"})
    extra = {"dev_uas": dev, "test_uas": test, "review": review, "sandboxed": result.sandboxed}
    is_on = exercises_tagged(course.source_notebooks, "challenge")
    ranked, uas = ("challenge: test UAS", result.challenge_uas) if is_on else ("dev UAS", dev)
    return {
        "output": "\n".join(lines),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests,
        "leaderboard": [{"name": ranked, "value": round(uas or 0, 2), "order": "desc"}],
        "extra_data": extra | {"name": result.name, "sandbox": result.sandbox},
    }


def _save_so_far(course: Course, target: Path, done: Mapping[str, NotebookResult]) -> None:
    """Write partial results, which count if the run is stopped before the next notebook ends."""
    report = results(course, Result(notebooks=dict(done)))
    rest = ", ".join(name for name in course.source_notebooks if name not in done)
    report["output"] = _UNFINISHED.format(rest) if rest else report["output"]
    write_file(target, _encoded(report | {"extra_data": {"status": "unfinished"}}))


def _report(autograder: Path, target: Path) -> dict[str, Any]:
    """Grade the submission, and return the content of results.json."""
    course = Course.open(autograder / "source" / "course")
    settings = course.settings
    user = "nobody" if os.geteuid() == 0 else ""
    handed = unpack(folder_entries(autograder / "submission"), settings.limits.submission_mb)
    assignment, save = replace(course.assignment, user=user), partial(_save_so_far, course, target)
    result, parsed = grade_submission(assignment, handed, after_each_notebook=save)
    if not parsed.files:
        return _not_graded(_NO_NOTEBOOK.format(why_no_notebook(parsed, handed)))
    if result.failure:
        print(f"error: {result.failure}", file=sys.stderr)
        return _not_graded(_OUR_FAULT)
    # Students see the reasons that `assignment2 check` gives too, and none that is about cheating.
    theirs = describe(each for each in parsed.review if each.code in MESSAGES)
    result.notes += [f"Put this right and submit again: {said}" for said in theirs]
    return results(course, result)


def run(autograder: Path) -> None:
    """Grade the submission, and write results.json even if grading fails.

    Staff see the cause of a failure in the autograder's output.
    """
    started, target = time.monotonic(), autograder / "results" / "results.json"
    try:
        report = _report(autograder, target)
    except Exception:
        traceback.print_exc()
        report = _not_graded(_OUR_FAULT)
    write_file(target, _encoded(report | {"execution_time": round(time.monotonic() - started)}))


if __name__ == "__main__":
    run(Path(sys.argv[1]))
