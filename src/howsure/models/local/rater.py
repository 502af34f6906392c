"""The hidden states from which an adapter rates an answer, in training and in use."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from howsure.models.local.vocabulary import Vocabulary
from howsure.models.protocol import Request

PASS_TOKENS = 1_024


class Reading(NamedTuple):
    """A question and its answer as tokens."""

    tokens: list[int]
    last_of_question: int

    @classmethod
    def of(cls, request: Request, vocabulary: Vocabulary) -> "Reading":
        """As plain text, which reads as well as a chat does, in half the tokens."""
        question = vocabulary.plain(f"Q: {request.messages[-1].content}\nA:")
        answer = vocabulary.spell(f" {request.given_answer}\n", ":")
        return cls([*question, *answer], len(question) - 1)


def padded(readings: Sequence[Reading]) -> dict[str, torch.Tensor]:
    """Padding comes last, where no real token looks, so it needs no mask."""
    return {
        "tokens": pad_sequence([torch.tensor(each.tokens) for each in readings], batch_first=True),
        "places": torch.tensor([[last, len(tokens) - 1] for tokens, last in readings]),
    }


def in_batches(readings: Sequence[Reading], most_tokens: int) -> Iterator[list[int]]:
    """Row numbers, with rows of like length together."""
    batch: list[int] = []
    for row in sorted(range(len(readings)), key=lambda row: len(readings[row].tokens)):
        if batch and (len(batch) + 1) * len(readings[row].tokens) > most_tokens:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


class _Reached(Exception):
    """Ends a pass at the layer that is read, as the later ones would be wasted."""


def states_at(decoder: Any, layer: Any, tokens: torch.Tensor, places: torch.Tensor) -> torch.Tensor:
    """A layer's output after each answer, and its means over the answer and over the question.

    The shape is (rows, 3 x width).
    """
    kept = []

    def keep(_layer: Any, _inputs: Any, output: Any) -> None:
        kept.append(output[0] if isinstance(output, tuple) else output)
        raise _Reached

    with layer.register_forward_hook(keep), suppress(_Reached):
        decoder(input_ids=tokens.to(decoder.device), use_cache=False)
    states = torch.nn.functional.rms_norm(kept[0].float(), kept[0].shape[-1:])
    first, last = places.to(states.device).T[..., None]
    place = torch.arange(states.shape[1], device=states.device)
    spans = torch.stack([place == last, (first <= place) & (place < last), place < first], dim=1)
    with torch.autocast(states.device.type, enabled=False):
        return (spans / spans.sum(2, keepdim=True) @ states).flatten(1)
