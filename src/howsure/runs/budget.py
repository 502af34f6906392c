"""What calls will cost, and a ceiling on what a run may spend."""

import asyncio
import math
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from dataclasses import astuple, dataclass
from functools import partial
from typing import Self, TypeVar

from howsure.models.protocol import Request, Usage, estimate_prompt_tokens

T = TypeVar("T")

# Our prompts ask for about a third of the room that a reply is given.
USUAL_SHARE_OF_ROOM = 1 / 3


@dataclass(frozen=True)
class Plan:
    """The calls still to be made. Tokens are estimated without the model's tokenizer."""

    questions: int
    calls: int
    prompt_tokens: int
    completion_tokens: int
    max_completion_tokens: int

    @classmethod
    def of(cls, requests: Iterable[Request], questions: int = 1) -> Self:
        sizes = {
            (request.purpose, request.key): (estimate_prompt_tokens(request), request.max_tokens)
            for request in requests
        }
        prompts = sum(prompt for prompt, _ in sizes.values())
        room = sum(room for _, room in sizes.values())
        return cls(questions, len(sizes), prompts, round(room * USUAL_SHARE_OF_ROOM), room)

    @classmethod
    def total(cls, plans: Iterable[Self], times: int = 1) -> Self:
        return cls(*(times * sum(column) for column in zip(*map(astuple, plans), strict=True)))


class OverBudget(Exception):
    pass


class Budget:
    """A question starts only if all of its calls fit, so that none is left half done."""

    def __init__(self, calls: int | None, tokens: int | None, spent: Usage) -> None:
        """`spent` is a running total that others add to."""
        self._calls, self._tokens = calls or math.inf, tokens or math.inf
        self._spent = spent
        self._held_calls = self._held_tokens = 0
        self._released = asyncio.Event()

    @asynccontextmanager
    async def holding(self, requests: Callable[[], Iterable[Request]]) -> AsyncIterator[None]:
        calls, tokens = self._most(requests)
        while calls and not self._fits(self._held_calls + calls, self._held_tokens + tokens):
            # Questions under way usually spend less than they hold.
            if not self._held_calls:
                raise OverBudget("the budget is spent")
            self._released.clear()
            await self._released.wait()
        self._held_calls += calls
        self._held_tokens += tokens
        try:
            yield
        finally:
            self._held_calls -= calls
            self._held_tokens -= tokens
            self._released.set()

    def affordable(self, items: Iterable[T], requests: Callable[[T], Iterable[Request]]) -> list[T]:
        """The first items, as far as all their calls fit together."""
        chosen = []
        all_calls = all_tokens = 0
        for item in items:
            calls, tokens = self._most(partial(requests, item))
            all_calls, all_tokens = all_calls + calls, all_tokens + tokens
            if calls and not self._fits(all_calls, all_tokens):
                break
            chosen.append(item)
        return chosen

    def _most(self, requests: Callable[[], Iterable[Request]]) -> tuple[int, int]:
        """Calls and tokens. With no ceiling they aren't worth working out."""
        if self._calls == self._tokens == math.inf:
            return 0, 0
        plan = Plan.of(requests())
        return plan.calls, plan.prompt_tokens + plan.max_completion_tokens

    def _fits(self, calls: int, tokens: int) -> bool:
        spent = self._spent
        return spent.calls + calls <= self._calls and spent.tokens + tokens <= self._tokens
