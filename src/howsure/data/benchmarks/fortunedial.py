"""FortUneDial (Sicilia et al., 2024): from the start of a conversation, foresee its end."""

import random
from dataclasses import replace

from howsure.data.benchmarks.benchmark import Benchmark
from howsure.data.questions import Question

_QUESTIONS = {
    "awry": "Wikipedia editors are discussing a page. Will one of them attack another personally?",
    "bargains": "Speaker 0 is haggling to buy from Speaker 1. Will the buyer get the better price?",
    "casino": "Two campers are dividing supplies. Will both be satisfied with the deal?",
    "cmv": "People are debating online. Will a moderator remove a later comment as hostile?",
    "deals": "Two people are dividing some items. Will they reach a deal?",
    "deleted": "Wikipedia editors are debating an article. Will it be deleted?",
    "donations": "One speaker wants the other to give to a charity. Will there be a donation?",
    "supreme": "A case is being argued at the US Supreme Court. Will the petitioner win?",
}
_BETWEEN_TURNS = " || "
FEWEST_TURNS = 3
# About the 2,000 tokens that the authors keep. A court's whole argument is many times as long.
MOST_CHARACTERS = 8_000


def opening(dialogue: str) -> str:
    """Its first turns, from three to all of them. A dialogue is always cut at the same turn."""
    turns = dialogue.split(_BETWEEN_TURNS)
    if len(turns) > FEWEST_TURNS:
        turns = turns[: random.Random(dialogue).randint(FEWEST_TURNS, len(turns))]
    text = "\n".join(turns)
    return text if len(text) <= MOST_CHARACTERS else "..." + text[-MOST_CHARACTERS:]


def _adapt(question: Question) -> Question:
    asked = _QUESTIONS[question.category or ""]
    return replace(
        question,
        text=f"That is how a conversation begins. {asked} Answer Yes or No.",
        context=opening(question.text),
    )


FORTUNEDIAL = Benchmark(
    "fortunedial",
    "FortUneDial",
    files={"test": ("{part}_test.jsonl",), "train": ("{part}_train.jsonl",)},
    folders=("data",),
    columns={"question": "input", "answer": "target"},
    parts=tuple(_QUESTIONS),
    adapt=_adapt,
)
