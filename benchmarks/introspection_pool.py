"""Questions that fill all five classes: `python -m benchmarks.introspection_pool DATA FILE`.

SmolLM2-360M never gets most trivia right. So the pool leans on the PopQA relations of which it
knows something, and on generated arithmetic from easy to hard. The category is the source, the
relation or the operation, and never says how large the numbers are.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from howsure.data.questions import read_questions
from howsure.data.tables import write_table

TRIVIA = {
    "triviaqa": ("triviaqa/dev.jsonl", {}, 500),
    "webquestions": ("webquestions/train.json", {"question": "qText"}, 400),
}
RELATIONS = {"capital": 450, "country": 400, "sport": 300, "religion": 150}
OPERATIONS = {"addition": 500, "subtraction": 450, "multiplication": 350, "division": 300}


def pool(data: Path) -> pd.DataFrame:
    tables = [
        _drawn(_table(data / "questions" / file, columns).assign(category=source), size)
        for source, (file, columns, size) in TRIVIA.items()
    ]
    popqa = _table(data / "questions/popqa/test.jsonl", {"category": "prop"})
    tables += [_drawn(popqa[popqa["category"] == name], size) for name, size in RELATIONS.items()]
    tables += [
        pd.DataFrame(_sums(name)).drop_duplicates("question").head(size)
        for name, size in OPERATIONS.items()
    ]
    return pd.concat(tables, ignore_index=True)


def _table(file: Path, columns: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {"category": question.category, "question": question.text, "answer": list(question.answers)}
        for question in read_questions(file, columns=columns)
    )


def _drawn(table: pd.DataFrame, size: int) -> pd.DataFrame:
    return table.drop_duplicates("question").sample(frac=1, random_state=0).head(size)


def _sums(operation: str) -> Iterator[dict[str, object]]:
    """3 + 4, 4 + 3 and 7 - 4 are one fact, and so one group, which no split divides."""
    draw = random.Random(operation)
    is_additive = operation in ("addition", "subtraction")
    for _ in range(5_000):
        largest = draw.choice((10, 20, 50, 200) if is_additive else (10, 12, 20, 40))
        a, b = draw.randint(2, largest), draw.randint(2, largest)
        asked, answer = {
            "addition": (f"{a} plus {b}", a + b),
            "subtraction": (f"{a + b} minus {b}", a),
            "multiplication": (f"{a} times {b}", a * b),
            "division": (f"{a * b} divided by {b}", a),
        }[operation]
        yield {
            "category": operation,
            "question": f"What is {asked}?",
            "answer": [str(answer)],
            "group": f"{min(a, b)} {'and' if is_additive else 'by'} {max(a, b)}",
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("file", type=Path)
    given = parser.parse_args()
    write_table(pool(given.data), given.file)
