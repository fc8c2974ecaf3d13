"""Advice on what a TA should do about each reason for review, shown on the student's page."""

from assignment2.notebook.review import ReviewFlag
from grader.course import Course
from grader.course.source_notebooks import Exercise
from grader.scores.standings import Standing

#: Each key lists the codes of the review flags that get this advice.
_ADVICE = {
    "not-json unfinished-merge not-a-notebook not-a-zip archive-not-opened zip-has-too-many-files "
    "zip-leads-out zips-too-deep file-is-a-link file-too-large file-unreadable too-many-files": (
        "If this file could hold answers, repair it or ask for it again, put it in the student's "
        "folder under submitted/, and run `grader grade`. If it could not, settle this."
    ),
    "notebook-in-another-form answers-may-be-in-a-file answer-elsewhere": (
        "Open the file, and read its code. If that deserves points, enter them below. Mark "
        "its written answers under Questions, as for any other student."
    ),
    "resubmitted-blank": "If the blank notebook was a slip, grade the earlier upload below.",
    "copies-differ": (
        "Compare the copies below, and choose the one that the student meant to hand in. If you "
        "cannot tell, choose the more complete one. Choosing ends this review."
    ),
    "answer-cell-gone": "Settle this. The marker sees the stray text beside the question.",
    "two-answers": "Read both answers in the notebook, and set the points for the one that counts.",
    "code-below-its-test statement-left-out wrote-outside import-failed": (
        "The answer may be right, and fail only because of how the notebook is arranged or what "
        "it opens. Read it, and set the points that it deserves."
    ),
    "package-missing": (
        "Install the package and run `grader grade --force --student ID`, or read the answer and "
        "set the points that it deserves."
    ),
    "passed-by-receipt passed-by-saved-output": (
        "Read the answer and the error. If another version of a package is to blame, set the "
        "points. A saved tick can be forged, so it proves nothing by itself."
    ),
    "out-of-time right-but-slow": (
        "Raise the limit under [limits] in course.toml and run `grader grade`, or read the "
        "answers and set the points that they deserve."
    ),
    "hidden-test-not-run": "Check the answer against the hidden part of its test yourself.",
    "gate-near-miss": (
        "Another machine can move the score by a few tenths. Set the points if you would let "
        "this pass, or settle it to leave them as they are."
    ),
    "gate-without-parts": (
        "A parser can pass the gate with a wrong part that matters little, such as dropout. Or the "
        "treebank's own trees may have been pasted in. Look for trees in the student's code and "
        "files. If there are none, settle this, and the gate's points stand."
    ),
    "handout-gave-the-answer not-in-handout question-changed course-file-withdrawn "
    "own-file-replaced cases-of-earlier-handout": (
        "The course changed after this student got their handout. Set the points that are fair "
        "for what they were asked."
    ),
    "no-name pictures-of-other-cases": (
        "Each student's sentences are drawn from the name that they type. Open their notebook, "
        "see which sentences they answered, and set the points for those."
    ),
    "solutions-name same-name right-for-other-cases not-by-hand parts-fail reaches-the-tests "
    "trained-on-dev challenge-trained-on-dev challenge-uses-a-file challenge-uses-trees": (
        "This may be cheating, or may have an innocent cause. Read the work. If you refer the "
        "student, also put their grade on hold, at the foot of this page."
    ),
    "partners-differ partners-differ-for-another": (
        "Under Files, choose whose work counts for all of them. Or settle this for each partner, "
        "to grade them separately."
    ),
    "partners-marked-twice points-out-of-range": "Set the right points.",
    "mark-lapsed": (
        "A mark is for one answer, so this one no longer counts. If it should still hold, as a 0 "
        "for copying would, set it again. Otherwise settle this."
    ),
    "override-of-earlier-submission": (
        "The student has handed in new files since then. Set it again, take it back, or settle "
        "this to keep it."
    ),
    "flagged-by-marker": "Read the answer, set its points if they should change, and settle this.",
    "moodle-draft": "Settle this if drafts count in your course. Otherwise set the total.",
    "history-damaged time-changed": "Collect again as it says, or settle this if all is well.",
    "held": "Leave this as it is, until whoever asked for the hold says that it can end.",
    "other": "Look at the student's work, change any points that should change, and settle this.",
}
_BY_CODE = {code: advice for codes, advice in _ADVICE.items() for code in codes.split()}
_LATENESS = "Find in your LMS when the work came in, and enter how many days late that was."


def advice_for(flag: ReviewFlag, is_about_lateness: bool) -> str:
    return _LATENESS if is_about_lateness else _BY_CODE[flag.code]


def exercises_in_review(course: Course, s: Standing, flag: ReviewFlag) -> list[Exercise]:
    """Return the exercises whose points a TA may want to set because of a flag."""
    names = (flag.about.get("exercise") or flag.about.get("exercises", "")).split(", ")
    names += ["gate"] if flag.code in ("gate-near-miss", "trained-on-dev") else []
    if flag.code in ("notebook-in-another-form", "answers-may-be-in-a-file"):
        notebooks = (flag.about.get("notebook") or flag.about["notebooks"]).split(", ")
        coded = (e for e in course.exercises if e.notebook in notebooks and not e.written)
        names += [e.name for e in coded if e.points and not s.points_for(e.name)]
    return [e for e in course.exercises if e.name in names and s.auto is not None]
