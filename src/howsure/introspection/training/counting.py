"""The default recipe: foretell every question's count of right samples, in one pass.

A head is fitted to the untouched model first, so that tuning starts from the best that the model
already offers (Kumar et al. 2022). The adapter rates and never writes (Kapoor et al. 2024).
"""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import get_peft_model
from safetensors.torch import save_file
from torch.nn.functional import cross_entropy
from transformers import Trainer, TrainingArguments
from transformers.pytorch_utils import Conv1D

from howsure.introspection.labels import Grader, Label, counts_of
from howsure.introspection.training.head import Head, fitted_head
from howsure.introspection.training.workshop import Workshop
from howsure.models.adapter import HEAD
from howsure.models.local.rater import PASS_TOKENS, Reading, in_batches, padded, states_at
from howsure.models.local.tap import layers_of
from howsure.prompts import rating_request
from howsure.runs.progress import progress
from howsure.signals.protocol import answer_in

EPOCHS = 1
RATE = 2e-4
FULL_RATE = 1e-5
# As shares of the network's depth. Earlier layers don't know yet, and later ones only spell.
FIRST_TUNED, LAST_READ = 0.3, 0.625


class Counter(torch.nn.Module):
    """A decoder and the head. Only the weights that are trained go into a checkpoint."""

    def __init__(self, decoder: Any, layer: Any, head: Head) -> None:
        super().__init__()
        # In a list, the layer isn't taken for a second copy of itself.
        self.decoder, self.head, self._layer = decoder, head, [layer]

    def forward(
        self, tokens: torch.Tensor, places: torch.Tensor, labels: torch.Tensor
    ) -> dict[str, torch.Tensor]:
        states = states_at(self.decoder, self._layer[0], tokens, places)
        return {"loss": cross_entropy(self.head(states), labels)}

    def state_dict(self, *_: Any, **__: Any) -> dict[str, torch.Tensor]:  # type: ignore[override]
        return {name: each.data for name, each in self.named_parameters() if each.requires_grad}


class _Trainer(Trainer):
    def _issue_warnings_after_load(self, load_result: Any) -> None:
        """The frozen weights are missing from a checkpoint by design."""


def fit(
    shop: Workshop,
    train: Sequence[Label],
    dev: Sequence[Label],
    grader: Grader,
    folder: Path,
    rate: float,
    epochs: float,
) -> float:
    """Write the adapter, or the whole model, and the head. Returns the seconds taken."""
    network, tokenizer, vocabulary = shop.load()
    started = time.monotonic()
    readings, dev_readings = (
        [Reading.of(rating_request(x.question, answer_in(x.response)), vocabulary) for x in labels]
        for labels in (train, dev)
    )
    counts, dev_counts = (torch.tensor(counts_of(labels, grader)) for labels in (train, dev))
    layers = layers_of(network)
    first, last = int(FIRST_TUNED * len(layers)), max(1, round(LAST_READ * len(layers)))
    decoder, layer = network.get_decoder(), layers[last - 1]

    shop.suit_to(network, [len(reading.tokens) for reading in [*readings, *dev_readings]])
    states = _states(shop, decoder, layer, readings)
    head = fitted_head(states, counts, _states(shop, decoder, layer, dev_readings), dev_counts)
    tuned = _opened_for_tuning(shop, network, layers[first:last])
    steps = shop.steps(len(train), epochs)
    lengths = [len(reading.tokens) for reading in readings]
    trainer = _Trainer(
        Counter(decoder, layer, head),
        shop.arguments(
            TrainingArguments,
            "final",
            rate,
            steps,
            activation_checkpointing=False,
            remove_unused_columns=False,
        ),
        data_collator=_collated,
        train_dataset=[(readings[row], int(counts[row])) for row in shop.order(lengths, steps)],
    )
    before_tuning = time.monotonic() - started
    tuning = shop.fit(trainer, shop.action)

    started = time.monotonic()
    if shop.processes.is_main_process:
        weights = head.cpu().corrected(
            _states(shop, decoder.eval(), layer, dev_readings), dev_counts
        )
        shop.save(tuned, tokenizer, folder)
        weights = {name: value.contiguous() for name, value in weights.items()}
        save_file(weights | {"layers": torch.tensor(last)}, folder / HEAD)
    return before_tuning + tuning + time.monotonic() - started


def _opened_for_tuning(shop: Workshop, network: Any, layers: torch.nn.ModuleList) -> Any:
    network.requires_grad_(False)
    if shop.full:
        layers.requires_grad_(True)
        return network
    inside = set(layers.modules())
    linear = (torch.nn.Linear, Conv1D)
    names = [
        n for n, each in network.named_modules() if each in inside and isinstance(each, linear)
    ]
    return get_peft_model(network, shop.lora(target_modules=names))


@torch.no_grad()
def _states(shop: Workshop, decoder: Any, layer: Any, readings: Sequence[Reading]) -> torch.Tensor:
    states = torch.empty(len(readings), 3 * decoder.config.get_text_config().hidden_size)
    batches = list(in_batches(readings, PASS_TOKENS))
    with progress("Reading", len(batches), shown=shop.shows_progress) as advance:
        for rows in batches:
            states[rows] = states_at(decoder, layer, **padded([readings[n] for n in rows])).cpu()
            advance()
    return states


def _collated(rows: list[tuple[Reading, int]]) -> dict[str, torch.Tensor]:
    readings, counts = zip(*rows, strict=True)
    return padded(readings) | {"labels": torch.tensor(counts)}
