"""Every frozen course opens whole. The freeze.py beside each says what is in it."""

import json
import multiprocessing
import re
import shutil
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from frozen import COURSES, migrate_until_killed
from helpers import (
    call,
    contents,
    edit_source,
    free_port,
    grades,
    one,
    read_csv,
    run,
    thaw,
    without_our_package,
)
from marking import TA, serving

from assignment2.exceptions import BadInput
from assignment2.notebook import review
from grader.course import Course, change_settings
from grader.course.settings import read_settings
from grader.lms.collect import collect
from grader.migrations import STEPS_TO, open_course
from grader.scores.standings import standings
from grader.scores.update import grade_class
from grader.submission.review_messages import STAFF_MESSAGES

WITH_DECISIONS = [("1.0", "course"), ("1.1", "course"), ("1.1", "half-migrated")]


def each(courses):
    return pytest.mark.parametrize("root", courses, ids="-".join, indirect=True)


@pytest.fixture
def root(request, tmp_path):
    release, name = getattr(request, "param", ("1.1", "course"))
    return thaw(name, tmp_path / "course", release)


def exports_the_same(root):
    """The frozen grades.csv is the one that its release wrote. 1.1's has a column an exercise."""
    frozen, again = (root / "grades.csv").read_bytes(), root.with_suffix(".csv")
    options = [] if frozen.splitlines()[0].endswith(b"notes") else ["--exercises"]
    call("grader", "export", root, "--out", again, *options)
    return again.read_bytes() == frozen


def stored(root):
    """All that a course holds, but for backups, locks and its random secret. A database is given as its rows."""
    files = {
        name: content
        for name, content in contents(root).items()
        if name.parts[0] != "backups" and not name.name.endswith((".lock", ".partial", "secret"))
    }
    for name in (name for name in files if name.suffix == ".db"):
        with closing(sqlite3.connect(root / name)) as db:
            files[name] = list(db.iterdump())
    return files


@each(COURSES)
def test_it_exports_the_same_after_one_migration_and_after_two(root):
    assert exports_the_same(root)
    once = stored(root)
    change_settings(root, format=1)
    open_course(root)
    assert stored(root) == once and exports_the_same(root)


@each(COURSES)
def test_the_backup_has_every_file_that_was_changed(root):
    before = contents(root)
    open_course(root)
    after = contents(root)
    changed = {name: content for name, content in before.items() if after.get(name) != content}
    backup = contents(root / "backups" / "format-1")
    assert len(changed) >= 2 and changed.items() <= backup.items() <= before.items()


@each(COURSES)
def test_every_earlier_upload_is_kept_and_no_grade_is_listed_as_changed(root):
    before, expected = contents(root / "history"), {}
    for path in (path for path in before if path.name == "uploads.json"):
        for number, upload in enumerate(json.loads(before[path])["uploads"], 1):
            for name, key in upload["files"].items():
                if name != "timestamp.txt":
                    expected[path.parent / str(number) / name] = before[path.with_name(key)]
    open_course(root)
    after = contents(root / "history")
    assert {path: after[path] for path in after if path.name != "uploads.json"} == expected
    assert not (root / "changed-grades.txt").exists()


def test_a_grade_that_the_new_rules_change_is_listed(root):
    """Bo is now half a minute into the last minute, and Di's work is within reach of the clocks."""
    for student, when in [("bo", "2027-03-02 04:59:30 UTC"), ("di", "2027-03-15 04:30:00 UTC")]:
        (root / "submitted" / student / "assignment2" / "timestamp.txt").write_text(when, "utf-8")
    change_settings(root, late={"percent_per_day": 5})
    said, listed = call("grader", "export", root), (root / "changed-grades.txt").read_text("utf-8")
    bo, di = listed.splitlines()
    assert bo == "bo: the lateness of bo's work was 5% off, and is now 0% off" and bo in said
    assert di.startswith("di: the lateness of di's work was 65% off, and is now a review")


def test_a_migrated_course_can_be_collected_again(root, tmp_path):
    course = open_course(root)
    download = shutil.copytree(root / "history" / "val" / "2", tmp_path / "download" / "val")
    assert collect(course, download.parent).outcomes == {"val": "unchanged"}
    assert exports_the_same(root)


def test_it_is_migrated_once(root):
    assert "is now in format 2" in call("grader", "export", root)
    assert "format" not in call("grader", "export", root)
    assert [path.name for path in (root / "backups").iterdir()] == ["format-1"]


def test_two_commands_at_once_migrate_it_once(root):
    with ThreadPoolExecutor(2) as pool:
        assert [c.settings.format for c in pool.map(open_course, [root, root])] == [2, 2]
    assert len([*(root / "backups").iterdir()]) == 1 and exports_the_same(root)


