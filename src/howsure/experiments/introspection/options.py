"""What `reproduce introspection` can be told."""

from pathlib import Path

from pydantic import Field, PositiveInt

from howsure.introspection.training_job import BatchSize
from howsure.models.address import Precision
from howsure.runs.options import Connection, Names


class StudyOptions(Connection, frozen=True):
    models: tuple[str | Path, ...] = ()
    labels: tuple[str | Path, ...] = ()
    questions: str | Path | None = None
    tests: tuple[str | Path, ...] = ("nq", "gsm8k")
    data: str | Path | None = None
    limit: PositiveInt | None = None
    size: int = Field(50_000, ge=22)
    test_size: int = Field(5_000, ge=11, le=10**6)
    other_sizes: tuple[PositiveInt, ...] = (5_000,)
    methods: Names | None = None
    retrain: Names | None = None
    full: bool = False
    epochs: float = Field(3, gt=0, le=100)
    learning_rate: float | None = Field(None, gt=0, lt=1)
    batch_size: BatchSize = 8
    seed: int = Field(0, ge=0, lt=2**32)
    precision: Precision = "auto"
