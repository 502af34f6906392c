"""How many further samples agree with the answer. It stops early where the first few all do."""

import asyncio
from collections.abc import Awaitable, Iterable
from typing import TypeVar

from howsure.models.http.expectation import truth_of
from howsure.models.protocol import Request
from howsure.parsing import parse_reply, without_thinking
from howsure.signals.agreement import agree
from howsure.signals.protocol import Attempt, Call, Signal, Values

T = TypeVar("T")

FIRST_ROUND = 3
# From this length an answer is a sentence, which has too many wordings for rules.
SENTENCE_WORDS = 7


def _is_sentence(attempt: Attempt) -> bool:
    is_long = len(attempt.answer.split()) >= SENTENCE_WORDS
    return is_long and not attempt.question.options and attempt.prompting.samples > 1


def _requests(attempt: Attempt) -> list[Request]:
    """For a sentence, half of the calls are kept for the model to compare meanings."""
    samples = attempt.prompting.samples // (2 if _is_sentence(attempt) else 1)
    return [attempt.prompting.sample(attempt.question, n) for n in range(1, samples + 1)]


async def _gather(attempt: Attempt, call: Call) -> Values:
    requests = _requests(attempt)
    votes = await all_of(_vote(attempt, request, call) for request in requests[:FIRST_ROUND])
    if votes not in ([True] * FIRST_ROUND, [False] * FIRST_ROUND):
        votes += await all_of(_vote(attempt, request, call) for request in requests[FIRST_ROUND:])
    cast = [vote for vote in votes if vote is not None]
    return {"samples": sum(cast) / len(cast) if cast else None}


async def _vote(attempt: Attempt, request: Request, call: Call) -> bool | None:
    reply = await call(request)
    other = parse_reply(reply.text, cut_short=reply.cut_short).answer
    if other is None:
        return None
    if not _is_sentence(attempt) or other.casefold() == attempt.answer.casefold():
        return agree(attempt.question, attempt.answer, other)
    verdict = await call(attempt.prompting.comparison(attempt.question, attempt.answer, other))
    return truth_of("".join(without_thinking(verdict.text).split()[:1]))


async def all_of(work: Iterable[Awaitable[T]]) -> list[T]:
    """A failure waits for the other calls, which are paid for and should be stored."""
    results = []
    for outcome in await asyncio.gather(*work, return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        results.append(outcome)
    return results


SAMPLES = Signal("samples", ("samples",), _gather, _requests)
