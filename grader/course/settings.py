"""Reading, validating and editing course.toml, which holds the instructor's settings."""

import tomllib
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import pydantic
import tomlkit
from pydantic import (
    AwareDatetime,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)

from assignment2.exceptions import BadInput, read_text
from grader.common.times import in_zone, read_time
from grader.course.regions import ANY_MARKER

FILE = "course.toml"
#: The format of a course folder that this release reads and writes.
FORMAT = 2
#: The most days in an extension, or in a budget of late days.
MOST_DAYS = 366
Step = Literal["source", "release", "submitted", "autograded", "feedback", "solution"]


class _Section(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Limits(_Section):
    """The resource limits for one submission. templates/course.toml explains each."""

    test_seconds: PositiveFloat = 30
    training_seconds: PositiveFloat = 300
    total_seconds: PositiveFloat = 900
    memory_mb: PositiveInt = 2000
    processes: PositiveInt = 16
    disk_mb: PositiveInt = 200
    output_characters: PositiveInt = 4000
    submission_mb: PositiveInt = 50


class LateSettings(_Section):
    percent_per_day: NonNegativeFloat = 10
    max_percent: float = Field(default=100, ge=0, le=100)
    grace_minutes: float = Field(default=0, ge=0, le=MOST_DAYS * 24 * 60)
    free_days: int = Field(default=0, ge=0, le=MOST_DAYS)
    #: A CSV of extensions and of days left, by its path from the course folder.
    file: str = ""

    def percent_off(self, days: int) -> float:
        """Return the penalty for this many late days, not counting those that were free."""
        return min(days * self.percent_per_day, self.max_percent)


class FeedbackSettings(_Section):
    """What students may read on their feedback pages."""

    scheme: bool = False
    model_answers: bool = False
    regrade: str = (
        "Write to the course staff. Name the exercise, and say what you think was missed."
    )


class QuizSettings(_Section):
    #: With 0 points, quiz marks are recorded and reported, but do not count.
    points: NonNegativeFloat = 0


class NbgraderSettings(_Section):
    """Where a joined nbgrader course keeps its files, according to its nbgrader_config.py."""

    course_id: str = "default_course"
    gradebook: str = "gradebook.db"
    #: Where `collect` saves the roster. A joined course's roster.csv may have other ids and groups.
    roster: str = "roster.csv"
    #: The folder of each nbgrader step, where it is not named after the step.
    folders: dict[Step, str] = {}

    def folder(self, step: str) -> str:
        return next((name for each, name in self.folders.items() if each == step), step)


def _deadline(given: object, zone_name: str, due: datetime | None) -> datetime:
    """Read a deadline. An extension takes whatever it lacks from the course's `due`."""
    when = read_time(str(given), due)
    if not zone_name:
        if not when.tzinfo and not due:
            raise ValueError(f'{given} has no zone. Set one, such as timezone = "America/New_York"')
        return when if when.tzinfo else in_zone(when, due.tzinfo if due else None)
    local = in_zone(when, ZoneInfo(zone_name))
    seasons = {(local + timedelta(days)).utcoffset() for days in (-182, -91, 91, 182)}
    if when.utcoffset() in seasons - {local.utcoffset()}:
        cause = f"{zone_name} has that offset in another season, but not on that day"
        raise ValueError(f"{when.isoformat()} is ambiguous: {cause}. Leave the offset out")
    return local


class CourseSettings(_Section):
    """The contents of course.toml. templates/course.toml explains the settings."""

    format: PositiveInt = 1
    treebank: str = Field(default="ewt", pattern=r"^[\w-]+$")
    share_treebank: bool = False
    gate: float = Field(default=88, ge=0, le=100)
    epochs: PositiveInt = 4
    seed: int = Field(default=0, ge=0)
    encoder: str = Field(default="sentence-transformers/all-MiniLM-L6-v2", pattern=r"^[\w./-]+$")
    bonus: bool = True
    sandbox: Literal["auto", "required", "off"] = "auto"
    #: An IANA name, such as America/New_York.
    timezone: str = ""
    #: `due` and `extensions` are in the course's zone, if it has one.
    due: AwareDatetime | None = None
    late: LateSettings = LateSettings()
    extensions: dict[str, AwareDatetime] = {}
    points: dict[str, NonNegativeFloat] = {}
    limits: Limits = Limits()
    feedback: FeedbackSettings = FeedbackSettings()
    quiz: QuizSettings = QuizSettings()
    markers: dict[str, str] = {}
    drop: list[str] = []
    name: str = ""
    policy: str = ""
    language_models: Literal["", "as a tutor", "allowed"] = ""
    nbgrader: NbgraderSettings = NbgraderSettings()
    term: str = Field(default="", pattern=r"^[\w ./+-]*$")
    hints: bool = True
    honours: bool = False
    bands: list[Annotated[float, Field(ge=0, le=100)]] = Field(default=[89.9, 90.7], min_length=1)

    @property
    def zone(self) -> tzinfo:
        """The course's zone or, if it names none, the fixed offset of its due date."""
        return ZoneInfo(self.timezone) if self.timezone else (self.due and self.due.tzinfo) or UTC

    @pydantic.field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, name: str) -> str:
        try:
            return name and ZoneInfo(name).key
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f'no zone is called {name}. Give one like "America/New_York"'
            ) from None

    @pydantic.field_validator("due", mode="before")
    @classmethod
    def _due_in_the_zone(cls, due: object, info: pydantic.ValidationInfo) -> datetime | None:
        return _deadline(due, info.data.get("timezone", ""), None) if due else None

    @pydantic.field_validator("extensions", mode="before")
    @classmethod
    def _extensions_in_the_zone(cls, given: object, info: pydantic.ValidationInfo) -> object:
        if not isinstance(given, dict):
            return given
        zone, due = info.data.get("timezone", ""), info.data.get("due")
        return {student: _deadline(until, zone, due) for student, until in given.items()}

    @pydantic.field_validator("name", "policy", "term")
    @classmethod
    def _has_no_marker(cls, text: str) -> str:
        if found := ANY_MARKER.search(text):
            raise ValueError(f"nbgrader would take `{found[0]}` for one of its markers")
        return text

    @pydantic.field_validator("bands")
    @classmethod
    def _rise(cls, bands: list[float]) -> list[float]:
        if bands != sorted(set(bands)):
            raise ValueError("each must be above the one before")
        return bands


