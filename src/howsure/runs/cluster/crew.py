"""A job's workers, as the driver sees them."""

import asyncio
import logging
import threading
import uuid
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, Self, TypeVar

import ray
from ray.data.exceptions import ExecutionTimeoutError
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.protocol import CallFailed, Request
from howsure.report.formats import count
from howsure.runs.cluster.joining import joined
from howsure.runs.cluster.keys import keeper_of, keys_for
from howsure.runs.cluster.sizing import Size
from howsure.runs.cluster.worker import Batch, Orders, Report, Share, Worker, packed, unpacked
from howsure.runs.options import AskingOptions
from howsure.runs.station import Completed, Interviewer, Loaded

logger = logging.getLogger(__name__)
T = TypeVar("T")

BATCHES_AT_ONCE = 4
SECONDS_OF_PATIENCE = 60
QUESTIONS_TO_CHECK_AT_ONCE = 10_000

# A process has one connection to Ray, so its jobs take turns.
_turn = asyncio.Lock()


class Crew:
    """A station too: one worker goes ahead of the rest, so that the driver needs no model."""

    size: Size

    def __init__(self, thread: ThreadPoolExecutor) -> None:
        self._thread = thread
        self._scout: Any = None

    @classmethod
    @asynccontextmanager
    async def hired(cls, asker: Interviewer[Any], options: AskingOptions) -> AsyncIterator[Self]:
        async with _turn:
            # Ray's calls block, and a Ray that is started here ends with the thread that did it.
            crew, stack = cls(ThreadPoolExecutor(1, "howsure-ray")), ExitStack()
            try:
                await crew._in_thread(partial(crew._prepare, stack, asker, options))
                yield crew
            except RayTaskError:
                raise
            except (RayError, ExecutionTimeoutError) as error:
                lines = str(error).strip().splitlines()
                # A failed constructor's traceback ends in its cause.
                cause = lines[-1 if getattr(error, "actor_init_failed", False) else 0].rstrip(".")
                raise HowsureError(
                    f"Ray gave up on a worker ({cause}). Check that its node has the memory, and "
                    "see Ray's logs. The same command then resumes."
                ) from error
            finally:
                await crew._in_thread(stack.close)
                crew._thread.shutdown()

    async def loaded(self) -> Loaded:
        message = "No Ray worker is ready yet. It may be loading the model, or waiting for %s."
        loop = asyncio.get_running_loop()
        hint = loop.call_later(SECONDS_OF_PATIENCE, logger.warning, message, self.size.each)
        try:
            return await self._by_scout("loaded")
        finally:
            hint.cancel()

    async def check_lengths(self, questions: Sequence[Question]) -> None:
        for start in range(0, len(questions), QUESTIONS_TO_CHECK_AT_ONCE):
            some = questions[start : start + QUESTIONS_TO_CHECK_AT_ONCE]
            await self._by_scout("check_lengths", some)

    async def complete(self, request: Request) -> Completed:
        return await self._by_scout("complete", request)

    async def ask(self, batches: Sequence[Batch]) -> AsyncGenerator[Report]:
        """In the order in which they are finished. Ray repeats those of a worker that dies."""
        self._dismiss_scout()
        name = f"howsure-{uuid.uuid4().hex[:8]}"
        reports = self._reports(batches, name)
        try:
            while report := await self._in_thread(lambda: next(reports, None)):
                yield report
        finally:
            closed = self._thread.submit(reports.close)
            while not closed.done():
                await asyncio.to_thread(_interrupt, name)
                await asyncio.sleep(0.1)

    def _prepare(self, stack: ExitStack, asker: Interviewer[Any], options: AskingOptions) -> None:
        address = options.ray if isinstance(options.ray, str) else None
        is_ours = stack.enter_context(joined(address))
        nodes = [node for node in ray.nodes() if node["Alive"]]
        self.size = size = Size.of(asker.setup, options, [node["Resources"] for node in nodes])
        nodes = [node for node in nodes if size.room_on(node["Resources"])]
        if is_ours and not nodes:
            raise HowsureError(f"This machine doesn't have {size.each}. Ask for less for a worker.")
        _check_versions(nodes)
        if options.progress:
            where = "this machine" if is_ours else count(len(nodes), "node")
            logger.warning(
                "Ray: %s with %s, on %s.", count(size.workers, "worker"), size.each, where
            )

        keeper = keeper_of(keys_for(asker.setup))
        stack.callback(ray.kill, keeper)
        # Ray doesn't hide a node's GPUs from a worker that reserves none.
        device = options.device or (None if size.gpus else "cpu")
        share = Share.checked(**options.connection | {"device": device}, workers=size.workers)
        self._orders = Orders(asker, share, keeper)
        stack.callback(self._dismiss_scout)

    def _dismiss_scout(self) -> None:
        if self._scout is not None:
            ray.kill(self._scout)
            self._scout = None

    def _reports(self, batches: Sequence[Batch], name: str) -> Generator[Report, None, None]:
        dataset = ray.data.from_blocks([packed(batch) for batch in batches])
        dataset.context.enable_progress_bars = False
        dataset = dataset.map_batches(
            Worker,
            fn_constructor_args=[self._orders],
            batch_size=1,
            batch_format="pyarrow",
            num_cpus=self.size.cpus,
            num_gpus=self.size.gpus,
            compute=ray.data.ActorPoolStrategy(
                size=min(self.size.workers, len(batches)),
                max_concurrent_calls_per_actor=BATCHES_AT_ONCE,
                max_tasks_in_flight_per_actor=BATCHES_AT_ONCE,
                enable_true_multi_threading=True,
            ),
        )
        dataset.set_name(name)
        for bundle in dataset.iter_internal_ref_bundles():
            yield from map(unpacked, ray.get(bundle.block_refs))

    async def _by_scout(self, method: str, *arguments: Any) -> Any:
        if self._scout is None:
            scout = ray.remote(Worker).options(num_cpus=self.size.cpus, num_gpus=self.size.gpus)
            self._scout = scout.remote(self._orders)
        try:
            return await self._scout.at_station.remote(method, *arguments)
        except RayTaskError as error:
            if isinstance(error.cause, HowsureError | CallFailed):
                raise error.cause from None
            raise

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))


def _interrupt(name: str) -> None:
    """Ray Data has no public way to stop a data set while someone waits for its next row."""
    for thread in threading.enumerate():
        if name in thread.name and hasattr(thread, "shutdown"):
            thread.shutdown(force=False)


def _check_versions(nodes: Sequence[dict[str, Any]]) -> None:
    # A nested function travels whole, and so runs where howsure is missing.
    @ray.remote(num_cpus=0)
    def installed() -> str:
        try:
            return f"howsure {version('howsure')}"
        except ImportError:
            return "no howsure"

    places = [NodeAffinitySchedulingStrategy(node["NodeID"], soft=True) for node in nodes]
    found = ray.get([installed.options(scheduling_strategy=place).remote() for place in places])
    ours = f"howsure {version('howsure')}"
    for node, theirs in zip(nodes, found, strict=True):
        if theirs != ours:
            raise HowsureError(
                f"The Ray node {node['NodeManagerAddress']} has {theirs}, and this is {ours}. "
                "Install the same on every node, in the Python that runs Ray there."
            )
