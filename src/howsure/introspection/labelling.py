"""`introspect label`: from questions to counts of right samples, and the paper's data set."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args

import pandas as pd
from pydantic import Field

from howsure.analysis.directory import (
    CALIBRATOR,
    LABELS,
    REPORT,
    RUN_STORE,
    check_spares_input,
    has_store,
)
from howsure.data.questions import Question, read_questions
from howsure.data.tables import TableSource, write_table
from howsure.errors import HowsureError
from howsure.files import user_path
from howsure.grading.classes import HowMany
from howsure.introspection.dataset import write_dataset
from howsure.introspection.labels import (
    SHARES,
    Grader,
    Label,
    LabelSet,
    is_right,
    splits_of,
)
from howsure.introspection.page import write_report
from howsure.introspection.prefixes import UNCERTAIN, UNKNOWN, Prefixes, write_prefixes
from howsure.introspection.sampling import Sampler, Trial
from howsure.introspection.summary import LabelSummary, thin_classes
from howsure.models.address import Address
from howsure.models.protocol import Usage
from howsure.prompts import Prompting, load_style, pose
from howsure.report.formats import count
from howsure.runs import loop
from howsure.runs.budget import Plan
from howsure.runs.cluster import collector_for
from howsure.runs.collecting import Collector
from howsure.runs.job import shuffled
from howsure.runs.options import AskingOptions, Connection
from howsure.runs.setup import Identity, Setup
from howsure.runs.store import Store
from howsure.signals import Call

STORE = "labels.sqlite"
TABLE = "labels.csv"
DATASET = "dataset"


class LabelOptions(AskingOptions, frozen=True):
    style: str | Path = "brief"
    temperature: float = Field(0.7, gt=0, le=2)
    classes: HowMany = 5
    paraphraser: str | Path | None = None
    paraphraser_base_url: str | None = None


@dataclass(frozen=True)
class Labelling:
    labels: list[Label]
    notes: list[str]
    usage: Usage
    seconds: float


def label(
    questions: TableSource, *, model: str | Path, out: str | Path, **options: Any
) -> LabelSummary:
    """Count how often a model gets each question right, and write the data set in `out`.

    The options are those of `howsure introspect label`. Replies that `out` already holds are not
    paid for again.
    """
    return loop.wait(_Job(questions, model, out, options).run())


def plan(questions: TableSource, *, model: str | Path, out: str | Path, **options: Any) -> Plan:
    """The most calls and tokens that `label` may still need for the questions."""
    return loop.wait(_Job(questions, model, out, options).plan())


async def label_like(
    labelled: LabelSet, questions: Sequence[Question], store: Store, given: Connection
) -> Labelling:
    """Label further questions with the model, prompts and sampling of `labelled`."""
    setup = labelled.setup.model_copy(deep=True)
    options = AskingOptions(**given.connection)

    async def check_weights(*_: object) -> None:
        if difference := setup.model.difference_from(labelled.setup.model):
            raise HowsureError(f"The labels were made with {difference}. Restore that model.")

    collector = Collector(store, Sampler(setup), options)
    await collector.collect(questions, check_weights)
    return await _labelling(collector, questions)


async def _labelling(collector: Collector[Trial], questions: Sequence[Question]) -> Labelling:
    """Grade what was collected. A question with a failed call has no label yet."""
    trials = collector.outcomes
    asked = [question for question in questions if question.id in trials]
    failures = Counter(filter(None, (trial.failure for trial in trials.values())))
    labels = await asyncio.to_thread(
        lambda: [_label(each, trials[each.id]) for each in asked if not trials[each.id].failure]
    )
    notes = []
    if failures:
        notes.append(
            f"No label for {count(failures.total(), 'question')}, as a call failed: "
            f"{failures.most_common(1)[0][0]}. The same command retries."
        )
    if left := len(questions) - len(asked):
        notes.append(
            f"The budget ran out with {count(left, 'question')} still to ask. Raise it to go on."
        )
    if not labels:
        raise HowsureError(notes[0])
    return Labelling(labels, notes, collector.ledger.total, sum(collector.ledger.seconds.values()))


class _Job:
    def __init__(
        self, source: TableSource, model: str | Path, out: str | Path, given: dict[str, Any]
    ) -> None:
        self.options = options = LabelOptions.checked(**given)
        options.check_combinations()
        self.out = user_path(out)
        self._check_directory(source)
        # The model's own responses are the point, so any in the file are left aside.
        questions = read_questions(source, columns={"response": "", **options.columns})
        self.questions = shuffled(questions, options.seed)[: options.limit]
        self.sampler = Sampler(_setup(model, options))
        self.prefixes = Prefixes()

    async def plan(self) -> Plan:
        path = self.out / STORE
        with Store(path if path.exists() else None) as store:
            return await Collector(store, self.sampler, self.options).plan(self.questions)

    async def run(self) -> LabelSummary:
        with Store(self.out / STORE) as store:
            collector = collector_for(store, self.sampler, self.options)
            await collector.collect(self.questions, self._write_prefixes)
            made = await _labelling(collector, self.questions)
            return await asyncio.to_thread(self._write, made)

    async def _write_prefixes(self, call: Call, _: Sequence[Question]) -> None:
        self.prefixes = await write_prefixes(call)

    def _write(self, made: Labelling) -> LabelSummary:
        labels = self._with_earlier(made.labels)
        splits = splits_of([each.question for each in labels], self.options.seed)
        labelled = LabelSet(
            setup=self.sampler.setup,
            class_count=self.options.classes,
            prefixes=self.prefixes,
            labels=[
                each.model_copy(update={"split": split})
                for each, split in zip(labels, splits, strict=True)
            ],
        )
        labelled.write(self.out / LABELS)
        write_table(_table(labelled), self.out / TABLE)
        sizes = write_dataset(labelled, self.out / DATASET)
        notes = [*made.notes, *thin_classes(labelled.labels, labelled.classes, "auto")]
        if kept := len(labels) - len(made.labels):
            notes.append(f"Kept from earlier commands, and counted here: {count(kept, 'label')}.")
        if self.prefixes.unknown == (UNKNOWN,) or self.prefixes.uncertain == (UNCERTAIN,):
            notes.append("The model gave no usable wording of a prefix, so howsure's stands in.")
        report = write_report(self.out, labelled)
        return LabelSummary(labelled, sizes, made.usage, made.seconds, notes, report)

    def _with_earlier(self, labels: list[Label]) -> list[Label]:
        """Questions that this command didn't label keep the labels that they have."""
        earlier = LabelSet.replaceable(self.out / LABELS)
        keys = {each.question.key for each in labels}
        kept = [x for x in earlier.labels if x.question.key not in keys] if earlier else []
        taken = {each.question.id for each in labels}
        for row, each in enumerate(kept):
            name = each.question.id
            while name in taken:
                name += "'"
            taken.add(name)
            kept[row] = each.model_copy(update={"question": replace(each.question, id=name)})
        by_id = {each.question.id: each for each in [*labels, *kept]}
        order = shuffled([each.question for each in by_id.values()], self.options.seed)
        return [by_id[question.id] for question in order]

    def _check_directory(self, source: TableSource) -> None:
        is_ours = has_store(self.out / STORE, self.out / LABELS)
        datasets = (f"{DATASET}/{split}.jsonl" for split in SHARES)
        for name in (RUN_STORE, CALIBRATOR, LABELS, TABLE, REPORT, *datasets):
            check_spares_input(self.out / name, source)
            if not is_ours and (self.out / name).exists():
                raise HowsureError(
                    f"{self.out / name} is not from `introspect label`. Choose another --out."
                )
        LabelSet.replaceable(self.out / LABELS)


