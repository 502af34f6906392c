"""Summaries of the token probabilities, over the answer and over the reasoning before it."""

from collections.abc import Sequence
from statistics import fmean

from howsure.models.protocol import Token
from howsure.parsing import parse_reply
from howsure.signals.protocol import Attempt, Call, Need, Signal, Values

_SUMMARIES = ("sum", "min", "mean", "entropy", "first_entropy", "margin", "length", "end")
_OF_REASONING = ("reasoning_mean", "reasoning_length", "thinking_mean", "thinking_length")


async def _gather(attempt: Attempt, _: Call) -> Values:
    tokens = attempt.reply.tokens
    # Tokens can cover thinking that the reply's text leaves out, so they are parsed themselves.
    text = "".join(token.text for token in tokens)
    parsed = attempt.parsed if text == attempt.reply.text else parse_reply(text)
    if parsed.answer_span is None:
        return {}
    start, end = parsed.answer_span
    thinking_end = text.rfind("</think>", 0, start)
    reasoning_start = 0 if thinking_end < 0 else thinking_end + len("</think>")

    summaries = _of_answer(_within(tokens, start, end))
    # How readily the model stopped tells a whole answer from one that it might have gone on with.
    summaries["end"] = next((token.logprob for token in _within(tokens, end, end + 1)), None)
    if thinking_end > 0 and (thinking := _logprobs(_within(tokens, 0, thinking_end))):
        summaries |= {"thinking_mean": fmean(thinking), "thinking_length": len(thinking)}
    if attempt.prompting.style.answer.reasoning_tokens and (
        reasoning := _logprobs(_within(tokens, reasoning_start, start))
    ):
        summaries |= {"reasoning_mean": fmean(reasoning), "reasoning_length": len(reasoning)}
    return {f"tokens_{name}": value for name, value in summaries.items()}


def _of_answer(tokens: list[Token]) -> dict[str, float | None]:
    logprobs = _logprobs(tokens)
    if not logprobs:
        return {}
    entropies = [token.entropy for token in tokens if token.entropy is not None]
    return {
        "sum": sum(logprobs),
        "min": min(logprobs),
        "mean": fmean(logprobs),
        "entropy": fmean(entropies) if entropies else None,
        "first_entropy": next(iter(entropies), None),
        "margin": min((token.margin for token in tokens if token.margin is not None), default=None),
        "length": len(logprobs),
    }


def _within(tokens: Sequence[Token], start: int, end: int) -> list[Token]:
    """The tokens that overlap these characters."""
    within, begins = [], 0
    for token in tokens:
        if begins >= end:
            break
        if begins + (len(token.text) or 1) > start:
            within.append(token)
        begins += len(token.text)
    return within


def _logprobs(tokens: list[Token]) -> list[float]:
    return [token.logprob for token in tokens if token.logprob is not None]


TOKENS = Signal(
    "tokens",
    tuple(f"tokens_{name}" for name in _SUMMARIES + _OF_REASONING),
    _gather,
    needs=Need.LOGPROBS,
)
