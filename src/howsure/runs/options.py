"""What a run can be told, checked before anything is read or paid for."""

import re
import reprlib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, PositiveInt, ValidationError

from howsure.data.limits import MAX_CELL_CHARACTERS
from howsure.errors import HowsureError
from howsure.models.address import Address, Precision
from howsure.models.protocol import Model

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda names: names.split(",") if isinstance(names, str) else names),
]


class Connection(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """How a model is reached, none of which changes its replies."""

    base_url: str | None = None
    concurrency: int | None = Field(None, ge=1, le=4_096)
    timeout: float | None = Field(None, gt=0)
    device: str | None = None
    progress: bool = True

    @classmethod
    def checked(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise TypeError(f"There is no option {name!r}.") from None
            rule = re.sub("^(Input|String)", name.replace("_", "-"), problem["msg"])
            raise HowsureError(f"--{rule}, not {reprlib.repr(problem['input'])}.") from None

    @property
    def connection(self) -> dict[str, Any]:
        """These options alone, without those of a subclass."""
        return self.model_dump(include=set(Connection.model_fields))

    def open(self, address: Address, **more: Any) -> Model:
        return address.connect(
            concurrency=self.concurrency, timeout=self.timeout, device=self.device, **more
        )


class AskingOptions(Connection, frozen=True):
    """For any job that puts a file of questions to a model."""

    style: str | Path = "paper"
    limit: PositiveInt | None = None
    seed: int = Field(0, ge=0, lt=2**32)
    columns: dict[str, str] = {}
    precision: Precision = "auto"
    budget_calls: PositiveInt | None = None
    budget_tokens: PositiveInt | None = None
    ray: bool | str | None = None  # True, or the cluster's address
    ray_workers: PositiveInt | None = None
    ray_cpus: PositiveInt | None = None
    ray_gpus: float | None = Field(None, ge=0)

    def check_combinations(self) -> None:
        sizes = self.ray_workers, self.ray_cpus, self.ray_gpus
        if not self.ray and sizes != (None, None, None):
            raise HowsureError("--ray-workers, --ray-cpus and --ray-gpus need --ray.")
        if self.ray_gpus and self.ray_gpus > 1:
            raise HowsureError("A worker uses one GPU, or a share of one. Lower --ray-gpus.")


class RunOptions(AskingOptions, frozen=True):
    signals: Names | None = None
    temperature: float = Field(0.0, ge=0, le=2)
    top_p: float = Field(1.0, gt=0, le=1)
    system: str = Field("", max_length=MAX_CELL_CHARACTERS)
    method: Literal["auto", "platt", "reflective", "isotonic"] = "auto"
    max_error: float | None = Field(None, gt=0, lt=1)
    max_calls: PositiveInt | None = None
    cascade: float | None = Field(None, gt=0, lt=0.5)
    keep_signals: bool = False
    samples: int = Field(6, ge=1, le=100)
    second_model: str | Path | None = None
    second_base_url: str | None = None
    adapter: str | Path | None = None
    grader: Literal["auto", "lexical"] = "auto"
    judge: str | None = None
    judge_base_url: str | None = None
    verdicts: Any = None
    no_gold: bool = False

    def check_combinations(self) -> None:
        super().check_combinations()
        if self.method != "auto" and (self.max_calls or self.cascade):
            raise HowsureError("--max-calls and --cascade choose among signals. Use --method auto.")
        if self.second_base_url and not self.second_model:
            raise HowsureError("--second-base-url needs --second-model, the model's name there.")
