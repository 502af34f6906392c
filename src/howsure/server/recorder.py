"""Keeping rated answers and their verdicts, on a thread, so that no reply waits for the disk."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.monitoring.log import LOTTERY, Served, ServedLog, Verdict
from howsure.prompts import pose
from howsure.runs.asking import Outcome
from howsure.server.rater import Rated

logger = logging.getLogger(__name__)

LONGEST_CATEGORY = 200
SECONDS_FOR_A_WRITE = 0.25


class Recorder:
    def __init__(
        self, log: ServedLog, *, keep: int, audit_rate: float, store_prompts: bool
    ) -> None:
        self._log, self._keep = log, keep
        self._audit_rate, self._store_prompts = audit_rate, store_prompts
        self._thread = ThreadPoolExecutor(1, "howsure-log")
        self._unwritten: SimpleQueue[Served] = SimpleQueue()
        self._is_failing = False

    async def add(self, id: str, rated: Rated) -> None:
        """Keep an answer, and mark its rating if it is drawn for an audit."""
        stored, question, outcome, rating = rated
        if rating.probability is None:
            return
        if self._audit_rate:
            rating.audit = LOTTERY.random() < self._audit_rate
        self._unwritten.put(
            Served(
                id=id,
                time=time.time(),
                calibrator=stored.digest,
                source=stored.source_digest,
                question_key=question.key,
                category=question.category and question.category[:LONGEST_CATEGORY],
                probability=rating.probability,
                abstain=rating.abstain,
                is_audit=bool(rating.audit),
                signals=outcome.signals,
                texts=_texts(question, outcome) if self._store_prompts else None,
            )
        )
        # The id is known before the client has it, unless the disk is slow or the file locked.
        written = asyncio.wrap_future(self._thread.submit(self._write))
        await asyncio.wait([written], timeout=SECONDS_FOR_A_WRITE)

    async def judge(self, verdict: Verdict) -> Verdict | None:
        """It is on the disk when this returns."""
        return (await asyncio.wrap_future(self._thread.submit(self._log.judge, [verdict])))[0]

    async def close(self) -> None:
        await asyncio.wrap_future(self._thread.submit(self._log.close))
        self._thread.shutdown()

    def _write(self) -> None:
        answers = [self._unwritten.get() for _ in range(self._unwritten.qsize())]
        if not answers:
            return
        try:
            self._log.add(answers, self._keep)
            self._is_failing = False
        except HowsureError as error:
            if not self._is_failing:
                logger.warning(f"Answers are served, but not kept for feedback: {error}")
            self._is_failing = True


def _texts(question: Question, outcome: Outcome) -> dict[str, str | None]:
    return {
        "context": question.context,
        "question": pose(question, with_context=False),
        "response": outcome.response,
        "answer": outcome.answer,
    }
