"""The staff's wording of every review flag. `assignment2.notebook.review` says what a flag is."""

from collections.abc import Iterable

from assignment2.notebook import review
from assignment2.notebook.review import ReviewFlag

#: The reasons that only grading finds. They are kept out of the students' package.
STAFF_MESSAGES = {
    # What was handed in
    "history-damaged": (
        "history/{student}/uploads.json is damaged: collect the latest download again"
    ),
    "resubmitted-blank": "{notebook} was handed in again blank; superseded/ has the earlier one",
    "notebook-in-another-form": "{file} may have code that their copy of {notebook} lacks",
    "answer-elsewhere": "{exercise} is not started, but {file} has one, in {place}",
    "answers-may-be-in-a-file": "there are no answers in {notebooks}, and {file} may hold them",
    "moodle-draft": "Moodle has it as a draft, which was never submitted",
    # Earlier handouts
    "handout-gave-the-answer": "handout {handout} gave the answer to {exercise}",
    "not-in-handout": "{exercise} was not in handout {handout}",
    "question-changed": "{exercise} fails, but its question has changed since handout {handout}",
    "course-file-withdrawn": (
        "{exercise} fails, but it may need {file}, which only an earlier handout had"
    ),
    "own-file-replaced": "{exercise} fails, but the course's {file} was used in place of theirs",
    # Personal cases
    "solutions-name": "the name typed is the solutions' own, and so are the cases",
    "same-name": "the name typed, “{name}”, drew the same cases for {students}",
    "not-by-hand": "{exercise} is worked out by code from the sentence, and not by hand",
    "pictures-of-other-cases": (
        "points are lost on {exercises}, but the pictures saved in the notebook are of other "
        "cases than theirs"
    ),
    "cases-of-earlier-handout": (
        "points are lost on {exercises}, but they may have answered the cases of an earlier handout"
    ),
    "right-for-other-cases": (
        "points are lost on {exercises}, but what is written is right for cases that another name "
        "or term draws"
    ),
    # The run
    "out-of-time": "it ran out of time before every test was run",
    "right-but-slow": "{exercise} hit a limit though no part of it did: right but slow?",
    "hidden-test-not-run": (
        "{exercise} earns points, but part of its hidden test cannot run in the judge: read it"
    ),
    "parts-fail": "{exercise} passes in the student's kernel, but {part} does not work",
    # Only grades from before the judge have this one.
    "reaches-the-tests": "{place}: uses `{name}`, which can reach the tests",
    "passed-by-receipt": (
        "{exercise} passed for the student (by their receipt, with {home_versions}) and fails "
        "here, with {versions}: {error}"
    ),
    "passed-by-saved-output": (
        "{exercise} passed for the student (by its saved output) and fails here, with {versions}: "
        "{error}"
    ),
    "gate-near-miss": "dev UAS {dev_uas} misses the gate of {gate} by under {margin}",
    "gate-without-parts": "{exercise} passes, although the check of {parts} gives no points",
    "trained-on-dev": "dev UAS {dev_uas} is far above test UAS {test_uas}: trained on dev?",
    "challenge-trained-on-dev": (
        "challenge: dev UAS {dev_uas} is far above test UAS {test_uas}: trained on dev?"
    ),
    "challenge-uses-a-file": "{exercise} names {file}, which was handed in: saved weights?",
    "challenge-uses-trees": (
        "{exercise} uses trees that it is not given: trained beforehand, or on dev?"
    ),
    # Lateness
    "time-unreadable": "{error}; put that right, or override days_late",
    "latest-upload-has-no-time": (
        "the roster has no time for its latest version; collect it again with a newer roster, or "
        "override days_late"
    ),
    "late-without-a-time": (
        "Canvas calls it late but gives no time; collect it with --canvas, or override days_late"
    ),
    "own-timestamp": (
        "its only time is in a timestamp.txt that the student could have written; give a roster "
        "with submitted_at, or override days_late"
    ),
    "lms-disagrees": (
        "the LMS says “{status}”, which does not fit the time {time} and the due date {due}; check "
        "the LMS's time zone and due date, or override days_late"
    ),
    "clocks-may-have-changed": (
        "the penalty depends on whether the clocks changed; set timezone in course.toml, or "
        "override days_late"
    ),
    "later-upload-may-count": (
        "a later upload ({files}) changed no answer that the grader could read, but might earn "
        "points; override days_late with the lateness of the upload that you count"
    ),
    "not-collected": (
        "it did not come through `grader collect`, so its time is unknown; override days_late"
    ),
    "time-changed": (
        "the LMS has a submission on {new}, but our latest files are those of {old}; collect the "
        "latest download or, if only the old time was wrong, collect with --correct-times"
    ),
    # Partners and marks
    "partners-differ": "{students} are partners, and handed in different work",
    "partners-differ-for-another": (
        "{students} are partners, and handed in different work; {student} handed in none"
    ),
    "partners-marked-twice": (
        "{first} and {second} were given different marks for {exercise}, and the second counts "
        "for both"
    ),
    "points-out-of-range": "{exercise} has {points} points out of {out_of}",
    "override-of-earlier-submission": "{what} was set by hand for an earlier submission",
    "mark-lapsed": "{marker} gave {exercise} {given} points, and then its answer was changed",
    "flagged-by-marker": "{exercise} was flagged by {marker}: {comment}",
    "held": "{marker} put the grade on hold: {reason}",
    # A stored reason that a migration could not give a code. It is shown as it was written.
    "other": "{text}",
}


def describe_each(flags: Iterable[ReviewFlag]) -> dict[ReviewFlag, str]:
    """Return the text for each distinct flag."""
    return review.describe_each(flags, review.MESSAGES | STAFF_MESSAGES)


def describe(flags: Iterable[ReviewFlag]) -> list[str]:
    """Return the text for each distinct flag, as a list."""
    return list(describe_each(flags).values())
