"""calibrator.json: a calibrator, and all that it takes to use it on new answers."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    model_validator,
)

from howsure.analysis.directory import ANSWERS, CALIBRATOR, how_to_remake
from howsure.analysis.origin import Origin
from howsure.analysis.scale import Scale
from howsure.calibration import Calibrator
from howsure.calibration.inputs import Features
from howsure.data.cells import quoted
from howsure.data.values import as_text, clean_text, folded
from howsure.errors import HowsureError
from howsure.files import replacing, user_path
from howsure.versioned import read_versioned

FORMAT_VERSION = 1
EFFECTS_REFERENCE = "the average category, at equal signals"
EFFECTS_ASSUMPTIONS = (
    "These are causal effects only if the signals capture everything else that bears on being "
    "right, the category doesn't itself move the signals, and it shifts the log odds by the same "
    "amount at every confidence. Otherwise they still show where confidence misleads, but not why."
)


class Effect(BaseModel):
    """One row of `calibration.category_effects`."""

    category: str
    rows: int
    log_odds: float
    low: float
    high: float
    points: float
    points_low: float
    points_high: float
    overconfident: bool


class Rows(NamedTuple):
    """Rows of signals, with each one's place among the distinct categories."""

    features: Features
    codes: np.ndarray
    names: list[str | None]
    labels: pd.Index


def _as_calibrator(value: Any) -> Calibrator:
    return value if isinstance(value, Calibrator) else Calibrator.from_dict(value)


