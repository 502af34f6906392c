"""The main job: ask, grade, fit and report."""

import asyncio
import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from howsure.analysis import Result
from howsure.analysis.calibrating import FEWEST_LABELS
from howsure.analysis.directory import (
    ANSWERS,
    CALIBRATOR,
    REPORT,
    RUN_STORE,
    VECTORS,
    check_spares_input,
    has_store,
)
from howsure.analysis.earlier import check_replaceable
from howsure.data.limits import check_categories
from howsure.data.questions import Question, read_questions
from howsure.data.tables import TableSource
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.grading.judge import Case
from howsure.models.adapter import Adapter
from howsure.models.address import Address
from howsure.models.protocol import CallFailed
from howsure.prompts import Prompting, load_style
from howsure.report.formats import count
from howsure.runs import loop
from howsure.runs.asking import Asker, Outcome
from howsure.runs.budget import Plan
from howsure.runs.cluster import collector_for
from howsure.runs.collecting import Collector
from howsure.runs.fitting import fit_run
from howsure.runs.judging import Judge
from howsure.runs.options import RunOptions
from howsure.runs.setup import Identity, Setup
from howsure.runs.store import Store
from howsure.runs.table import answers_table
from howsure.runs.trained import Card, find_adapter
from howsure.runs.verdicts import Verdicts, edits_in, verdicts_in
from howsure.signals import Call, Need, choose_signals


def run(questions: TableSource, *, model: str | Path, out: str | Path, **options: Any) -> Result:
    """Ask a model the questions, grade its answers, fit a calibrator and write a report in `out`.

    The options are those of `howsure run`, such as `base_url`, `style`, `limit` and `max_error`.
    Replies that `out` already holds are not paid for again.
    """
    return loop.wait(_Job(questions, model, out, options).run())


async def arun(
    questions: TableSource, *, model: str | Path, out: str | Path, **options: Any
) -> Result:
    """`run`, without blocking the caller's event loop."""
    job = await asyncio.to_thread(_Job, questions, model, out, options)
    return await loop.join(job.run())


def plan(questions: TableSource, *, model: str | Path, out: str | Path, **options: Any) -> Plan:
    """The calls and tokens that `run` would still need. No model is loaded or called."""
    return loop.wait(_Job(questions, model, out, options).plan())


