"""What each learning management system (LMS) calls its files and its columns.

docs/lms.md says where these facts come from, and which of them are unconfirmed.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class LmsFormat:
    """How to recognise and read one LMS's grade sheet and its download of submissions."""

    title: str
    #: A sheet is this LMS's if it has all the columns of one of these sets, in lower case.
    signatures: tuple[set[str], ...] = ()
    #: The first of these columns that the sheet has is the student's id.
    id_columns: tuple[str, ...] = ()
    #: What a cell of that column looks like. Its one group is the id.
    id_pattern: str = "(.*)"
    #: The header of a column that takes grades. It may have the groups `title` and `maximum`.
    grade_column: str = ""
    #: The columns that go back with the grade. Any other would be imported too, stale or not.
    #: If this is empty, the LMS wants all of them.
    returned_columns: tuple[str, ...] = ()
    #: A file's path in the download. The groups are `upload`, which all the files of one upload
    #: share, `who`, and perhaps `user` (a number that the sheet lacks), `time` and `file`. A match
    #: with no `file` is one of the LMS's own. Canvas's and Moodle's names need more than a pattern.
    path_pattern: str = ""
    #: Where the LMS looks for feedback, after `upload`. None if it takes no zip of feedback.
    feedback_place: str | None = None


FORMATS = {
    "moodle": LmsFormat(
        "Moodle",
        signatures=({"identifier", "grade"},),
        id_columns=("identifier",),
        id_pattern=r"\D*(\d+)(?:\.0)?",
        grade_column="Grade",
    ),
    "sakai": LmsFormat(
        "Sakai",
        signatures=({"display id", "id", "grade"},),
        id_columns=("id", "display id"),
        grade_column="Grade",
        path_pattern=(
            r"(?P<upload>[^/]*\((?P<who>[^/()]+)\)[/_])"
            r"(?:(?:Submission attachment\(s\)[/_]|[^/]*_(?=submissionText\.html))(?P<file>.+)"
            r"|Feedback Attachment\(s\).*|[^/]*(?:timestamp|comments)\.txt|feedbackText\.html)"
        ),
        feedback_place="Feedback Attachment(s)/",
    ),
    "canvas": LmsFormat(
        "Canvas",
        signatures=({"student", "id"}, {"lastname", "firstname", "id"}),
        id_columns=("id",),
        id_pattern=r"\D*(\d+)(?:\.0)?",
        grade_column=r"(?P<title>.*) \(\d+\)",
        returned_columns=(
            *("student", "lastname", "firstname", "id", "sis user id", "sis login id"),
            *("integration id", "root account", "section"),
        ),
    ),
    "brightspace": LmsFormat(
        "Brightspace",
        signatures=({"end-of-line indicator", "username"}, {"orgdefinedid"}),
        id_columns=("username", "orgdefinedid"),
        id_pattern="#?(.*)",
        grade_column=r"(?P<title>.*) Points Grade(?: <(?:.*?MaxPoints:(?P<maximum>[\d.,]+))?.*>)?",
        returned_columns=("orgdefinedid", "username", "end-of-line indicator"),
        path_pattern=(
            r"(?P<upload>(?P<user>\d+)-\d+ - (?P<who>[^/]+?) - "
            r"(?P<time>(?:(?! - )[^/])*?\d{4},? \d{3,4}(?: ?[AP]M)?)(?:/| - ))(?P<file>.+)"
        ),
        feedback_place="",
    ),
    "blackboard": LmsFormat(
        "Blackboard",
        signatures=({"username", "last name", "first name"},),
        id_columns=("username",),
        grade_column=(
            r"(?P<title>.*?)(?: \[Total Pts: (?P<maximum>[\d.,]+)(?: Score)?\]|(?<![\] ])) ?\|\d+"
        ),
        returned_columns=("last name", "first name", "username", "student id"),
        path_pattern=(
            r"(?P<upload>(?P<who>[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5}))"
            r"(?:_(?P<file>.+)|\.txt)"
        ),
    ),
    "gradescope": LmsFormat(
        "Gradescope", path_pattern=r"(?P<upload>(?P<who>submission_\d+)/)(?P<file>.+)"
    ),
}
#: The format of any other table that has a column of ids.
PLAIN = LmsFormat("a plain CSV", id_columns=("student_id", "id", "username", "login"))
