"""The routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from howsure.runs.answering import CalibratedModel
from howsure.server.guard import Guard
from howsure.server.meters import Metered, Meters
from howsure.server.proxy import Proxy
from howsure.server.replies import ErrorBody, Rating, Refusal
from howsure.server.requests import ChatRequest, RateRequest


def build_app(model: CalibratedModel, *, key: str, max_queue: int, max_body: int) -> FastAPI:
    meters = Meters()
    proxy = Proxy(model, meters.observe)
    card = {"id": proxy.name, "object": "model", "created": 0, "owned_by": "howsure"}

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await model.connected()
        yield
        await model.disconnect()

    errors: dict[int | str, Any] = {kind: {"model": ErrorBody} for kind in ("4XX", "5XX")}
    # FastAPI's own pages would load scripts from other hosts.
    app = FastAPI(
        title="howsure",
        version=version("howsure"),
        lifespan=lifespan,
        responses=errors,
        docs_url=None,
        redoc_url=None,
    )
    app.state.proxy = proxy
    app.add_middleware(Guard, key=key, max_queue=max_queue, max_body=max_body)
    app.add_middleware(Metered, meters=meters)
    for kind in (Refusal, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _as_openai_error)

    @app.post("/v1/chat/completions", responses={200: {"content": {"text/event-stream": {}}}})
    async def chat(request: ChatRequest) -> Response:
        """OpenAI's reply, with a rating under `howsure`. In a stream, the last chunk has it."""
        return await proxy.chat(request)

    @app.post("/v1/rate")
    async def rate(request: RateRequest) -> Rating:
        """Rate a response that already exists."""
        return await proxy.rate(request.as_question())

    @app.get("/v1/models")
    async def models() -> dict[str, Any]:
        return {"object": "list", "data": [card]}

    @app.get("/v1/models/{name:path}")
    async def one_model(name: str) -> dict[str, Any]:
        if name != proxy.name:
            raise Refusal(404, f"This server has only the model {proxy.name}.", "model")
        return card

    @app.get("/health")
    async def health() -> dict[str, str]:
        """It needs no key, and calls no model."""
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
    async def metrics() -> Response:
        return Response(generate_latest(meters.registry), media_type=CONTENT_TYPE_LATEST)

    return app


async def _as_openai_error(_: object, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error.response()
    if isinstance(error, HTTPException):
        return Refusal(error.status_code, f"{error.detail}.").response(error.headers)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"][1:])) if fault["type"] != "json_invalid" else ""
        place = ascii(place[:100])[1:-1]
        cause = fault["msg"].removeprefix("Value error, ")
        return Refusal(400, f"Check {place or 'the request'}: {cause}.", place or None).response()
    return Refusal(500, "howsure failed. The server's log says how.").response()
