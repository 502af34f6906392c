"""Each rater's ratings, in a file of their own, so that several can rate at once."""

import hashlib
from pathlib import Path
from typing import ClassVar, Self

from pydantic import FiniteFloat

from howsure.errors import HowsureError
from howsure.experiments.naming import folder_name
from howsure.versioned import Versioned

FOLDER = "review/ratings"


class Ratings(Versioned):
    CURE: ClassVar = "move it away to start that rater afresh"

    rater: str
    is_model: bool
    values: dict[str, FiniteFloat]
    """By the item's key."""

    @classmethod
    def of(cls, directory: Path, rater: str, is_model: bool) -> Self:
        rater = " ".join(rater.split())
        if not rater:
            raise HowsureError("The rater's name is empty. Give one with --rater.")
        fresh = cls(rater=rater, is_model=is_model, values={})
        ratings = cls.replaceable(fresh.path(directory)) or fresh
        # A rater once marked as a model stays one.
        ratings.is_model |= is_model
        return ratings

    @classmethod
    def all_in(cls, directory: Path) -> list[Self]:
        return [cls.read(path) for path in sorted((directory / FOLDER).glob("[!.]*.json"))]

    def path(self, directory: Path) -> Path:
        name = self.rater.casefold()
        digest = hashlib.sha256(ascii(name).encode()).hexdigest()[:8]
        return directory / FOLDER / f"{folder_name(name)[-40:]}-{digest}.json"

    def add(self, directory: Path, key: str, value: float) -> None:
        """Saved at once, beside whatever the same rater has saved from another terminal."""
        self.values = self.of(directory, self.rater, self.is_model).values | {key: value}
        self.write(self.path(directory))
