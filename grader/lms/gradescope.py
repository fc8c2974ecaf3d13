"""A Gradescope autograder: building the zip, and what its run_autograder calls."""

import json
import os
import sys
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from assignment2.datasets import SPLITS, title
from grader.authoring.handout import library_files
from grader.course import TEMPLATES, Course
from grader.execution.results import Result
from grader.execution.runner import grade_submission
from grader.files import GRADER, package_files, write_file, write_zip
from grader.submission.archives import folder_entries, unpack


def build(course: Course, path: Path) -> None:
    code = library_files() | package_files(GRADER, "**/*.py", "*.json")
    files = {f"code/{name}": code[name] for name in code if not name.startswith("grader/parts/")}
    sources = course.folder("source").glob("[0-9]*")
    for own in (course.root / "course.toml", *sources, *map(course.treebank_file, SPLITS)):
        files[f"course/{own.relative_to(course.root).as_posix()}"] = own.read_bytes()
    for name in ("setup.sh", "run_autograder"):
        files[name] = (TEMPLATES / f"gradescope-{name}").read_bytes()
    write_zip(path, files)


def results(course: Course, result: Result) -> dict[str, Any]:
    """Written answers are left to a rubric, and lateness to Gradescope."""
    outcomes, (dev, test) = result.tests, result.uas
    tests = []
    for e in (e for e in course.exercises if not e.written):
        outcome = outcomes[e.name]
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
    if review := result.all_review:
        flag = {"name": "for a TA to review", "output": "\n".join(review), "output_format": "text"}
        tests.append(flag | {"status": "failed", "visibility": "hidden"})
    extra = {"dev_uas": dev, "test_uas": test, "review": review, "sandboxed": result.sandboxed}
    return {
        "output": "\n".join(lines),
        "output_format": "text",
        "stdout_visibility": "hidden",
        "tests": tests,
        "leaderboard": [{"name": "dev UAS", "value": round(dev or 0, 2), "order": "desc"}],
        "extra_data": extra,
    }


def run(autograder: Path) -> None:
    """If there is no score, there is no results.json: Gradescope shows an error, and not a 0."""
    started, course = time.monotonic(), Course.open(autograder / "source" / "course")
    target = autograder / "results" / "results.json"
    target.unlink(missing_ok=True)
    assignment = replace(course.assignment, user="nobody" if os.geteuid() == 0 else "")
    handed = unpack(folder_entries(autograder / "submission"), course.settings.limits.submission_mb)
    result, _ = grade_submission(assignment, handed)
    if result.failure:
        sys.exit(f"error: {result.failure}")
    report = results(course, result) | {"execution_time": round(time.monotonic() - started)}
    write_file(target, json.dumps(report, indent=1).encode())


if __name__ == "__main__":
    run(Path(sys.argv[1]))