@pytest.mark.slow
@pytest.mark.needs("Linux")
@each(WITH_DECISIONS)
@pytest.mark.parametrize("writes", [0, pytest.param(1, marks=pytest.mark.release)])
def test_a_migration_that_is_killed_after_any_step_is_finished_by_the_next(root, writes):
    """With `writes`, it dies inside the next step, when that has written its first file."""
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["grader.__main__"])
    whole = shutil.copytree(root, root.with_name("whole"))
    expected = stored(open_course(whole).root), contents(whole / "backups")
    assert exports_the_same(whole)
    for steps in range(len(STEPS_TO[2](Course.open(whole))) + 1):
        copy = shutil.copytree(root, root.with_name(f"killed-{steps}"))
        process = processes.Process(target=migrate_until_killed, args=(copy, steps, writes))
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        open_course(copy)
        backups = {n: c for n, c in contents(copy / "backups").items() if n.name != "unfinished"}
        assert (stored(copy), backups) == expected, steps


@pytest.fixture
def reworded(monkeypatch):
    for messages in (review.MESSAGES, STAFF_MESSAGES):
        for code, message in messages.items():
            arguments = " ".join(reversed(re.findall(r"\{\w+\}", message)))
            monkeypatch.setitem(messages, code, f"Reworded {len(message)}: {arguments}")


def statuses_and_scores(rows):
    return {row["student_id"]: (row["status"], row["score"]) for row in rows}


@each(WITH_DECISIONS)
def test_settled_reviews_stay_settled_when_every_message_is_reworded(root, reworded):
    before = statuses_and_scores(read_csv(root / "grades.csv"))
    course = open_course(root)
    assert statuses_and_scores(grades(course).values()) == before
    shown = [text for s in standings(course) for text in s.review]
    assert all(text.startswith("Reworded") for text in shown)
    assert bool(shown) == ("review" in {status for status, _ in before.values()})


@pytest.mark.release
@each(WITH_DECISIONS)
def test_and_when_everyone_is_then_graded_again(root, reworded):
    """Every mark, comment and decision stays too."""

    def marks():
        return {
            s.student: {e: m for e, m in s.marks.items() if m.by_hand} for s in standings(course)
        }

    expected = statuses_and_scores(read_csv(root / "grades.csv"))
    course = open_course(root)
    before = marks()
    assert len(grade_class(course, force=True)) == len(course.students())
    if (course.folder("submitted", "bo") / "dropped.pdf").exists():  # it may answer a blank
        expected["bo"] = "unmarked", expected["bo"][1]
    assert statuses_and_scores(grades(course).values()) == expected
    assert marks() == before and before["ada"]["why"].comment == "Say which law."


@pytest.mark.slow
@each(COURSES)
def test_only_work_that_was_out_of_date_is_graded_again(root):
    course = open_course(root)
    has_a_new_file = (course.folder("submitted", "bo") / "dropped.pdf").exists()
    for expected in ({"bo"} if has_a_new_file else set(), set()):
        assert grade_class(course).keys() - {"ed"} == expected  # ed's failure is always tried again


@pytest.mark.slow
@each([*WITH_DECISIONS, ("1.1", "joined")])
def test_nbgrader_autograde_migrates_it_with_the_stored_configuration(root):
    (frozen,) = (row for row in read_csv(root / "grades.csv") if row["student_id"] == "bo")
    run("nbgrader", "autograde", "assignment2", "--student=bo", "--force", cwd=root)
    bo = one(course := Course.open(root), "bo")
    assert (bo.score, bo.review) == (float(frozen["score"]), [])
    assert bo.record.result.version == course.assignment.version


@pytest.mark.release
@each([("1.0", "course"), ("1.1", "course"), ("1.1", "joined")])
def test_a_migrated_configuration_refuses_to_grade_without_our_package(root, tmp_path):
    open_course(root)
    command = "nbgrader", "autograde", "assignment2", "--student=bo", "--force"
    said = run(*command, cwd=root, env=without_our_package(tmp_path), code=1)
    assert "assignment2 needs its own package" in said and exports_the_same(root)


@pytest.mark.release
def test_the_desk_of_a_hub_migrates_it_and_shows_what_was_decided(root):
    settings = "--ServerApp.jpserver_extensions=grader.pages.desk=True", f"--Desk.course={root}"
    with serving(port := free_port(), "jupyter-server", "--allow-root", *settings):
        ann = TA(f"http://127.0.0.1:{port}/desk", "Ann Marker")
        assert "review settled: more.zip: cannot be opened" in ann.open("/student/di").text
        assert "It answers why" in ann.open("/student/dee").text
        assert "The better one." in ann.answer("val").text
        assert ann.open("/review").follow("cy").press("Settle", reason="empty").status == 200
    assert one(Course.open(root), "cy").status == "unmarked"


def test_a_course_that_is_not_migrated_is_refused_with_the_remedy(root):
    with pytest.raises(BadInput, match="is in format 1, and not 2. Any `grader` command migrates"):
        Course.open(root)


def test_a_course_from_a_later_release_is_left_alone(root):
    change_settings(root, format=3, a_later_setting=True)
    before = contents(root)
    assert "format 3, from a later release" in call("grader", "export", root, code=2)
    assert contents(root) == before


def test_it_waits_for_no_other_command_that_is_changing_the_course(root):
    with Course(root, read_settings(root / "course.toml")).writing():
        assert "another command is changing" in call("grader", "export", root, code=2)
    assert exports_the_same(root)


