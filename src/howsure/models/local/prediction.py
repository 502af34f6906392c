"""From a batch of logits to the few numbers that each sequence needs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from howsure.errors import HowsureError
from howsure.models.local.batches import Output


class Choice(NamedTuple):
    """How to pick a token: as given, else by sampling, else the likeliest."""

    given: int | None = None
    temperature: float = 0.0
    draw: float = 0.0  # uniform in [0, 1): a sequence brings its own, whatever batch it is in
    top_p: float = 1.0


class Step(NamedTuple):
    """Tokens to read, and a choice to make after each of the last few."""

    tokens: list[int]
    choices: list[Choice]


class Prediction(NamedTuple):
    token: int
    logprob: float
    entropy: float
    margin: float
    watched: list[float]  # log-probabilities of the engine's watched tokens
    state: np.ndarray | None  # from which the token was predicted


def _nucleus(chances: torch.Tensor, top_p: float) -> torch.Tensor:
    """Only the fewest likeliest tokens whose chances add up to `top_p`."""
    ranked = chances.sort(descending=True).values
    return chances * (chances >= ranked[(ranked.cumsum(-1)[:-1] < top_p).sum()])


def predict(output: Output, choices: Sequence[Choice], watched: list[int]) -> list[Prediction]:
    """Statistics describe the model's own distribution, before any temperature."""
    logits = output.logits
    logprobs = logits.float().log_softmax(-1)
    probabilities = logprobs.exp()
    top, top_tokens = probabilities.topk(2)
    if top.isnan().any():
        raise HowsureError(f"The model's output overflows in {logits.dtype}. Try --device cpu.")
    tokens = top_tokens[:, :1]
    if sampled := [row for row, choice in enumerate(choices) if choice.temperature > 0]:
        temperatures = logprobs.new_tensor([[choices[row].temperature] for row in sampled])
        draws = logprobs.new_tensor([[choices[row].draw] for row in sampled])
        chances = (logprobs[sampled] / temperatures).softmax(-1)
        for place, row in enumerate(sampled):
            if choices[row].top_p < 1:
                chances[place] = _nucleus(chances[place], choices[row].top_p)
        cumulative = chances.cumsum(-1)
        tokens[sampled] = torch.searchsorted(cumulative, draws * cumulative[:, -1:])
    if given := [row for row, choice in enumerate(choices) if choice.given is not None]:
        tokens[given] = tokens.new_tensor([[choices[row].given] for row in given])
    statistics = torch.column_stack(
        [
            logprobs.gather(-1, tokens),
            -(probabilities * logprobs).nansum(-1),
            top[:, 0] - top[:, 1],
            logprobs[:, watched],
        ]
    )
    states = [None] * len(choices) if output.states is None else output.states.cpu().numpy()
    return [
        Prediction(token, round(logprob, 6), round(entropy, 6), round(margin, 6), rest, state)
        for [token], [logprob, entropy, margin, *rest], state in zip(
            tokens.tolist(), statistics.tolist(), states, strict=True
        )
    ]
