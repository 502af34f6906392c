"""Reading hidden states during a forward pass, from only the layers and tokens that need it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

# As shares of the network's depth. Earlier layers don't know yet, and later ones only spell.
DEPTHS = (0.625, 0.7, 0.78)


def layers_of(network: Any) -> torch.nn.ModuleList:
    depth = network.config.get_text_config(decoder=True).num_hidden_layers
    return next(
        module
        for module in network.get_decoder().modules()
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth
    )


class Tap:
    def __init__(self, network: Any) -> None:
        layers = layers_of(network)
        for share in DEPTHS:
            layers[max(0, round(share * len(layers)) - 1)].register_forward_hook(self._keep)
        self._tokens: torch.Tensor | slice | None = None
        self._kept: list[torch.Tensor] = []

    @contextmanager
    def at(self, tokens: torch.Tensor | slice | None) -> Iterator[None]:
        self._tokens = tokens
        try:
            yield
        finally:
            self._tokens, self._kept = None, []

    def states(self) -> torch.Tensor | None:
        """Shape (tokens, layers, width). Each is scaled to unit size, so it fits in float16."""
        if not self._kept:
            return None
        states = torch.stack(self._kept, dim=1).float()
        return torch.nn.functional.rms_norm(states, states.shape[-1:])

    def _keep(self, _layer: Any, _inputs: Any, output: Any) -> None:
        if self._tokens is not None:
            self._kept.append((output[0] if isinstance(output, tuple) else output)[0, self._tokens])
