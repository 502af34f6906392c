"""Every method, on every test, for one model."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from howsure.experiments.introspection.exam import Exam
from howsure.experiments.introspection.method import Claim
from howsure.experiments.introspection.methods import CATEGORY, DEFAULT, PROMPTED, TITLES, TUNED
from howsure.experiments.introspection.school import School
from howsure.grading.classes import CLASSES, Classes
from howsure.introspection.dataset import PAPERS_GRADER
from howsure.introspection.forecast import Forecast
from howsure.introspection.labels import Label
from howsure.introspection.prefixes import Statement
from howsure.introspection.scoring import Scores, Truth, by_category
from howsure.prompts import rating_request
from howsure.runs.options import AskingOptions
from howsure.signals.introspection import chances_in
from howsure.signals.protocol import answer_in

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    method: str
    test: str
    classes: Classes
    labels: list[Label]
    claims: list[Claim]
    numbers: np.ndarray
    """The class that each claim stands for."""

    @cached_property
    def truth(self) -> Truth:
        responses = [claim.response for claim in self.claims]
        return Truth.of(self.labels, responses, self.classes, PAPERS_GRADER)

    @cached_property
    def scores(self) -> Scores:
        confidence = np.array([claim.confidence for claim in self.claims])
        return Scores.of(self.truth, Forecast(self.numbers, confidence))


@dataclass(frozen=True)
class Subject:
    """A model, with its tests. The first is in domain, and alone has 3 and 11 classes too."""

    name: str
    school: School
    exams: list[Exam]
    options: AskingOptions

    def results(self, methods: Sequence[str], retrained: Sequence[str]) -> Iterator[Result]:
        sittings = [(exam, CLASSES[5]) for exam in self.exams]
        ablations = [(self.exams[0], CLASSES[3]), (self.exams[0], CLASSES[11])]
        for name in methods:
            if self.options.progress:
                logger.warning("%s: %s", self.name, TITLES[name])
            is_ablated = name not in TUNED or name in retrained
            for exam, classes in sittings + ablations * is_ablated:
                labels = exam.labels(classes)
                if name in (DEFAULT, CATEGORY):
                    claims, numbers = self._forecast(name, exam, classes, labels)
                else:
                    claims = self._claims(name, exam, classes, labels)
                    numbers = np.array([claim.number(classes) for claim in claims])
                yield Result(name, exam.title, classes, labels, claims, numbers)

    def _claims(self, name: str, exam: Exam, classes: Classes, labels: list[Label]) -> list[Claim]:
        setting = exam.setting(classes)
        if name in PROMPTED:
            prompted = PROMPTED[name]
            replies = exam.replies(
                labels, lambda q: prompted.requests(q, setting), None, self.options
            )
            return list(map(prompted.claim, replies))
        method, requests = TUNED[name], partial(TUNED[name].requests, setting=setting)
        replies = exam.replies(labels, requests, self.school.tuned(method, classes), self.options)
        return [method.claim(reply, setting) for [reply] in replies]

    def _forecast(
        self, name: str, exam: Exam, classes: Classes, labels: list[Label]
    ) -> tuple[list[Claim], np.ndarray]:
        """Both of our rows keep the base model's response, and are set to an even class mix."""
        even = np.full(len(classes), 1 / len(classes))
        if name == CATEGORY:
            taught = self.school.labels("train", classes)
            forecast = by_category(taught, labels, classes, PAPERS_GRADER, even)
        else:
            trained = self.school.default
            answers = {label.question.id: answer_in(label.response) for label in labels}
            ratings = exam.replies(
                labels,
                lambda question: [rating_request(question, answers[question.id])],
                trained.card.adapter(trained.folder),
                self.options,
            )
            chances = np.array([chances_in(rating) for [rating] in ratings])
            forecast = trained.card.rates.forecast(chances, classes, even)
        worded = partial(exam.labelled.prefixes.worded, classes)
        claims = [
            Claim(probability, label.response, worded(Statement(number, label.response)))
            for label, number, probability in zip(labels, *forecast, strict=True)
        ]
        return claims, forecast.numbers
