"""What the proxy sends, in OpenAI's shapes."""

import json
import time
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fastapi import Response
from pydantic import BaseModel

from howsure.models.protocol import Usage

DONE = b"data: [DONE]\n\n"
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


class Rating(BaseModel):
    """`probability` is null where none was calibrated, and `warnings` then says why.

    `audit` is there only with --audit-rate, and says whether the answer was drawn for review.
    """

    probability: float | None
    abstain: bool
    warnings: list[str]
    audit: bool | None = None

    @property
    def fields(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def headers(self) -> dict[str, str]:
        """For clients that drop the fields that they don't know."""
        fields = self.model_dump(exclude={"warnings"}, exclude_defaults=True).items()
        return {f"X-Howsure-{name.capitalize()}": json.dumps(value) for name, value in fields}


class IdentifiedRating(Rating):
    """`id` is for feedback."""

    id: str


class ErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None = None
    code: str | None = None


class ErrorBody(BaseModel):
    error: ErrorDetail


class Refusal(Exception):
    def __init__(self, status: int, message: str, param: str | None = None) -> None:
        super().__init__(message)
        usual = "server_error" if status >= 500 else "invalid_request_error"
        self.status = status
        self.body = ErrorBody(
            error=ErrorDetail(message=message, type=_ERROR_TYPES.get(status, usual), param=param)
        ).model_dump()

    def response(self, headers: Mapping[str, str] | None = None) -> Response:
        return as_json(self.body, self.status, headers)


@dataclass(frozen=True)
class Completion:
    """One reply that howsure wrote itself, whole or in chunks."""

    model: str
    id: str = field(default_factory=lambda: f"chatcmpl-{uuid.uuid4().hex}")
    created: int = field(default_factory=lambda: int(time.time()))

    def whole(self, content: str, finish_reason: str, usage: Usage) -> dict[str, Any]:
        message = {"role": "assistant", "content": content}
        choice = {"index": 0, "message": message, "finish_reason": finish_reason}
        return self._with("chat.completion", [choice]) | _counted(usage)

    def chunk(self, delta: dict[str, str], finish_reason: str | None = None) -> dict[str, Any]:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return self._with("chat.completion.chunk", [choice])

    def usage_chunk(self, usage: Usage) -> dict[str, Any]:
        return self._with("chat.completion.chunk", []) | _counted(usage)

    def _with(self, kind: str, choices: list[dict[str, Any]]) -> dict[str, Any]:
        return {**vars(self), "object": kind, "choices": choices}


def as_json(content: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(json.dumps(content), status, headers, media_type="application/json")


def event(content: Any) -> bytes:
    return f"data: {json.dumps(content)}\n\n".encode()


def _counted(usage: Usage) -> dict[str, Any]:
    counts = {"prompt_tokens": usage.prompt_tokens, "completion_tokens": usage.completion_tokens}
    return {"usage": counts | {"total_tokens": usage.tokens}}
