"""Reading a chat completion, in the shapes that servers send."""

import json
import math
from typing import Any, NamedTuple

from howsure.models.http.expectation import Entry, expected_confidence
from howsure.models.protocol import Reply, Request, Token, Usage, estimate_prompt_tokens
from howsure.parsing import without_thinking

# OpenAI writes -9999 for "very unlikely", which would swamp every sum and mean.
LOWEST_LOGPROB = -30.0


class Completion(NamedTuple):
    reply: Reply
    ran_out_thinking: bool
    declined: bool  # by the model, or by a content filter


def read_completion(content: bytes, request: Request) -> Completion | None:
    """None if the body is not a chat completion."""
    try:
        return _read(json.loads(content), request)
    except (ArithmeticError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _read(body: dict[str, Any], request: Request) -> Completion:
    choice = body["choices"][0]
    message = choice["message"]
    text = message.get("content") or ""
    if isinstance(text, list):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    text = _encodable(text)

    counts = body.get("usage") or {}
    usage = Usage(
        calls=1,
        prompt_tokens=_count(counts.get("prompt_tokens")) or estimate_prompt_tokens(request),
        completion_tokens=_count(counts.get("completion_tokens")) or math.ceil(len(text) / 4),
    )
    cut_short = choice.get("finish_reason") == "length"
    thought = bool(
        message.get("reasoning")
        or message.get("reasoning_content")
        or (counts.get("completion_tokens_details") or {}).get("reasoning_tokens")
        or not text.strip()
        or without_thinking(text).strip() != text.strip()
    )
    entries = _entries(choice.get("logprobs") or {})
    reply = Reply(
        text=text,
        tokens=tuple(map(_token, entries)),
        confidence=expected_confidence(entries, request, cut_short),
        cut_short=cut_short,
        served_by=_encodable(body["model"]) if body.get("model") else None,
        usage=usage,
    )
    declined = bool(message.get("refusal")) or choice.get("finish_reason") == "content_filter"
    return Completion(reply, cut_short and thought, declined)


def _count(tokens: Any) -> int:
    """0 for what can't be a count, such as the -1 of a server that didn't count."""
    return int(tokens) if tokens and 0 < float(tokens) < 2**31 else 0


def _entries(logprobs: dict[str, Any]) -> list[Entry]:
    if logprobs.get("content"):
        return [
            _entry(
                entry["token"],
                entry["logprob"],
                [(rival["token"], rival["logprob"]) for rival in entry.get("top_logprobs") or ()],
            )
            for entry in logprobs["content"]
        ]
    # The parallel lists of the older completions API, which Together also uses for chat.
    texts = logprobs.get("tokens") or []
    rivals = logprobs.get("top_logprobs")
    if not (rivals and isinstance(rivals, list)):
        rivals = [None] * len(texts)
    return [
        _entry(text, logprob, list((top or {}).items()))
        for text, logprob, top in zip(
            texts, logprobs.get("token_logprobs") or [], rivals, strict=False
        )
    ]


def _entry(text: str | None, logprob: float | None, top: list[tuple[str, float | None]]) -> Entry:
    chances = [(rival or "", math.exp(_bounded(value))) for rival, value in top]
    return Entry(_encodable(text or ""), _bounded(logprob), chances)


def _token(entry: Entry) -> Token:
    text, logprob, rivals = entry
    if len(rivals) < 2:
        return Token(text, logprob)
    top = sorted((chance for _, chance in rivals), reverse=True)
    # The tokens that the server left out count as one more outcome.
    entropy = -sum(p * math.log(p) for p in (*top, 1 - sum(top)) if p > 0)
    return Token(text, logprob, round(entropy, 6), round(top[0] - top[1], 6))


def _bounded(logprob: float | None) -> float:
    """JSON has no minus infinity, so llama.cpp writes null for it."""
    return LOWEST_LOGPROB if logprob is None else round(min(0.0, max(LOWEST_LOGPROB, logprob)), 6)


def _encodable(text: str) -> str:
    """JSON can carry half of a surrogate pair, which no file or later request could hold."""
    return text.encode(errors="replace").decode()
