"""A class of honest, untidy students raises few reviews, and has no answer zeroed unseen."""

import pytest
from helpers import fixture_course, hand_in, real_course
from untidy import Student

from grader.scores.records import StudentRecord, load_record, save_record
from grader.scores.standings import standings
from grader.scores.stored_answers import load_stored_answers
from grader.scores.update import grade_class


@pytest.mark.release
@pytest.mark.parametrize(
    "make, size",
    [
        (fixture_course, 32),
        (real_course, 100),
    ],
)
def test_at_most_three_in_a_hundred_are_in_review_and_every_answer_is_shown(tmp_path, make, size):
    course = make(tmp_path / "course", epochs=1, gate=30.0)  # which only saves time
    students = {f"s{number}": Student(course, number) for number in range(size)}
    for id, student in students.items():
        hand_in(course, id, student.files)
    # As in a regrade, a notebook is run only if its code differs from the one before.
    grade_class(
        course,
        [first := next(id for id, s in students.items() if s.begun == {*course.source_notebooks})],
    )
    for id in students.keys() - {first}:
        save_record(course, id, StudentRecord(result=load_record(course, first).result))
    grade_class(course)

    everyone, zeros = list(standings(course)), 0
    reviews = {s.student: s.review or s.notes for s in everyone if s.status in ("review", "failed")}
    for s in everyone:
        student, stored_answers = (
            students[s.student],
            load_stored_answers(course, s.student, s.record),
        )
        for e in (e for e in course.exercises if e.written):
            answer, mark = stored_answers.answers[e.name], s.marks[e.name]
            beside = [stored_answers.extras[key] for key in answer.extras]
            if e.name in student.typed:
                assert any(student.typed[e.name] in each.text for each in (answer, *beside))
            if e.name in student.on_paper:
                assert any(each.pages for each in beside)
            assert mark.unmarked or e.name not in {*student.typed, *student.on_paper}
            zeros += not mark.unmarked
    print(f"{zeros} blanks got 0 with no TA. Reviews: {reviews}")
    assert zeros and len(reviews) <= max(1, 3 * size // 100), reviews
