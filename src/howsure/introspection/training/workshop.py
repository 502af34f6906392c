"""What any recipe needs: the model on its device, LoRA, and a trainer that resumes."""

import gc
import logging
import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import datasets
import huggingface_hub.constants
import numpy as np
import psutil
import torch
import transformers
from accelerate import PartialState
from peft import LoraConfig
from peft.helpers import disable_input_dtype_casting
from transformers import AutoConfig, AutoModelForCausalLM, PrinterCallback, TrainerCallback

from howsure.errors import HowsureError
from howsure.models.address import Address
from howsure.models.local import weights
from howsure.models.local.vocabulary import Vocabulary
from howsure.runs.progress import progress

logger = logging.getLogger(__name__)

LORA_RANK = 16
CHECKPOINTS = 10
SHORT_EXAMPLE = 256
STEPS_SORTED_TOGETHER = 8
# A weight, its gradient and Adam's two averages, each in float32.
BYTES_TO_TRAIN_A_WEIGHT = 16
LESS_MEMORY = "Try a smaller --batch-size, --precision bfloat16, or LoRA in place of --full."


@dataclass
class Workshop:
    base: Address
    checkpoints: Path
    full: bool = False
    batch_size: int = 16
    seed: int = 0
    device_name: str | None = None
    progress: bool = True
    action: str = "Training"

    @classmethod
    def of(cls, base: Address, checkpoints: Path, options: Any) -> Self:
        settings = options.full, options.batch_size, options.seed, options.device, options.progress
        return cls(base, checkpoints, *settings)

    @cached_property
    def processes(self) -> PartialState:
        """One, unless `accelerate launch` started several."""
        return PartialState(cpu=self.device.type == "cpu")

    @cached_property
    def device(self) -> torch.device:
        device = weights.choose_device(self.device_name)
        if device.index:
            raise HowsureError(
                f"Training takes the first GPU that it sees. For {device}, set "
                f"CUDA_VISIBLE_DEVICES={device.index} and leave out --device."
            )
        return device

    @property
    def shows_progress(self) -> bool:
        return self.progress and self.processes.is_main_process

    @property
    def dtype(self) -> torch.dtype:
        return weights.choose_dtype(self.device, self.base.precision)

    def load(self) -> tuple[Any, Any, Vocabulary]:
        """A fresh copy of the base model, with its tokenizer and vocabulary."""
        self.tidy()
        torch.manual_seed(self.seed)
        # Small steps vanish in half precision, so weights that are trained are kept in full.
        precision = "float32" if self.full else self.base.precision
        network, tokenizer = weights.load(self.base.name, self.processes.device, precision)
        return network, tokenizer, Vocabulary(tokenizer, network.generation_config.eos_token_id)

    def tidy(self) -> None:
        """A finished trainer holds its model in a cycle, and two models may not fit."""
        gc.collect()
        torch.cuda.empty_cache()

    def fingerprint(self) -> str:
        network, tokenizer, _ = self.load()
        return weights.fingerprint(network, tokenizer)

    def check_memory(self) -> None:
        """Without this, a CPU run that can't fit is killed with no message."""
        self.tidy()
        with weights.explaining(self.base.name, self.device), torch.device("meta"):
            config = AutoConfig.from_pretrained(self.base.name, trust_remote_code=False)
            size = AutoModelForCausalLM.from_config(config).num_parameters()
        needed = size * (BYTES_TO_TRAIN_A_WEIGHT if self.full else self.dtype.itemsize)
        on_gpu = self.device.type == "cuda"
        device = self.processes.device
        free = torch.cuda.mem_get_info(device)[0] if on_gpu else psutil.virtual_memory().available
        if needed > free:
            raise HowsureError(
                f"Training {self.base.name} needs at least {needed / 1e9:,.1f} GB of memory, and "
                f"{self.device} has {free / 1e9:,.1f} GB free. {LESS_MEMORY} The labels are kept."
            )

    def lora(self, **settings: Any) -> LoraConfig:
        usual: dict[str, Any] = {
            "r": LORA_RANK,
            "lora_alpha": 2 * LORA_RANK,
            "target_modules": "all-linear",
        }
        return LoraConfig(**usual | settings)

    def steps(self, examples: int, epochs: float) -> int:
        return math.ceil(
            epochs * math.ceil(examples / self.batch_size / self.processes.num_processes)
        )

    def order(self, lengths: Sequence[int], steps: int) -> list[int]:
        """The rows of all steps, drawn beforehand so that a resumed run takes the same ones.

        A step's rows are of like length, which saves padding.
        """
        draw, size = (
            np.random.default_rng(self.seed),
            self.batch_size * self.processes.num_processes,
        )
        epochs = [draw.permutation(len(lengths)) for _ in range(steps * size // len(lengths) + 1)]
        rows, ordered = np.concatenate(epochs)[: steps * size], []
        for start in range(0, len(rows), STEPS_SORTED_TOGETHER * size):
            near = sorted(rows[start:][: STEPS_SORTED_TOGETHER * size], key=lengths.__getitem__)
            ordered += draw.permutation(np.reshape(near, (-1, size))).ravel().tolist()
        return ordered

    def check_lengths(self, network: Any, lengths: Sequence[int]) -> None:
        config = network.config.get_text_config(decoder=True)
        if max(lengths) > (context := getattr(config, "max_position_embeddings", math.inf)):
            raise HowsureError(
                f"An example has {max(lengths):,} tokens, and {self.base.name} reads {context:,}. "
                "Label shorter questions, in another directory."
            )

    def suit_to(self, network: Any, lengths: Sequence[int]) -> None:
        """On a CPU, fused attention has a slow backward pass, and pays only on long examples."""
        self.check_lengths(network, lengths)
        if self.device.type == "cpu" and max(lengths) <= SHORT_EXAMPLE:
            network.set_attn_implementation("eager")

    def arguments(self, kind: Any, name: str, learning_rate: float, steps: int, **more: Any) -> Any:
        """`kind` is `TrainingArguments`, or one of TRL's."""
        usual = {
            "output_dir": str(self.checkpoints / name),
            "learning_rate": learning_rate,
            "max_steps": steps,
            "warmup_steps": steps // 20,
            "per_device_train_batch_size": self.batch_size,
            "per_device_eval_batch_size": self.batch_size,
            "seed": self.seed,
            "train_sampling_strategy": "sequential",
            "use_cpu": self.device.type == "cpu",
            "bf16": self.dtype == torch.bfloat16,
            "fp16": self.dtype == torch.float16,
            # It trades time for memory, of which a GPU is short and a CPU is not.
            "activation_checkpointing": self.device.type == "cuda",
            "dataloader_pin_memory": False,
            "ddp_find_unused_parameters": False,
            "save_steps": max(10, steps // CHECKPOINTS),
            "save_total_limit": 2,
            "logging_strategy": "no",
            "disable_tqdm": True,
            "report_to": "none",
        }
        arguments = kind(**usual | more)
        # Left alone, one process would spread over every GPU that it sees, which TRL refuses.
        arguments._n_gpu = min(1, arguments.n_gpu)
        return arguments

    def fit(self, trainer: Any, action: str) -> float:
        """Train on from the last whole checkpoint. Returns the seconds taken, over all sittings."""
        folder = Path(trainer.args.output_dir)
        # The trainer writes its state last.
        saved = [path.parent for path in folder.glob("checkpoint-*/trainer_state.json")]
        last = max(saved, key=lambda path: int(path.name.rpartition("-")[2]), default=None)
        done = int(last.name.rpartition("-")[2]) if last else 0
        shown = self.shows_progress
        if last and shown:
            logger.warning("Resuming from step %d of %d.", done, trainer.args.max_steps)
        with progress(action, trainer.args.max_steps - done, shown=shown) as advance:
            clock = _Clock(advance)
            trainer.remove_callback(PrinterCallback)
            trainer.add_callback(clock)
            # Autocast would only undo PEFT's copy of each input to float32.
            with disable_input_dtype_casting(trainer.model, self.dtype != torch.float32):
                trainer.train(resume_from_checkpoint=last and str(last))
        return clock.seconds()

    def save(self, model: Any, tokenizer: Any, folder: Path) -> None:
        if self.processes.is_main_process:
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)

    @contextmanager
    def working(self) -> Iterator[None]:
        # TRL would report each trainer and its model's architecture to its makers.
        huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True
        warnings.filterwarnings("ignore", "fan_in_fan_out")
        transformers.logging.set_verbosity_error()
        datasets.disable_progress_bars()
        try:
            yield
        except (MemoryError, RuntimeError) as error:
            is_memory = isinstance(error, MemoryError | torch.OutOfMemoryError)
            if not (is_memory or "can't allocate memory" in str(error)):
                raise
            raise HowsureError(
                f"Training ran out of memory on {self.device}. {LESS_MEMORY} The labels are kept."
            ) from error


class _Clock(TrainerCallback):
    """Notes the time in the trainer's log, which checkpoints keep."""

    def __init__(self, advance: Callable[[], None]) -> None:
        self._advance, self._started = advance, time.monotonic()

    def seconds(self) -> float:
        return time.monotonic() - self._started

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._started -= max((entry.get("seconds", 0) for entry in state.log_history), default=0)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._advance()
        if state.global_step % state.save_steps == 0 or state.global_step == state.max_steps:
            state.log_history.append({"seconds": self.seconds(), "step": state.global_step})
