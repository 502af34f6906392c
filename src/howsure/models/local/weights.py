"""Loading a model in the form that runs fastest on the device at hand."""

import hashlib
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging

from howsure.errors import HowsureError


def choose_device(name: str | None) -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    try:
        device = torch.device(name or accelerator or "cpu")
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError, ImportError):
        raise HowsureError(f"There is no device '{name}' here. Try --device cpu.") from None
    return device


def choose_dtype(device: torch.device, precision: str) -> torch.dtype:
    """Many CPUs only emulate half precision, at a seventh of the speed of float32."""
    if precision in ("float32", "bfloat16"):
        return getattr(torch, precision)
    if device.type == "cpu":
        return torch.float32
    if device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.float16
    return torch.bfloat16


def load(name: str, device: torch.device, precision: str) -> tuple[Any, Any]:
    """The network and its tokenizer. No code from the model's repository is run."""
    logging.disable_progress_bar()
    with explaining(name, device):
        tokenizer = _tokenizer(name)
        network: Any = AutoModelForCausalLM.from_pretrained(
            name, dtype=choose_dtype(device, precision), trust_remote_code=False
        )
        return network.to(device).eval(), tokenizer


def check(name: str, device: torch.device) -> None:
    """Find what `load` would refuse, as far as that takes no weights."""
    with explaining(name, device):
        _tokenizer(name)
        AutoConfig.from_pretrained(name, trust_remote_code=False)


def _tokenizer(name: str) -> Any:
    tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
    if not tokenizer.chat_template:
        raise HowsureError(f"{name} has no chat template. Choose its instruction-tuned version.")
    return tokenizer


@contextmanager
def explaining(name: str, device: torch.device) -> Iterator[None]:
    try:
        yield
    except HowsureError:
        raise
    except torch.OutOfMemoryError:
        raise HowsureError(f"{name} doesn't fit in the memory of {device}.") from None
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise HowsureError(
            f"Can't load the model {name}: {cause} Check its name or folder. To ask a model "
            "that a server runs, give --base-url."
        ) from error


def fingerprint(network: Any, tokenizer: Any) -> str:
    """Of the chat template, and of weights' signs, which training changes and a dtype doesn't."""
    digest = hashlib.sha256(ascii(tokenizer.chat_template).encode())
    for _, weight in sorted(network.named_parameters()):
        signs = weight.detach().flatten()[:65_536].signbit()
        digest.update(signs.cpu().numpy().tobytes())
    return digest.hexdigest()[:16]


class OneDnnLinear(torch.nn.Module):
    """A linear layer whose weights are laid out once for oneDNN.

    PyTorch's default for float32, MKL, lays them out on every call, and on AMD processors it
    leaves the widest instructions unused.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 64)
        self.bias = linear.bias

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def speed_up(network: Any) -> None:
    on_x86 = network.device.type == "cpu" and platform.machine().lower() in ("x86_64", "amd64")
    if not (on_x86 and torch.backends.mkldnn.is_available()):
        return
    if network.dtype == torch.bfloat16 and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return
    for path, parent in network.named_modules():
        for name, child in parent.named_children():
            # PEFT switches its own layers on and off through their parameters.
            if type(child) is torch.nn.Linear and "lora_" not in path:
                setattr(parent, name, OneDnnLinear(child))
