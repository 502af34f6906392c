"""How many workers a job gets, and what each of them reserves."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from howsure.errors import HowsureError
from howsure.models.protocol import SERVER_CONCURRENCY
from howsure.report.formats import count
from howsure.runs.options import AskingOptions
from howsure.runs.setup import Setup

Resources = Mapping[str, float]
"""What a node has, as Ray reports it."""

MOST_CPUS_FOR_A_MODEL = 8
CALLS_FOR_A_CLIENT = 16


@dataclass(frozen=True)
class Size:
    workers: int
    cpus: int
    gpus: float

    @classmethod
    def of(cls, setup: Setup, options: AskingOptions, nodes: Sequence[Resources]) -> Self:
        holds_weights = any(model.is_local for model in setup.identities)
        gpus = options.ray_gpus
        if gpus is None:
            has_gpus = any(node.get("GPU") for node in nodes)
            gpus = int(holds_weights and has_gpus and options.device != "cpu")
        cpus = 1
        if holds_weights and not gpus:
            fewest = min((int(node["CPU"]) for node in nodes if node.get("CPU", 0) >= 1), default=1)
            cpus = min(fewest, MOST_CPUS_FOR_A_MODEL)
        one = cls(1, options.ray_cpus or cpus, gpus)

        workers = max(1, sum(map(one.room_on, nodes)))
        calls = options.concurrency or SERVER_CONCURRENCY
        if not holds_weights:
            workers = min(workers, math.ceil(calls / CALLS_FOR_A_CLIENT))
        if not all(model.is_local for model in setup.identities):
            if options.ray_workers and options.ray_workers > calls:
                raise HowsureError(
                    f"{options.ray_workers} workers can't share {count(calls, 'call')} in flight. "
                    "Raise --concurrency, or lower --ray-workers."
                )
            workers = min(workers, calls)
        return replace(one, workers=options.ray_workers or workers)

    def room_on(self, node: Resources) -> int:
        """How many workers fit there."""
        by_gpus = node.get("GPU", 0) / self.gpus if self.gpus else math.inf
        return int(min(node.get("CPU", 0) / self.cpus, by_gpus))

    @property
    def each(self) -> str:
        return count(self.cpus, "CPU") + (f" and {self.gpus:g} GPU" if self.gpus else "")
