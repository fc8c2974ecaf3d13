"""course.toml: what an instructor may change."""

import tomllib
from pathlib import Path
from typing import Literal

import pydantic
from pydantic import AwareDatetime, Field, NonNegativeFloat, PositiveFloat, PositiveInt

from assignment2.exceptions import BadInput, read_text


class _Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Limits(_Table):
    """For one submission. templates/course.toml explains each."""

    test_seconds: PositiveFloat = 30
    training_seconds: PositiveFloat = 300
    total_seconds: PositiveFloat = 900
    memory_mb: PositiveInt = 2000
    processes: PositiveInt = 16
    disk_mb: PositiveInt = 200
    output_characters: PositiveInt = 4000
    submission_mb: PositiveInt = 50


class Late(_Table):
    percent_per_day: NonNegativeFloat = 10
    max_percent: float = Field(default=100, ge=0, le=100)
    grace_minutes: NonNegativeFloat = 0


class Feedback(_Table):
    """What students may read on their feedback pages."""

    scheme: bool = False
    model_answers: bool = False


class Settings(_Table):
    format: Literal[1] = 1
    treebank: str = Field(default="ewt", pattern=r"^[\w-]+$")
    share_treebank: bool = False
    gate: float = Field(default=88, ge=0, le=100)
    epochs: PositiveInt = 4
    seed: int = Field(default=0, ge=0)
    bonus: bool = True
    sandbox: Literal["auto", "required", "off"] = "auto"
    due: AwareDatetime | None = None
    late: Late = Late()
    extensions: dict[str, AwareDatetime] = {}
    points: dict[str, NonNegativeFloat] = {}
    limits: Limits = Limits()
    feedback: Feedback = Feedback()
    markers: dict[str, str] = {}


def explain(path: Path, error: pydantic.ValidationError) -> BadInput:
    causes = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}".lstrip(": ") for e in error.errors())
    return BadInput(f"{path}: {'; '.join(causes)}".replace("Extra inputs are", "this setting is"))


def read_settings(path: Path) -> Settings:
    try:
        return Settings(**tomllib.loads(read_text(path)))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: {error}") from None
    except pydantic.ValidationError as error:
        raise explain(path, error) from None
