"""One set of labelled test questions, and putting a method's calls for it to the model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.experiments.introspection.method import Setting
from howsure.grading.classes import Classes
from howsure.introspection.dataset import PAPERS_GRADER
from howsure.introspection.labels import Label, LabelSet, balanced
from howsure.models.adapter import Adapter
from howsure.models.protocol import CallFailed, Reply, Request
from howsure.runs import loop
from howsure.runs.asking import Outcome
from howsure.runs.collecting import Collector
from howsure.runs.ledger import Ledger
from howsure.runs.options import AskingOptions
from howsure.runs.setup import Setup
from howsure.runs.store import Store
from howsure.signals import Call
from howsure.signals.samples import all_of

Requests = Callable[[Question], list[Request]]


@dataclass(frozen=True)
class Exam:
    title: str
    labelled: LabelSet
    """Only its test questions, with the set-up that labelled them."""
    store: Path
    size: int

    def setting(self, classes: Classes) -> Setting:
        return Setting(self.labelled.setup.prompting, self.labelled.prefixes, classes)

    def labels(self, classes: Classes) -> list[Label]:
        return balanced(self.labelled.labels, classes, PAPERS_GRADER, self.size)

    def replies(
        self,
        labels: Sequence[Label],
        requests: Requests,
        adapter: Adapter | None,
        options: AskingOptions,
    ) -> list[list[Reply]]:
        """All methods are compared on the same questions, so none may be missing."""
        setup = self.labelled.setup.model_copy(
            update={"adapter": adapter, "second": None}, deep=True
        )
        with Store(self.store) as store:
            if stored := _all_stored(store, setup, [requests(each.question) for each in labels]):
                return stored
            collector = Collector(store, _Examiner(setup, requests), options)
            loop.wait(collector.collect([label.question for label in labels]))
        papers = [collector.outcomes[label.question.id] for label in labels]
        if failure := next(filter(None, (paper.failure for paper in papers)), None):
            raise HowsureError(f"A call for the test {self.title} failed: {failure}.")
        return [paper.replies for paper in papers]


def _all_stored(store: Store, setup: Setup, asked: list[list[Request]]) -> list[list[Reply]] | None:
    """Without loading the model, whose weights the labels' set-up names."""
    earlier = store.fact("setup", Setup.model_validate)
    if earlier is None or setup.difference_from(earlier):
        return None
    ledger = Ledger(store, setup.part)
    found = [list(filter(None, map(ledger.stored, requests))) for requests in asked]
    return found if sum(map(len, found)) == sum(map(len, asked)) else None


@dataclass(slots=True)
class _Paper(Outcome):
    replies: list[Reply] = field(default_factory=list)


@dataclass(frozen=True)
class _Examiner:
    setup: Setup
    requests: Requests

    async def ask(self, question: Question, call: Call) -> _Paper:
        try:
            return _Paper(replies=await all_of(map(call, self.requests(question))))
        except CallFailed as failure:
            return _Paper(failure=str(failure))

    def first_request(self, question: Question) -> Request:
        return self.requests(question)[0]

    def expected(
        self, question: Question, stored: Callable[[Request], Reply | None]
    ) -> list[Request]:
        return [request for request in self.requests(question) if stored(request) is None]
