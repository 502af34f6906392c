"""Passing a request that wasn't calibrated to the model's server, and its reply back."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from fastapi import Response
from fastapi.responses import StreamingResponse

from howsure.errors import HowsureError
from howsure.models.http.model import HttpModel, Refused
from howsure.models.protocol import CallFailed
from howsure.server.replies import DONE, Rating, Refusal, as_json, event


async def relayed(upstream: HttpModel, body: dict[str, Any], rating: Rating) -> Response:
    try:
        response = await upstream.relay(body)
    except Refused as refused:
        raise Refusal(refused.status, str(refused)) from None
    except (CallFailed, HowsureError) as failure:
        raise Refusal(502, f"The model gave no reply: {str(failure).rstrip('.')}.") from None
    rated = {"howsure": rating.model_dump()}
    if body.get("stream"):
        return StreamingResponse(_events(upstream, response, rated), media_type="text/event-stream")
    if (completion := _object(upstream.without_key(response.text))) is None:
        raise Refusal(502, "The model's reply is not a chat completion.")
    return as_json(completion | rated)


async def _events(
    upstream: HttpModel, response: httpx2.Response, rated: dict[str, Any]
) -> AsyncIterator[bytes]:
    """Only a chunk that may be the last is held back, for the rating to go into."""
    held, has_ended = None, False
    try:
        lines = response.aiter_lines()
        while (line := await asyncio.wait_for(anext(lines, None), upstream.timeout)) is not None:
            chunk = _object(upstream.without_key(line.removeprefix("data:")))
            if chunk is None:
                continue
            if held:
                yield event(held)
            choices = [each for each in chunk.get("choices") or () if isinstance(each, dict)]
            has_ended |= any(each.get("finish_reason") for each in choices)
            held = chunk if has_ended else None
            if not held:
                yield event(chunk)
    except (httpx2.HTTPError, TimeoutError):
        pass
    finally:
        await response.aclose()
    yield event(held | rated) + DONE if held else event(Refusal(502, "The reply broke off.").body)


def _object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
