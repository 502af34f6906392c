"""Answering one request: with its probability if that was calibrated, else faithfully without."""

import asyncio
import random
import uuid
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.http.model import Exhausted, HttpModel, Unreachable
from howsure.models.protocol import CallFailed, Message, Reply, Request, Usage
from howsure.parsing import parse_reply, without_tags
from howsure.runs.answering import CalibratedModel
from howsure.server.rater import Rated, Rater
from howsure.server.recorder import Recorder
from howsure.server.relay import relayed
from howsure.server.replies import (
    DONE,
    Completion,
    IdentifiedRating,
    Rating,
    Refusal,
    as_json,
    event,
)
from howsure.server.requests import SYSTEM_ROLES, ChatRequest

UNCAPPED_TOKENS = 1_024


@dataclass(frozen=True)
class _Draft:
    """An answer that can be sent while its rating is still being worked out."""

    content: str
    is_cut_short: bool
    usage: Usage
    """Grows until the rating is done."""
    rating: "asyncio.Future[Rated] | Rating"


class Proxy:
    def __init__(
        self, model: CalibratedModel, recorder: Recorder | None, observe: Callable[[Rating], None]
    ) -> None:
        self.rater, self._recorder, self._observe = Rater(model), recorder, observe
        self.name = model.setup.model.address.name

    @property
    def model(self) -> CalibratedModel:
        return self.rater.model

    async def chat(self, request: ChatRequest) -> Response:
        question = request.question(self.model.setup)
        reason = next(request.departures(question, self.model.setup), None)
        if reason is None:
            draft = await self._calibrated(question, request)
            if isinstance(draft, _Draft):
                return await self._sent(draft, request)
            reason = draft
        rating = _unrated(reason)
        upstream = (await self.model.connected()).first
        if isinstance(upstream, HttpModel):
            return await relayed(
                upstream, self._upstream_body(request), self._noted(rating, request)
            )
        return await self._sent(await self._local(request, rating), request)

    async def rate(self, question: Question) -> IdentifiedRating:
        if not self.model.setup.supplied:
            raise Refusal(
                400,
                "This calibrator was fitted on the model's own answers, so it can't rate a "
                "supplied response. Serve a run on questions with a response column.",
            )
        id = f"rating-{uuid.uuid4().hex}"
        rating = await self._kept(id, await self.rater.rate(question, self._complete))
        self._observe(rating)
        return IdentifiedRating(id=id, **rating.fields)

    async def _calibrated(self, question: Question, request: ChatRequest) -> _Draft | str:
        """Or else the reason why the request should be made again, as it was sent."""
        usage = Usage()
        first: asyncio.Future[Reply | CallFailed] = asyncio.get_running_loop().create_future()

        async def call(wanted: Request) -> Reply:
            try:
                reply = await self._complete(wanted)
            except CallFailed as failure:
                if not first.done():
                    first.set_result(failure)
                raise
            usage.add(reply.usage)
            if not first.done():
                first.set_result(reply)
            return reply

        rating = _alongside(self.rater.rate(question, call))
        either: list[asyncio.Future[Any]] = [first, rating]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not first.done():
            await rating
        reply = first.result()
        if isinstance(reply, CallFailed):
            reason = f"the calibrated call failed: {reply}"
        elif request.cap and reply.usage.completion_tokens > request.cap:
            reason = "the calibrated reply was longer than max_tokens"
        elif reply.cut_short and parse_reply(reply.text, cut_short=True).answer is None:
            reason = "the reply was longer than the run's style allows"
        else:
            return _Draft(without_tags(reply.text), reply.cut_short, usage, rating)
        rating.cancel()
        if isinstance(reply, Exhausted):
            raise Refusal(502, f"The model gave no reply: {reply}.")
        return reason

    async def _local(self, request: ChatRequest, rating: Rating) -> _Draft:
        if request.settings_in_force:
            name = request.settings_in_force[0]
            raise Refusal(400, f"A local model can't follow {name}. Leave it out.", name)
        if any(turn.text is None for turn in request.messages):
            raise Refusal(
                400, "A local model reads only text, with no images or tools.", "messages"
            )
        body = self._upstream_body(request)
        wanted = Request(
            tuple(
                Message("system" if turn.role in SYSTEM_ROLES else turn.role, turn.text or "")
                for turn in request.messages
            ),
            reasoning_tokens=request.cap or UNCAPPED_TOKENS,
            temperature=body["temperature"],
            top_p=body.get("top_p", 1.0),
            seed=random.getrandbits(31) if request.seed is None else request.seed,
        )
        try:
            reply = await self._complete(wanted)
        except CallFailed as failure:
            raise Refusal(400, f"The model can't answer this: {failure}.") from None
        is_cut_short = reply.usage.completion_tokens > wanted.reasoning_tokens
        reply.usage.completion_tokens -= is_cut_short
        return _Draft(reply.text, is_cut_short, reply.usage, rating)

    async def _sent(self, draft: _Draft, request: ChatRequest) -> Response:
        completion, ending = Completion(self.name), "length" if draft.is_cut_short else "stop"

        async def finished() -> Rating:
            if isinstance(draft.rating, Rating):
                return self._noted(draft.rating, request)
            return self._noted(await self._kept(completion.id, await draft.rating), request)

        if not request.stream:
            rating = await finished()
            whole = completion.whole(draft.content, ending, draft.usage)
            return as_json(whole | {"howsure": rating.fields}, headers=rating.headers)

        async def events() -> AsyncIterator[bytes]:
            yield event(completion.chunk({"role": "assistant", "content": draft.content}))
            rating, last = await finished(), completion.chunk({}, ending)
            if request.stream_options and request.stream_options.include_usage:
                yield event(last)
                last = completion.usage_chunk(draft.usage)
            yield event(last | {"howsure": rating.fields}) + DONE

        return StreamingResponse(events(), media_type="text/event-stream")

    def _upstream_body(self, request: ChatRequest) -> dict[str, Any]:
        """As the client sent it, but for the model. Sampling that it omits is the run's."""
        setup, given = (
            self.model.setup,
            request.model_dump(exclude_unset=True, exclude={"category"}),
        )
        usual = {"temperature": setup.prompting.temperature}
        if "temperature" in setup.model.learned.get("refused", ()):
            usual = {}
        if setup.prompting.top_p < 1:
            usual["top_p"] = setup.prompting.top_p
        return usual | {k: v for k, v in given.items() if v is not None} | {"model": self.name}

    async def _complete(self, request: Request) -> Reply:
        """What would stop a run only fails one call here, as the server may recover."""
        try:
            return await self.model.complete(request)
        except HowsureError as error:
            failure = Exhausted if isinstance(error, Unreachable) else CallFailed
            raise failure(str(error).rstrip(".")) from None

    async def _kept(self, id: str, rated: Rated) -> Rating:
        if self._recorder:
            await self._recorder.add(id, rated)
        return rated.rating

    def _noted(self, rating: Rating, request: ChatRequest) -> Rating:
        self._observe(rating)
        if request.model not in (None, self.name):
            rating.warnings.append(f"Another model was asked for, but {self.name} answered.")
        return rating


def _alongside(work: Coroutine[Any, Any, Rated]) -> "asyncio.Task[Rated]":
    """A task that ends with the request's own, as when the client leaves."""
    task = asyncio.create_task(work)
    if parent := asyncio.current_task():
        parent.add_done_callback(lambda _: task.cancel())
    return task


def _unrated(reason: str) -> Rating:
    return Rating(probability=None, abstain=True, warnings=[f"No probability, as {reason}."])
