"""`try` and `audit`."""

from helpers import call


def test_try(course, tmp_path):
    for body, code in [("2 * x", 0), ("4", 1)]:
        (tmp_path / "a.py").write_text(f"def double(x): return {body}", "utf-8")
        call("grader", "try", "double", tmp_path / "a.py", "--course", course.root, code=code)
    assert "softmax" in call("grader", "try", "nothing", tmp_path / "a.py", code=2)


def test_the_audit_can_fail(course, tmp_path):
    (tmp_path / "c.toml").write_text(
        '[double]\nunseen = { mistake = "x", edits = [["x + x", "abs(2 * x)"]] }', "utf-8"
    )
    assert "MISSED" in call("grader", "audit", tmp_path / "c.toml", "--course", course.root, code=1)
