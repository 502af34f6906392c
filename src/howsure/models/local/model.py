"""A model that runs in this process. Concurrent requests share its forward passes."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from howsure.models.adapter import Adapter
from howsure.models.local import weights
from howsure.models.local.adapted import Rater, with_adapter
from howsure.models.local.batches import can_pack
from howsure.models.local.engine import Engine, Job, Limits
from howsure.models.local.rater import Reading
from howsure.models.local.vocabulary import Vocabulary
from howsure.models.local.writer import Writer
from howsure.models.protocol import CallFailed, Reply, Request


class LocalModel:
    def __init__(
        self,
        name: str,
        precision: str,
        adapter: Adapter | None = None,
        *,
        device: str | None = None,
        concurrency: int | None = None,
    ) -> None:
        network, tokenizer = weights.load(name, weights.choose_device(device), precision)
        self.fingerprint: str | None = weights.fingerprint(network, tokenizer)
        self._rater = None
        if adapter:
            folder = adapter.weights_for(name, self.fingerprint)
            network, self._rater = with_adapter(network, folder, precision)
        self.concurrency = concurrency or (512 if network.device.type == "cuda" else 64)
        # Other architectures tend to read their layers' weights directly.
        if can_pack(network):
            weights.speed_up(network)
        config = network.config.get_text_config(decoder=True)
        self._context: int | None = getattr(config, "max_position_embeddings", None)
        self._vocabulary = Vocabulary(tokenizer, network.generation_config.eos_token_id)
        self._engine = Engine(network, self._vocabulary.watched, Limits.for_network(network))
        self._thread = ThreadPoolExecutor(1, "howsure-model")
        self._promises: dict[Job, asyncio.Future[Reply]] = {}
        self._unrated: dict[asyncio.Future[Reply], Reading] = {}
        self._driver: asyncio.Task[None] | None = None

    async def complete(self, request: Request) -> Reply:
        prompt, opening, given = self._encode(request)
        if request.for_adapter and self._rater:
            rating: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
            self._unrated[rating] = Reading.of(request, self._vocabulary)
            self._wake()
            return await rating
        prefixes = [opening]
        if request.revisited and not given:
            # All that is read before the first choice, which the samples then make apart.
            first = next(Writer(request, prompt, given, self._vocabulary).script())
            prefixes.append(tuple(prompt if request.opening else first.tokens[:-1]))
        job = Job(
            start=lambda: Writer(request, prompt, given, self._vocabulary).script(),
            prefixes=tuple(dict.fromkeys(filter(None, prefixes))),
            # Replies seldom use half of the room that they are given.
            size=len(prompt) - len(opening) + len(given) + request.max_tokens // 2,
            wants_states=request.states,
        )
        self._promises[job] = asyncio.get_running_loop().create_future()
        self._engine.submit(job)
        self._wake()
        try:
            return await self._promises[job]
        finally:
            job.cancelled = True
            del self._promises[job]

    def check(self, request: Request) -> None:
        self._encode(request)

    def learned(self) -> dict[str, Any]:
        return {}

    async def close(self) -> None:
        if self._driver is not None:
            await self._driver
        self._thread.shutdown()

    def _encode(self, request: Request) -> tuple[list[int], tuple[int, ...], list[int]]:
        """The prompt, its opening that other questions share, and any given answer."""
        prompt, opening = self._vocabulary.prompt(request.messages)
        given = self._vocabulary.spell(request.given_answer, "\n") if request.given_answer else []
        length = len(prompt) + len(given)
        if self._context and length + request.max_tokens > self._context:
            raise CallFailed(
                f"the prompt is longer than the model's context ({length:,} tokens and "
                f"{request.max_tokens} for the reply, where {self._context:,} fit)"
            )
        return prompt, opening, given

    def _wake(self) -> None:
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())

    async def _drive(self) -> None:
        """Run passes on the model's thread, so that the event loop stays free."""
        while self._engine.busy or self._unrated:
            if self._rater and self._unrated:
                await self._rate(self._rater)
            else:
                await self._advance()

    async def _advance(self) -> None:
        outcomes: list[tuple[Job, Any]]
        try:
            outcomes = await asyncio.wrap_future(self._thread.submit(self._engine.advance))
        except Exception as error:
            self._engine.reset()
            self._engine.waiting.clear()
            outcomes = [(job, error) for job in self._promises]
        for job, outcome in outcomes:
            _settle(self._promises.get(job), outcome)

    async def _rate(self, rater: Rater) -> None:
        waiting, self._unrated = self._unrated, {}
        outcomes: list[Any]
        try:
            outcomes = await asyncio.wrap_future(
                self._thread.submit(rater.rate, [*waiting.values()])
            )
        except Exception as error:
            outcomes = [error] * len(waiting)
        for promise, outcome in zip(waiting, outcomes, strict=True):
            _settle(promise, outcome)


def _settle(promise: asyncio.Future[Reply] | None, outcome: Reply | Exception) -> None:
    if promise is None or promise.done():
        return
    if isinstance(outcome, Exception):
        promise.set_exception(outcome)
    else:
        promise.set_result(outcome)