class Stored(BaseModel):
    """A fitted calibrator, with what is known about the answers that it was fitted on.

    `subject` names the model or the table. `columns` maps each of the calibrator's columns to its
    name in answers.csv, which differs where a user's name is one of ours.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, allow_inf_nan=False)

    format_version: int = FORMAT_VERSION
    subject: str
    origin: Origin | None
    notes: list[str]
    columns: dict[str, str]
    vectors: list[str] = []  # the signals that a probe reads
    answers: int | None = None  # the rows of answers.csv, so that one cut short is noticed
    scales: dict[str, Scale]
    effects: list[Effect]
    calibrator: Annotated[
        Calibrator, BeforeValidator(_as_calibrator), PlainSerializer(Calibrator.to_dict)
    ]

    @model_validator(mode="after")
    def _has_every_column(self) -> Self:
        if set(self.columns) != {*self.calibrator.signals_, self.category} - {None}:
            raise ValueError("The columns are not those of the calibrator")
        return self

    @classmethod
    def load(cls, directory: str | Path) -> Self:
        path = user_path(directory) / CALIBRATOR
        try:
            return read_versioned(cls, path, FORMAT_VERSION, how_to_remake(path.parent))
        except OSError as error:
            raise HowsureError(_unreadable(path, error)) from error

    def save(self, directory: Path) -> None:
        with replacing(directory / CALIBRATOR) as scratch:
            scratch.write_text(json.dumps(self.model_dump(mode="json")), encoding="utf-8")

    @property
    def category(self) -> str | None:
        """The calibrator's name for the category column, if it has one."""
        return None if self.calibrator.category is None else str(self.calibrator.category)

    @property
    def seed(self) -> int:
        return self.calibrator.random_state or 0

    @cached_property
    def digest(self) -> str:
        return _digest(self.calibrator.to_dict())

    @cached_property
    def source_digest(self) -> str:
        """Equal for calibrators that rate the same model's answers, from the same signals."""
        return _digest(
            [self.origin and self.origin.setup, sorted(self.calibrator.signals_always_used_)]
        )

    def read(self, frame: pd.DataFrame) -> Rows:
        if absent := [name for name in self.calibrator.signals_in_use_ if name not in frame]:
            raise HowsureError(f"The calibrator needs the signal {quoted(absent[0])}. Add it.")
        features, codes = frame.reindex(columns=list(self.columns)), np.zeros(len(frame), int)
        names: list[str | None] = [None]
        if self.category is not None:
            codes, given = as_text(features[self.category]).factorize()
            names = self._as_fitted([*given, None])
            features[self.category] = np.array(names, dtype=object)[codes]
        return Rows(self.calibrator.read(features), codes, names, frame.index)

    def rate(self, given: pd.DataFrame | Rows) -> pd.DataFrame:
        """`probability`, `abstain` and a list of `warnings` for each row of signals."""
        features, codes, names, index = given if isinstance(given, Rows) else self.read(given)
        probability, accepted = self.calibrator.rate(features)
        abstain = ~accepted

        # Rows share their lists, or a million rows would need a million lists.
        remarks = [self._category_warnings(name) for name in names]
        plain = np.fromiter(remarks, object)
        uncovered, why = self._uncovered(probability, abstain)
        explained = np.fromiter(([*remark, why] for remark in remarks), object)
        warnings = np.where(uncovered, explained[codes], plain[codes])
        gaps = self.calibrator.surprising_gaps(features).to_numpy()
        rows = np.flatnonzero(gaps.any(axis=1) & ~uncovered)
        for row, first in zip(rows, gaps[rows].argmax(axis=1) if len(rows) else (), strict=True):
            warnings[row] = [*warnings[row], _gap_warning(self.calibrator.signals_[first])]
        return pd.DataFrame(
            {"probability": probability, "abstain": abstain, "warnings": warnings}, index
        )

    def read_records(
        self, signals: Sequence[Mapping[str, Any]], categories: Sequence[str | None]
    ) -> Rows:
        """`read`, for signals as a run gathers them."""
        given = {name: code for code, name in enumerate(dict.fromkeys(categories))}
        codes = np.array([given[name] for name in categories])
        names = self._as_fitted(map(clean_text, given))
        features = Features.of_records(
            signals, self.calibrator.signals_, pd.Categorical(np.array(names, dtype=object)[codes])
        )
        return Rows(features, codes, names, pd.RangeIndex(len(codes)))

    def _as_fitted(self, categories: Iterable[str | None]) -> list[str | None]:
        """Each in the spelling that it was fitted in."""
        fitted = {folded(name): name for name in self.calibrator.categories_}
        return [
            fitted.get(folded(name), name) if name and self.category else None
            for name in categories
        ]

    def _category_warnings(self, category: str | None) -> list[str]:
        if category is not None and category not in self.calibrator.categories_:
            return [
                f"The category {quoted(category)} was not seen in fitting, so it gets the average "
                "over categories."
            ]
        return [
            f"In the category {quoted(category)} the model fails without noticing: at equal "
            f"signals, it is right {-100 * effect.points:.0f} points less often than on average."
            for effect in self.effects
            if effect.overconfident and effect.category == category
        ]

    def _uncovered(self, probability: np.ndarray, abstain: np.ndarray) -> tuple[np.ndarray, str]:
        """The rows that abstain for want of a certificate, however sure they are, and why."""
        certificate = self.calibrator.certificate_
        if certificate is None or certificate.threshold is None:
            return abstain, (
                "The labels could not certify the error limit, so every answer abstains. "
                "Add labels, or raise or drop --max-error."
            )
        return abstain & (probability >= certificate.threshold), (
            "The certificate is void for an answer that lacks a signal or a known category, "
            "so it abstains."
        )


def effects(directory: str | Path) -> pd.DataFrame:
    """Each category's effect on being right, against the average category; worst first."""
    stored = Stored.load(directory)
    if not stored.effects:
        raise HowsureError(
            f"The answers in {directory} have fewer than two categories, so there are no effects. "
            "Give the questions a category column, or name one with --category."
        )
    return pd.DataFrame([effect.model_dump() for effect in stored.effects])


@cache
def _gap_warning(signal: str) -> str:
    return (
        f"The signal {quoted(signal)} is missing, as it never was in fitting, so the probability "
        "takes it as average and may be far off."
    )


def _digest(content: object) -> str:
    return hashlib.blake2b(json.dumps(content, sort_keys=True).encode(), digest_size=6).hexdigest()


def _unreadable(path: Path, error: OSError) -> str:
    if isinstance(error, FileNotFoundError) and path.with_name(ANSWERS).exists():
        return (
            f"{path.parent} has answers but no calibrator, as no fit was finished there. "
            "Repeat the `howsure run`, which will say what it lacks, or the `howsure fit` with "
            "another --out."
        )
    return (
        f"Can't read {path}: {error.strerror}. "
        "Name the directory that `howsure run` or `howsure fit` wrote with --out."
    )
