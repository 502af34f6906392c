"""The linear head from hidden states to the chances of each count of right samples."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch.nn.functional import cross_entropy, linear

from howsure.grading.classes import COUNTS, SAMPLES

# Counts are ordered, so the states move smooth shapes freely and ragged ones hardly at all: a
# tilt toward many or few, then a pull toward both ends, and so on through the polynomials.
_POLYNOMIALS = np.linalg.qr(np.polynomial.legendre.legvander(COUNTS / 5 - 1, SAMPLES))[0].T[1:]
SHAPES = torch.tensor(_POLYNOMIALS / COUNTS[1:, None], dtype=torch.float32)
# The precision of the prior on each weight.
PENALTIES = (3, 1, 0.3, 0.1, 0.03, 0.01, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5)
USUAL_PENALTY = 0.1
# How many dev rows it takes to move the correction about halfway.
CORRECTION_PRIOR_ROWS = 100


class Head(torch.nn.Module):
    shapes: torch.Tensor
    centre: torch.Tensor
    scale: torch.Tensor

    def __init__(self, states: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("shapes", SHAPES.clone())
        self.register_buffer("centre", states.mean(0))
        self.register_buffer("scale", (states.std(0) + 0.01) * math.sqrt(states.shape[1]))
        self.weight = torch.nn.Parameter(torch.zeros(len(SHAPES), states.shape[1]))
        self.bias = torch.nn.Parameter(torch.zeros(len(COUNTS)))

    def forward(self, states: torch.Tensor) -> torch.Tensor:
        with torch.autocast(states.device.type, enabled=False):
            standard = (states - self.centre) / self.scale
            return linear(standard, self.weight) @ self.shapes + self.bias

    def fit(self, states: torch.Tensor, counts: torch.Tensor, penalty: float) -> None:
        """Ridge regression. The slight pull on the bias keeps an unseen count possible."""

        def loss() -> torch.Tensor:
            misfit = cross_entropy(self(states), counts, reduction="sum")
            prior = penalty / 2 * self.weight.square().sum() + self.bias.square().sum() / 20
            return (misfit + prior) / len(counts)

        _minimise(loss, self.parameters())

    def corrected(self, states: torch.Tensor, counts: torch.Tensor) -> dict[str, torch.Tensor]:
        """One plain linear layer, whose sharpness and frequencies are those of held-out rows."""
        log_sharpness = torch.zeros(1, requires_grad=True)
        shift = torch.zeros(len(COUNTS), requires_grad=True)
        with torch.no_grad():
            evidence = self(states) - self.bias

        def loss() -> torch.Tensor:
            logits = evidence * log_sharpness.exp() + self.bias.detach() + shift
            prior = 2 * log_sharpness.square() + CORRECTION_PRIOR_ROWS / 20 * shift.square().sum()
            return cross_entropy(logits, counts, reduction="sum") + prior.sum()

        if len(counts):
            _minimise(loss, [log_sharpness, shift])
        with torch.no_grad():
            weight = log_sharpness.exp() * self.shapes.T @ self.weight / self.scale
            return {"weight": weight, "bias": self.bias + shift - weight @ self.centre}


def fitted_head(
    states: torch.Tensor, counts: torch.Tensor, dev_states: torch.Tensor, dev_counts: torch.Tensor
) -> Head:
    """With the penalty that does best on dev."""
    head = Head(states)
    losses = {}
    for penalty in PENALTIES if len(dev_counts) else ():
        head.fit(states, counts, penalty)
        losses[penalty] = cross_entropy(head(dev_states), dev_counts).item()
        if losses[penalty] > min(losses.values()):
            break
    head.fit(states, counts, min(losses, key=losses.__getitem__, default=USUAL_PENALTY))
    return head


def _minimise(loss: Callable[[], torch.Tensor], parameters: Iterable[torch.Tensor]) -> None:
    optimiser = torch.optim.LBFGS(parameters, max_iter=100, line_search_fn="strong_wolfe")

    def step() -> torch.Tensor:
        optimiser.zero_grad()
        value = loss()
        value.backward()
        return value

    optimiser.step(step)
    optimiser.zero_grad()