class _Job:
    def __init__(
        self, source: TableSource, model: str | Path, out: str | Path, given: dict[str, Any]
    ) -> None:
        """Find every mistake that can be found without the model."""
        self.options = options = RunOptions.checked(**given)
        options.check_combinations()
        self.out = user_path(out)
        self.judge = Judge.named(options.judge, options.judge_base_url, options)
        self._check_directory(source)

        has_verdicts = options.verdicts is not None
        self.questions = read_questions(
            source, columns=options.columns, need_answers=not (options.no_gold or has_verdicts)
        )
        self.notes: list[str] = []
        adapter, unseen = self._adapter() if options.adapter else (None, self.questions)
        self.chosen = shuffled(unseen, options.seed)[: options.limit]
        check_categories(len({question.category for question in self.chosen} - {None}))
        self.asker = _asker(
            model, options, adapter, supplied=self.questions[0].response is not None
        )
        self.asker.setup.note_chats(self.chosen)
        self.prompting = self.asker.setup.prompting
        self.verdicts: Verdicts = {}
        if has_verdicts:
            self.verdicts = verdicts_in(options.verdicts, self.questions, self.prompting)

    def _adapter(self) -> tuple[Adapter, list[Question]]:
        """With the questions that didn't train it. On the others it would look too good."""
        folder = find_adapter(user_path(self.options.adapter or ""), "default")
        card = Card.of(folder)
        unseen = card.unseen(self.questions)
        if seen := len(self.questions) - len(unseen):
            self.notes.append(f"Not asked, as they trained the adapter: {count(seen, 'question')}.")
        return card.adapter(folder), unseen

    async def plan(self) -> Plan:
        path = self.out / RUN_STORE
        with Store(path if path.exists() else None) as store:
            return await Collector(store, self.asker, self.options).plan(self.chosen)

    async def run(self) -> Result:
        if len(self.chosen) < FEWEST_LABELS:
            raise HowsureError(
                f"A fit needs at least {FEWEST_LABELS} questions, and this run has "
                f"{len(self.chosen)}. A few hundred give useful probabilities."
                + "".join(f" {note}" for note in self.notes)
            )
        with Store(self.out / RUN_STORE) as store:
            # The edits are read again at the end. A slip in them shouldn't wait that long.
            edits_in(self.out / ANSWERS, {})
            collector = collector_for(store, self.asker, self.options)
            if self.judge:
                await self.judge.check(store, collector.budget)
            await collector.collect(self.chosen, self._check_logprobs)
            if not collector.outcomes:
                raise HowsureError("The budget doesn't cover one question. Raise it.")
            answers = await self._graded(collector, store)
            # The fit needs the memory.
            collector.outcomes.clear()
            pa.default_memory_pool().release_unused()
            if left := len(self.chosen) - len(answers):
                self.notes.append(
                    f"The budget ran out with {count(left, 'question')} still to ask. Those asked "
                    "are a random sample. Raise the budget to go on."
                )
            return await asyncio.to_thread(
                fit_run, answers, self.asker, collector.ledger, self.options, self.out, self.notes
            )

    async def _check_logprobs(self, call: Call, pending: Sequence[Question]) -> None:
        """Only a call shows whether a server gives them, so one goes ahead of the rest."""
        setup = self.asker.setup
        needy = [signal for signal in self.asker.signals if signal.needs is Need.LOGPROBS]
        if setup.model.is_local or not (needy and self.options.signals and pending):
            return
        request = next(iter(self.asker.expected(pending[0], lambda _: None)), None)
        if request is None or setup.asked(request) is not setup.model:
            return
        with suppress(CallFailed):
            if not (await call(request)).tokens:
                raise HowsureError(
                    f"The signal {needy[0].name} needs log-probabilities, and "
                    f"{setup.model.label} gives none. Leave it out of --signals."
                )

    async def _graded(self, collector: Collector[Outcome], store: Store) -> pd.DataFrame:
        asked = [question for question in self.questions if question.id in collector.outcomes]
        outcomes = [collector.outcomes[question.id] for question in asked]
        cases = list(map(_case, asked, outcomes))
        marks = await asyncio.to_thread(lambda: [case.mark(self.options.grader) for case in cases])
        if self.judge:
            marks, notes = await self.judge.review(cases, marks, store, collector.budget)
            self.notes += notes
        marks = [
            mark if question.verdict is None or outcome.error else question.verdict
            for question, outcome, mark in zip(asked, outcomes, marks, strict=True)
        ]
        store.add_verdicts(edits_in(self.out / ANSWERS, store.verdicts()) | self.verdicts)
        return answers_table(
            asked, outcomes, marks, store.verdicts(), self.prompting, self.asker.signals
        )

    def _check_directory(self, source: TableSource) -> None:
        is_a_run = has_store(self.out / RUN_STORE, self.out / ANSWERS)
        for path in (self.out / name for name in (ANSWERS, CALIBRATOR, REPORT, VECTORS)):
            check_spares_input(path, source)
            if not is_a_run and path.exists():
                raise HowsureError(
                    f"{path} is not from a run, and would be overwritten. Choose another --out."
                )
        check_replaceable(self.out)


def _asker(
    model: str | Path, options: RunOptions, adapter: Adapter | None, *, supplied: bool
) -> Asker:
    address = Address.resolve(model, options.base_url).with_precision(options.precision)
    if adapter and address.base_url:
        raise HowsureError(
            f"The adapter runs inside its model, which a server can't do. Give --model "
            f"{adapter.base_name} without --base-url, or leave out --adapter."
        )
    second = None
    if options.second_model:
        # Most second opinions are another model on the same server.
        base_url = options.second_base_url or options.base_url
        second = Identity(address=Address.resolve(options.second_model, base_url))
    prompting = Prompting(
        style=load_style(options.style),
        temperature=options.temperature,
        seed=options.seed,
        samples=options.samples,
        top_p=options.top_p,
        system=options.system.strip(),
    )
    setup = Setup(
        model=Identity(address=address),
        second=second,
        adapter=adapter,
        prompting=prompting,
        supplied=supplied,
    )
    signals = choose_signals(
        options.signals,
        method=options.method,
        local=setup.model.is_local,
        supplied=supplied,
        second_model=second is not None,
        adapter=adapter is not None,
    )
    return Asker(setup, signals)


def _case(question: Question, outcome: Outcome) -> Case:
    """It has no gold answer where there is nothing to grade."""
    gold = question.answers if not outcome.error and question.verdict is None else ()
    return Case(question.text, gold, outcome.answer or "", question.options)


def shuffled(questions: Sequence[Question], seed: int) -> list[Question]:
    """Any beginning of this order is a random sample, and added rows don't disturb it."""

    def turn(question: Question) -> bytes:
        identity = seed, question.text, question.context, question.options
        return hashlib.blake2b(ascii(identity).encode()).digest()

    return sorted(questions, key=turn)
