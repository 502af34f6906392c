"""A round of direct preference optimisation, after a supervised one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import datasets
from peft import PeftModel
from trl import DPOConfig, DPOTrainer

from howsure.introspection.dataset import Chat
from howsure.introspection.training.workshop import Workshop
from howsure.models.address import Address

BETA = 0.1
EPOCHS = 1


class _Trainer(DPOTrainer):
    def _prepare_dataset(self, dataset: Any, *_: Any, **__: Any) -> Any:
        """It is tokenized already, as the supervised round's was."""
        return dataset


def prefer(
    shop: Workshop,
    start: Path,
    chats: Sequence[Chat],
    rejected: Sequence[str],
    folder: Path,
    rate: float,
) -> None:
    """Tune what is in `start` toward each chat's reply. It is also the reference model."""
    if shop.full:
        network, tokenizer, vocabulary = replace(shop, base=Address(name=str(start))).load()
    else:
        network, tokenizer, vocabulary = shop.load()
        network = PeftModel.from_pretrained(network, start, is_trainable=True)
    rows = [
        {
            "prompt_ids": vocabulary.prompt(chat[:-1])[0],
            "chosen_ids": vocabulary.reply(chat[-1].content),
            "rejected_ids": vocabulary.reply(other),
        }
        for chat, other in zip(chats, rejected, strict=True)
    ]
    steps = shop.steps(len(rows), EPOCHS)
    lengths = [
        len(row["prompt_ids"]) + max(len(row["chosen_ids"]), len(row["rejected_ids"]))
        for row in rows
    ]
    shop.suit_to(network, lengths)
    trainer = _Trainer(
        network,
        args=shop.arguments(DPOConfig, "preference", rate, steps, beta=BETA, max_length=None),
        train_dataset=datasets.Dataset.from_list(rows).select(shop.order(lengths, steps)),
        processing_class=tokenizer,
    )
    shop.fit(trainer, f"{shop.action} by preference")
    if not shop.full:
        network.delete_adapter("ref")
    shop.save(network, tokenizer, folder)