@each([("1.0", "course")])
def test_a_migration_that_stops_names_the_cause_and_can_be_tried_again(root):
    away = (root / "treebank").rename(root.with_name("away"))
    said = call("grader", "export", root, code=2)
    assert "could not be migrated" in said and "practice-train.conllu is missing" in said
    away.rename(root / "treebank")
    assert exports_the_same(root) and len([*(root / "backups").iterdir()]) == 1


@pytest.mark.slow
@each(WITH_DECISIONS[1:])
@pytest.mark.parametrize("file", ["gradebook.db", "marks.jsonl"])
@pytest.mark.parametrize("kept", [None, 0.6])
def test_either_copy_of_the_log_is_enough(root, file, kept):
    content = (root / file).read_bytes()
    (root / file).unlink()
    if kept:
        (root / file).write_bytes(content[: int(kept * len(content))])
    expected = statuses_and_scores(read_csv(root / "grades.csv"))
    if file == "gradebook.db" and "val" in expected:  # ada's last mark was only in Formgrader
        expected["ada"] = "unmarked", "21.5"
    assert statuses_and_scores(grades(open_course(root)).values()) == expected


@pytest.mark.parametrize("content", [b'{"format": 1, "inp', b'{"format": 1, "answers": 3}', b"[]"])
@pytest.mark.slow
def test_a_damaged_record_stops_nobody_else(root, content):
    (root / "records" / "bo.json").write_bytes(content)
    rows = grades(open_course(root))
    assert "records/bo.json is damaged" in rows["bo"]["notes"] and rows["di"]["status"] == "graded"


@pytest.mark.parametrize("file", ["gradebook.db", "marks.jsonl", "records/di.json"])
@pytest.mark.slow
def test_a_file_that_is_put_back_from_before_is_migrated_when_asked(root, file):
    assert exports_the_same(root)
    shutil.copy(root / "backups" / "format-1" / file, root / file)
    assert "Set `format = 1` in course.toml" in call("grader", "export", root, code=2)
    change_settings(root, format=1)
    assert exports_the_same(root)


def test_no_key_is_left_in_english(root):
    open_course(root)
    entries = [json.loads(line) for line in (root / "marks.jsonl").read_bytes().splitlines()]
    assert [flag["code"] for entry in entries for flag in entry.get("cleared", ())] == [
        "not-a-zip",
        "file-too-large",
        "passed-by-saved-output",
        "flagged-by-marker",
        "question-changed",
        "not-a-notebook",
    ]
    (chosen,) = (entry["chosen"][0] for entry in entries if entry["event_type"] == "copy")
    assert re.fullmatch(r"history/\w{6}/1_sums.ipynb", chosen)


@pytest.mark.slow
def test_a_ruling_on_extra_material_keeps_its_marks_through_a_resubmission(root):
    course = open_course(root)
    (course.folder("submitted", "dee") / "receipt.json").write_bytes(b"{}")
    grade_class(course, ["dee"])
    dee = one(course, "dee")
    assert (dee.status, dee.written, dee.marks["opinion"].mark_event.who) == (
        "graded",
        1.5,
        "Ann Marker",
    )


@each(WITH_DECISIONS)
def test_every_decision_is_there_with_its_author(root):
    path, records = root / "marks.jsonl", root.glob("records/*.json")
    logged = [*map(json.loads, path.read_bytes().splitlines())] if path.exists() else []
    for record in records:
        decisions = json.loads(record.read_bytes()).get("decisions", ())
        logged += [{"student": record.stem} | decision for decision in decisions]
    fields = "student", "points", "reason", "by"
    events = {event.id: event for s in standings(open_course(root)) for event in s.events}
    kept = [event.model_dump(mode="json") for event in events.values()]
    assert len(logged) > 2
    for old in logged:
        (new, *_) = (
            e for e in kept if e["when"] == old["when"] and old.get("id", e["id"]) == e["id"]
        )
        assert [new[f] for f in fields] == [old[f] for f in fields]
        assert new["name"] == old.get("name", "") and old.get("comment", "") in new["comment"]
        ticked = [tick["text"] for tick in old.get("ticks", ()) if tick["is_ticked"]]
        assert [item["text"] for item in new["items"] if item["is_selected"]] == ticked


def test_old_ticks_follow_their_items_and_an_old_undo_still_holds(root):
    source = root / "source" / "assignment2" / "1_sums.ipynb"
    source.write_bytes(source.read_bytes().replace(b"names distributivity", b"names the law"))
    course = open_course(root)
    edit_source(course, "1_sums", "- 1: names the law", "- 0.5: names the law")
    ada = one(course)
    assert (ada.marks["why"].points, ada.marks["why"].mark_event.who) == (2, "Ann Marker")
    assert (ada.marks["double"].points, ada.marks["double"].by_hand) == (2, False)


def test_a_mark_that_a_resubmission_ended_is_listed(root):
    record = json.loads((path := root / "records" / "bo.json").read_bytes())
    path.write_text(json.dumps(record | {"answers": record["answers"] | {"mean": "new"}}), "utf-8")
    assert "bo: mean changed after it was marked" in call("grader", "export", root)
