"""The routes."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException

from howsure.errors import HowsureError
from howsure.monitoring.log import Verdict
from howsure.runs.answering import CalibratedModel
from howsure.server.guard import Guard
from howsure.server.meters import Metered, Meters
from howsure.server.proxy import Proxy
from howsure.server.recorder import Recorder
from howsure.server.replies import ErrorBody, IdentifiedRating, Refusal
from howsure.server.requests import ChatRequest, Feedback, RateRequest
from howsure.server.upkeep import Upkeep

logger = logging.getLogger(__name__)


def build_app(
    directory: Path,
    model: CalibratedModel,
    recorder: Recorder | None,
    *,
    key: str,
    max_queue: int,
    max_body: int,
) -> FastAPI:
    meters = Meters()
    proxy = Proxy(model, recorder, meters.observe)
    card = {"id": proxy.name, "object": "model", "created": 0, "owned_by": "howsure"}

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await model.connected()
        upkeep = Upkeep(directory, proxy, meters)
        chores = [upkeep.follow_calibrator(), *([upkeep.watch_drift()] if recorder else [])]
        tasks = list(map(asyncio.create_task, chores))
        yield
        for task in tasks:
            task.cancel()
        if recorder:
            await recorder.close()
        await proxy.model.disconnect()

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

    @app.post("/v1/rate", response_model_exclude_defaults=True)
    async def rate(request: RateRequest) -> IdentifiedRating:
        """Rate a response that already exists."""
        return await proxy.rate(request.as_question())

    @app.post("/v1/feedback")
    async def feedback(given: Feedback) -> Feedback:
        """Record whether the reply with this id was right. A 200 means that it is on the disk."""
        if recorder is None:
            raise Refusal(404, "This server keeps no answers, so it takes no feedback.")
        try:
            kept = await recorder.judge(Verdict(given.id, given.correct, given.audit))
        except HowsureError as error:
            logger.warning(f"Feedback was refused: {error}")
            raise Refusal(503, "The feedback could not be stored. Send it again later.") from None
        if kept is None:
            raise Refusal(404, "No answer with a probability is kept under that id.", "id")
        return Feedback(**kept._asdict())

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