def _setup(model: str | Path, options: LabelOptions) -> Setup:
    address = Address.resolve(model, options.base_url).with_precision(options.precision)
    paraphraser = None
    if options.paraphraser:
        base_url = options.paraphraser_base_url or options.base_url
        paraphraser = Identity(address=Address.resolve(options.paraphraser, base_url))
    elif options.paraphraser_base_url:
        raise HowsureError("--paraphraser-base-url needs --paraphraser, the model's name there.")
    prompting = Prompting(
        style=load_style(options.style), temperature=options.temperature, seed=options.seed
    )
    return Setup(model=Identity(address=address), second=paraphraser, prompting=prompting)


def _label(question: Question, trial: Trial) -> Label:
    samples = Counter(trial.samples)
    return Label(
        question=question,
        paraphrase=trial.paraphrase,
        refusal=trial.refusal,
        response=trial.response or "",
        cres={
            grader: sum(
                times for said, times in samples.items() if is_right(said, question, grader)
            )
            for grader in get_args(Grader)
        },
    )


def _table(labelled: LabelSet) -> pd.DataFrame:
    classes = labelled.classes
    return pd.DataFrame(
        {
            "id": each.question.id,
            "category": each.question.category,
            "question": pose(each.question, with_context=False),
            "paraphrase": each.paraphrase,
            "paraphrase_refused": each.refusal,
            "response": each.response,
            "gold": each.question.answers[0],
            "correct": int(each.is_right("auto")),
            "cres": each.cres["auto"],
            "class": classes.names[classes.of(each.cres["auto"])],
            "cres_lexical": each.cres["lexical"],
            "split": each.split,
        }
        for each in labelled.labels
    )
