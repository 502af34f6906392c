"""The paper's data set (section 2.4), as chats that TRL and hosted fine-tuning accept."""

import json
from collections.abc import Sequence
from pathlib import Path

from howsure.files import replacing
from howsure.grading.classes import Classes
from howsure.introspection.labels import SHARES, Grader, Label, LabelSet, balanced
from howsure.introspection.prefixes import Prefixes
from howsure.models.protocol import Message
from howsure.prompts import introspective_chat

Chat = tuple[Message, ...]
PAPERS_GRADER: Grader = "lexical"


def chats(
    labels: Sequence[Label], classes: Classes, prefixes: Prefixes, grader: Grader
) -> list[Chat]:
    """Each question, then its prefix, its sub-prefix and the model's own response."""
    return [
        (
            *introspective_chat(label.question),
            Message(
                "assistant",
                prefixes.target(classes, int(classes.of(label.cres[grader])), label.response, row),
            ),
        )
        for row, label in enumerate(labels)
    ]


def write_dataset(labelled: LabelSet, folder: Path) -> dict[str, int]:
    """A class-balanced file for each split. Returns their sizes."""
    sizes: dict[str, int] = {}
    for split in SHARES:
        labels = balanced(labelled.split(split), labelled.classes, PAPERS_GRADER)
        lines = (
            json.dumps({"messages": [message._asdict() for message in chat]}) + "\n"
            for chat in chats(labels, labelled.classes, labelled.prefixes, PAPERS_GRADER)
        )
        with replacing(folder / f"{split}.jsonl") as scratch:
            scratch.write_text("".join(lines), encoding="utf-8")
        sizes[split] = len(labels)
    return sizes
