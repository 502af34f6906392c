"""Which of a run's calibrators is in use: its own, or one that was refitted on feedback."""

from datetime import datetime
from pathlib import Path
from typing import Self

from pydantic import AwareDatetime, BaseModel, Field, PositiveInt

from howsure.analysis.directory import REFITS, REFITS_IN_USE
from howsure.files import user_path
from howsure.versioned import Versioned


class Succession(BaseModel):
    number: PositiveInt
    since: AwareDatetime | None
    """Answers from before it belong to the time before a change."""


class Refits(Versioned):
    """Those that were put in use, in turn."""

    CURE = "move it away, which puts the run's own calibrator back in use"

    successions: list[Succession] = Field(default_factory=list)

    @classmethod
    def of(cls, directory: Path) -> Self:
        return cls.replaceable(directory / REFITS_IN_USE) or cls()

    @property
    def since(self) -> datetime | None:
        return self.successions[-1].since if self.successions else None


def in_use(directory: str | Path) -> Path:
    """The folder of the calibrator that rates new answers."""
    directory = user_path(directory)
    successions = Refits.of(directory).successions
    return directory / REFITS / str(successions[-1].number) if successions else directory
