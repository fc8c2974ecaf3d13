"""What a TA should do about each reason for review. The student's page offers it underneath."""

from assignment2.notebook.review import ReviewFlag

_ADVICE = {
    "not-json unfinished-merge not-a-notebook not-a-zip archive-not-opened zip-has-too-many-files "
    "zip-leads-out zips-too-deep file-is-a-link file-too-large file-unreadable too-many-files": (
        "If this file could hold answers, repair it or ask for it again, put it in the student's "
        "folder under submitted/, and run `grader grade`. If it could not, settle this."
    ),
    "notebook-in-another-form answers-may-be-in-a-file answer-elsewhere": (
        "Open the file. If it has code that deserves points, set those by hand, and then settle "
        "this. Its written answers are shown beside their questions in any case."
    ),
    "copies-differ resubmitted-blank": (
        "Compare the copies below and choose the one to grade, or settle this to keep the grade."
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
        "student, hold their grade as well, so that it stays out of the exports."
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
    "held": "Release the student when the matter is closed.",
    "other": "Look at the student's work, change any points that should change, and settle this.",
}
_BY_CODE = {code: advice for codes, advice in _ADVICE.items() for code in codes.split()}
_LATENESS = "Find in your LMS when the work came in, and enter how many days late that was."


def advice_for(flag: ReviewFlag, is_about_lateness: bool) -> str:
    return _LATENESS if is_about_lateness else _BY_CODE[flag.code]


def exercises_named(flag: ReviewFlag) -> list[str]:
    """Return the exercises whose points a flag puts in doubt, as far as it names them."""
    if flag.code in ("gate-near-miss", "trained-on-dev"):
        return ["gate"]
    return (flag.about.get("exercise") or flag.about.get("exercises", "")).split(", ")
