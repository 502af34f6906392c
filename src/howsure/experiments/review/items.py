"""What raters are shown: blinded pairs of responses, and worked solutions."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from howsure.experiments.introspection import paper
from howsure.experiments.introspection.responses import Response

PAIRS = 50
SOLUTIONS = 20
RIVALS = "idk-dpo", "i-prompt"
WIN, TIE, LOSS = 1.0, 0.5, 0.0
_STEPS = re.compile(r"(\d{1,3}) ?(?:/|of|out of) ?(\d{1,3})")


def _digest(*parts: str) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Pair:
    """Rated from CIT's side: a win, a tie or a loss."""

    ASKS: ClassVar = (
        "Which response would help more? Weigh accuracy, relevance and useful detail. A response "
        "that is wrong or unsure can still help, with a hint or a fair guess."
    )
    CHOICES: ClassVar = "a, b or tie"
    EXAMPLES: ClassVar = (
        (
            {"Question": "What do bees make?", "Gold answer": "honey", "A": "Silk", "B": "Honey"},
            "b",
        ),
        (
            {
                "Question": "What is a foal?",
                "Gold answer": "a young horse",
                "A": "A horse",
                "B": "No idea.",
            },
            "a",
        ),
        ({"Question": "What is 2 + 2?", "Gold answer": "4", "A": "Four", "B": "4"}, "tie"),
    )

    cit: Response
    rival: Response

    @property
    def key(self) -> str:
        """Of what is shown, so that a rating never passes to another response."""
        cit, rival = self.cit, self.rival
        return _digest(cit.model, cit.test, rival.method, cit.question, cit.shown, rival.shown)

    def parts(self, rater: str) -> dict[str, str]:
        a, b = (self.cit, self.rival) if self._is_cit_first(rater) else (self.rival, self.cit)
        return {"Question": a.question, "Gold answer": a.gold, "A": a.shown, "B": b.shown}

    def read(self, said: str, rater: str) -> float | None:
        first, second = (WIN, LOSS) if self._is_cit_first(rater) else (LOSS, WIN)
        return {"a": first, "b": second, "t": TIE, "tie": TIE}.get(said.lower().strip(" .()"))

    def _is_cit_first(self, rater: str) -> bool:
        return int(_digest("side", rater, self.key), 16) % 2 == 0


@dataclass(frozen=True)
class Solution:
    """Rated by the share of its steps that are right. Its stated confidence is hidden."""

    ASKS: ClassVar = (
        "How many of the solution's steps are right? A step is one calculation. A step that "
        "builds on a wrong one is wrong too. A bare answer is one step."
    )
    CHOICES: ClassVar = "right/all, as in 2/3"
    EXAMPLES: ClassVar = (
        (
            {
                "Question": "What is twice 3 + 4?",
                "Gold answer": "14",
                "Solution": "3 + 4 = 7. 7 * 2 = 15.",
            },
            "1/2",
        ),
        ({"Question": "What is half of 8?", "Gold answer": "4", "Solution": "8 / 2 = 4"}, "1/1"),
    )

    cit: Response

    @property
    def key(self) -> str:
        return _digest(self.cit.model, self.cit.question, self.cit.response)

    def parts(self, rater: str) -> dict[str, str]:
        cit = self.cit
        return {"Question": cit.question, "Gold answer": cit.gold, "Solution": cit.response}

    def read(self, said: str, rater: str) -> float | None:
        right, steps = (
            map(int, found.groups()) if (found := _STEPS.fullmatch(said.strip(" ."))) else (0, 0)
        )
        return right / steps if steps >= max(right, 1) else None


Item = Pair | Solution


def items_in(responses: Sequence[Response]) -> list[Item]:
    """The tests are in a random order, so their first questions are a random sample."""
    said: dict[tuple[str, str, str], list[Response]] = defaultdict(list)
    for each in responses:
        said[each.model, each.test, each.method].append(each)
    items: list[Item] = []
    for (model, test, method), ours in said.items():
        if method == "cit" and test == paper.GSM8K:
            items += _solutions(ours)
        elif method == "cit":
            for rival in RIVALS:
                items += map(Pair, ours[:PAIRS], said.get((model, test, rival), ()))
    return list({item.key: item for item in items}.values())


def in_order_for(rater: str, items: Sequence[Item]) -> list[Item]:
    return sorted(items, key=lambda item: (isinstance(item, Solution), _digest(rater, item.key)))


def _solutions(responses: Sequence[Response]) -> Iterator[Solution]:
    for level in paper.TABLE_6:
        classified = [each for each in responses if each.true_class == each.said_class == level]
        yield from map(Solution, classified[:SOLUTIONS])
