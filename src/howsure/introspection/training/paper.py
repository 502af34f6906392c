"""The paper's recipe: supervised fine-tuning on whole replies (equation 2)."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import datasets
from trl import SFTConfig, SFTTrainer

from howsure.files import replacing
from howsure.introspection.dataset import Chat
from howsure.introspection.training.workshop import Workshop
from howsure.models.local.vocabulary import Vocabulary

EPOCHS = 3
FULL_RATE = 2e-5
LORA_RATES = (1e-4, 3e-4, 1e-3)
TRIAL_EPOCHS = 0.25
MOST_TRIAL_STEPS = 200


class Trials(NamedTuple):
    rate: float
    losses: dict[float, float]
    seconds: float


def choose_rate(shop: Workshop, train: Sequence[Chat], dev: Sequence[Chat]) -> Trials:
    """The paper's rate is for all the weights. LoRA needs a higher one, which dev picks."""
    if shop.full or not dev:
        return Trials(FULL_RATE if shop.full else LORA_RATES[1], {}, 0.0)
    steps = min(MOST_TRIAL_STEPS, shop.steps(len(train), TRIAL_EPOCHS))
    results = {}
    for rate in LORA_RATES:
        record = shop.checkpoints / f"trial-{rate:g}.json"
        if not record.exists():
            started = time.monotonic()
            trainer, vocabulary = sft_trainer(shop, train, record.stem, rate, steps)
            dev_rows = tokenized(dev, vocabulary)
            shop.check_lengths(trainer.model, list(map(len, dev_rows["input_ids"])))
            shop.fit(trainer, f"Trying a rate of {rate:g}")
            loss = trainer.evaluate(dev_rows)["eval_loss"]
            if shop.processes.is_main_process:
                with replacing(record) as scratch:
                    scratch.write_text(json.dumps([loss, time.monotonic() - started]))
            del trainer
            shop.processes.wait_for_everyone()
        results[rate] = json.loads(record.read_text())
    losses = {rate: loss for rate, (loss, _) in results.items()}
    best = min(losses, key=losses.__getitem__)
    return Trials(best, losses, sum(seconds for _, seconds in results.values()))


def fine_tune(
    shop: Workshop, chats: Sequence[Chat], folder: Path, rate: float, epochs: float
) -> float:
    """Write the adapter, or the whole model, and the tokenizer. Returns the seconds taken."""
    trainer, _ = sft_trainer(shop, chats, "final", rate, shop.steps(len(chats), epochs))
    seconds = shop.fit(trainer, shop.action)
    shop.save(trainer.model, trainer.processing_class, folder)
    return seconds


def sft_trainer(
    shop: Workshop, chats: Sequence[Chat], name: str, rate: float, steps: int
) -> tuple[Any, Vocabulary]:
    network, tokenizer, vocabulary = shop.load()
    rows = tokenized(chats, vocabulary)
    lengths = list(map(len, rows["input_ids"]))
    shop.suit_to(network, lengths)
    trainer = SFTTrainer(
        network,
        shop.arguments(SFTConfig, name, rate, steps, max_length=None),
        train_dataset=rows.select(shop.order(lengths, steps)),
        processing_class=tokenizer,
        peft_config=None if shop.full else shop.lora(task_type="CAUSAL_LM"),
    )
    return trainer, vocabulary


def tokenized(chats: Sequence[Chat], vocabulary: Vocabulary) -> datasets.Dataset:
    """Prompts are encoded as they will be when asked, and only the reply has labels."""
    rows = []
    for chat in chats:
        prompt, reply = vocabulary.prompt(chat[:-1])[0], vocabulary.reply(chat[-1].content)
        rows.append({"input_ids": prompt + reply, "labels": [-100] * len(prompt) + reply})
    return datasets.Dataset.from_list(rows)