def _cause(place: tuple[int | str, ...], message: str) -> str:
    """Word one validation error, with a hint if a top-level setting is inside a table.

    That happens easily, since a line added at the end of the file belongs to the last table.
    """
    is_misplaced = len(place) == 2 and place[1] in CourseSettings.model_fields
    cure = f". Move it above the first [table], out of [{place[0]}]" if is_misplaced else ""
    return f"{'.'.join(map(str, place))}: {message}{cure}".lstrip(": ")


def _explain(path: Path, error: pydantic.ValidationError) -> BadInput:
    causes = (_cause(e["loc"], e["msg"]) for e in error.errors())
    said = "; ".join(causes).replace("Value error, ", "")
    return BadInput(f"{path}: {said}".replace("Extra inputs are", "this setting is"))


def with_settings_changed(text: str, changes: Mapping[str, object]) -> str:
    """Return course.toml's text with these settings changed, keeping its comments.

    A value of None removes the setting.
    """
    document = tomlkit.parse(text)
    for key, value in changes.items():
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    return tomlkit.dumps(document)


def read_settings(path: Path) -> CourseSettings:
    try:
        fields = tomllib.loads(read_text(path))
        if isinstance(found := fields.get("format"), int) and found > FORMAT:
            raise BadInput(f"{path} is in format {found}, from a later release. Upgrade this one.")
        return CourseSettings(**fields)
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: {error}") from None
    except pydantic.ValidationError as error:
        raise _explain(path, error) from None
