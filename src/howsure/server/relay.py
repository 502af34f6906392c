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
from howsure.server.replies import DONE, Completion, Rating, Refusal, as_json, event


async def relayed(upstream: HttpModel, body: dict[str, Any], rating: Rating) -> Response:
    try:
        response = await upstream.relay(body)
    except Refused as refused:
        raise Refusal(refused.status, str(refused)) from None
    except (CallFailed, HowsureError) as failure:
        raise Refusal(502, f"The model gave no reply: {str(failure).rstrip('.')}.") from None
    rated = {"howsure": rating.fields}
    if body.get("stream") and "event-stream" in response.headers.get("content-type", ""):
        events = _events(upstream, response, body["model"], rated)
        return StreamingResponse(events, media_type="text/event-stream")
    await response.aclose()
    completion = None if body.get("stream") else _object(upstream.without_key(response.text))
    if not (completion and isinstance(completion.get("choices"), list)):
        raise Refusal(
            502, "The model's reply is not the kind of chat completion that was asked for."
        )
    return as_json(completion | rated, headers=rating.headers)


async def _events(
    upstream: HttpModel, response: httpx2.Response, model: str, rated: dict[str, Any]
) -> AsyncIterator[bytes]:
    """Only a chunk that may be the last is held back, for the rating to go into."""
    held, has_ended = None, False
    try:
        async for data in _data(response, upstream.timeout):
            if data == "[DONE]":
                held = held or Completion(model).chunk({}, "stop")
            elif chunk := _object(upstream.without_key(data)):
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


async def _data(response: httpx2.Response, timeout: float) -> AsyncIterator[str]:
    """Lines are split as bytes, since text also splits at characters that JSON may hold."""
    pieces, unfinished = response.aiter_bytes(), b""
    while (piece := await asyncio.wait_for(anext(pieces, None), timeout)) is not None:
        *lines, unfinished = (unfinished + piece).split(b"\n")
        for line in lines:
            yield line.removeprefix(b"data:").strip().decode(errors="replace")


def _object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
