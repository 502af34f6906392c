"""Putting a trained adapter to work beside its base model."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file

from howsure.errors import missing_extra
from howsure.models.adapter import HEAD
from howsure.models.local import weights
from howsure.models.local.rater import PASS_TOKENS, Reading, in_batches, padded, states_at
from howsure.models.local.tap import layers_of
from howsure.models.protocol import CallFailed, Reply, Usage
from howsure.versioned import reading_stored


def with_adapter(base: Any, folder: Path, precision: str) -> tuple[Any, "Rater | None"]:
    """The network that writes replies, and the rater if the adapter is one.

    A rater's LoRA shares the base model's weights, and is switched on only for its own passes.
    """
    tuned = base
    if not any(folder.glob("adapter_*")):
        tuned, _ = weights.load(str(folder), base.device, precision)
    elif find_spec("peft"):
        with reading_stored(folder, "move it away and repeat the command that trained it"):
            json.loads((folder / "adapter_config.json").read_bytes())
            base.load_adapter(str(folder))
        base.eval()
    else:
        raise missing_extra("A trained adapter", "train")
    if not (folder / HEAD).exists():
        return tuned, None
    return base, Rater(tuned, load_file(folder / HEAD), is_shared=tuned is base)


class Rater:
    def __init__(self, network: Any, head: dict[str, torch.Tensor], *, is_shared: bool) -> None:
        self._network, self._head, self._is_shared = network, head, is_shared
        self._layer = layers_of(network)[int(head["layers"]) - 1]
        if is_shared:
            network.disable_adapters()

    def rate(self, readings: Sequence[Reading]) -> list[Reply | CallFailed]:
        """Each reply is a JSON list: the probability of each count, from 0 to 10."""
        replies: dict[int, Reply | CallFailed] = {}
        with self._switched_on(), torch.inference_mode():
            for rows in in_batches(readings, PASS_TOKENS):
                replies |= zip(rows, self._rate([readings[row] for row in rows]), strict=True)
        return [replies[row] for row in range(len(readings))]

    def _rate(self, readings: list[Reading]) -> Sequence[Reply | CallFailed]:
        try:
            states = states_at(self._network.get_decoder(), self._layer, **padded(readings))
        except torch.OutOfMemoryError:
            return [CallFailed("the adapter's pass doesn't fit in memory") for _ in readings]
        logits = torch.nn.functional.linear(states.cpu(), self._head["weight"], self._head["bias"])
        return [
            Reply(json.dumps(chances), usage=Usage(prompt_tokens=len(reading.tokens)))
            for reading, chances in zip(readings, logits.double().softmax(-1).tolist(), strict=True)
        ]

    @contextmanager
    def _switched_on(self) -> Iterator[None]:
        if self._is_shared:
            self._network.enable_adapters()
        try:
            yield
        finally:
            if self._is_shared:
                self._network.disable_adapters()
