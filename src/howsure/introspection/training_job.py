"""`introspect train`: from labels to an adapter in DIR/adapters."""

import hashlib
import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from pydantic import Field

from howsure.errors import HowsureError, missing_extra
from howsure.files import user_path
from howsure.grading.classes import Classes
from howsure.introspection.answering import IntrospectiveModel
from howsure.introspection.card import AdapterCard, Training
from howsure.introspection.dataset import PAPERS_GRADER, chats
from howsure.introspection.forecast import Rates, shares_right
from howsure.introspection.labels import (
    Grader,
    Label,
    LabelSet,
    balanced,
    counts_of,
    is_right,
)
from howsure.introspection.summary import thin_classes
from howsure.models.adapter import digest_of, set_aside
from howsure.models.address import Address, Precision
from howsure.runs import loop
from howsure.runs.options import Connection
from howsure.runs.store import Store
from howsure.runs.trained import ADAPTERS, CARD, Recipe

if TYPE_CHECKING:
    from howsure.introspection.training.workshop import Workshop

logger = logging.getLogger(__name__)

CHECKPOINTS = "checkpoints"
FEWEST_TO_TRAIN = 20
BatchSize = Annotated[int, Field(ge=1, le=65_536)]


class TrainOptions(Connection, frozen=True):
    recipe: Recipe = "default"
    model: str | Path | None = None
    full: bool = False
    grader: Grader | None = None
    epochs: float | None = Field(None, gt=0, le=100)
    learning_rate: float | None = Field(None, gt=0, lt=1)
    batch_size: BatchSize = 16
    seed: int = Field(0, ge=0, lt=2**32)
    precision: Precision = "auto"


@dataclass(frozen=True)
class Trained:
    folder: Path
    card: AdapterCard
    is_new: bool

    def to_dict(self) -> dict[str, Any]:
        facts = self.card.training.model_dump(mode="json", exclude={"key"})
        return {"adapter": str(self.folder), "recipe": self.card.recipe, **facts}


def train(directory: str | Path, **options: Any) -> Trained | None:
    """Train an adapter on the labels in `directory`, or go on from the last checkpoint.

    The options are those of `howsure introspect train`. Under `accelerate launch`, every process
    but the first returns None.
    """
    directory = user_path(directory)
    given = TrainOptions.checked(**options)
    return train_on(LabelSet.of(directory), directory / ADAPTERS / given.recipe, given)


def train_on(labelled: LabelSet, folder: Path, options: TrainOptions) -> Trained | None:
    return _Job(labelled, folder, options).run()


class _Job:
    def __init__(self, labelled: LabelSet, folder: Path, options: TrainOptions) -> None:
        self.labelled, self.folder, self.options = labelled, folder, options
        self.grader = options.grader or (PAPERS_GRADER if options.recipe == "paper" else "auto")
        self.train, self.dev = labelled.split("train"), labelled.split("dev")
        self.base = _base(labelled, options)
        check_trainable(self.train, labelled.classes, self.grader)
        if earlier := AdapterCard.replaceable(folder / CARD):
            earlier.check_weights(folder)
        if not all(map(find_spec, ("torch", "trl", "peft", "accelerate"))):
            raise missing_extra("Training", "train")

    def run(self) -> Trained | None:
        from howsure.introspection.training.workshop import Workshop

        options = self.options
        shop = Workshop.of(self.base, self.folder.parent / CHECKPOINTS, options)
        is_main = shop.processes.is_main_process
        with shop.working(), _alone(self.folder, is_main):
            shop.check_memory()
            fingerprint = self._fingerprint(shop)
            key = self._key(fingerprint)
            if card := self._finished(key):
                return Trained(self.folder, card, is_new=False) if is_main else None
            for note in thin_classes(self.train, self.labelled.classes, self.grader) * is_main:
                logger.warning("In the training split: %s", note)
            # Several processes take other steps than one, so they don't share checkpoints.
            shop.checkpoints /= f"{self.folder.name}-{key}-{shop.processes.num_processes}"
            staged = shop.checkpoints / "result"
            recipe = self._paper if options.recipe == "paper" else self._default
            training = recipe(shop, staged, key)
            if not is_main:
                return None
            shop.tidy()
            card = self._describe(staged, fingerprint, training)
            self._install(staged, shop.checkpoints)
            return Trained(self.folder, card, is_new=True)

    def _paper(self, shop: "Workshop", staged: Path, key: str) -> Training:
        from howsure.introspection.training import paper

        classes, prefixes = self.labelled.classes, self.labelled.prefixes
        train, dev = (
            chats(balanced(labels, classes, self.grader), classes, prefixes, self.grader)
            for labels in (self.train, self.dev)
        )
        rate = self.options.learning_rate
        trials = paper.Trials(rate, {}, 0.0) if rate else paper.choose_rate(shop, train, dev)
        epochs = self.options.epochs or paper.EPOCHS
        return Training(
            key=key,
            full=shop.full,
            processes=shop.processes.num_processes,
            examples=len(train),
            epochs=epochs,
            learning_rate=trials.rate,
            seconds=paper.fine_tune(shop, train, staged, trials.rate, epochs),
            tried_rates=trials.losses,
            tuning_seconds=trials.seconds,
        )

    def _default(self, shop: "Workshop", staged: Path, key: str) -> Training:
        from howsure.introspection.training import counting

        rate = self.options.learning_rate or (counting.FULL_RATE if shop.full else counting.RATE)
        epochs = self.options.epochs or counting.EPOCHS
        return Training(
            key=key,
            full=shop.full,
            processes=shop.processes.num_processes,
            examples=len(self.train),
            epochs=epochs,
            learning_rate=rate,
            seconds=counting.fit(shop, self.train, self.dev, self.grader, staged, rate, epochs),
        )

    def _describe(self, staged: Path, fingerprint: str, training: Training) -> AdapterCard:
        seen = [*self.train, *self.dev]
        correct = np.array([label.is_right(self.grader) for label in seen])
        card = AdapterCard(
            recipe=self.options.recipe,
            base=self.base,
            base_fingerprint=fingerprint,
            digest=digest_of(staged),
            seen=sorted({label.question.key for label in seen}),
            seen_groups=tuple(sorted({label.question.group or "" for label in seen} - {""})),
            prompting=self.labelled.setup.prompting,
            prefixes=self.labelled.prefixes,
            class_count=self.labelled.class_count,
            grader=self.grader,
            rates=Rates.measured(counts_of(seen, self.grader), correct),
            training=training,
        )
        card.write(staged / CARD)
        if card.recipe == "paper":
            card.right_by_class = self._right_by_class(staged)
            card.write(staged / CARD)
        return card

    def _right_by_class(self, staged: Path) -> list[float]:
        """A stated 0.8 is a class's name. What it is worth has to be measured, on dev."""
        questions, classes = [label.question for label in self.dev], self.labelled.classes
        with IntrospectiveModel(staged, self.options) as model, Store(None) as store:
            outcomes = loop.wait(model.outcomes(questions, store)) if questions else []
        rows = [
            (said.statement.number, is_right(said.statement.response, question, self.grader))
            for question, said in zip(questions, outcomes, strict=True)
            if said.statement
        ]
        numbers, correct = np.array(rows, dtype=int).reshape(-1, 2).T
        return shares_right(numbers, correct, classes.stated).tolist()

    def _install(self, staged: Path, checkpoints: Path) -> None:
        """An earlier adapter is set aside, as a run may have been calibrated on it."""
        if self.folder.exists():
            aside = set_aside(self.folder, digest_of(self.folder))
            shutil.rmtree(aside, ignore_errors=True)
            aside.parent.mkdir(exist_ok=True)
            self.folder.rename(aside)
        staged.rename(self.folder)
        shutil.rmtree(checkpoints)

    def _finished(self, key: str) -> AdapterCard | None:
        card = AdapterCard.replaceable(self.folder / CARD)
        return card if card and card.training.key == key else None

    def _fingerprint(self, shop: "Workshop") -> str:
        fingerprint, labeller = shop.fingerprint(), self.labelled.setup.model
        if labeller.is_local and fingerprint != labeller.fingerprint:
            raise HowsureError(
                f"The labels say what {labeller.address.name} knew, and {self.base.name} now has "
                "other weights or another chat template. Train the model that was labelled, or "
                "label this one in another directory."
            )
        return fingerprint

    def _key(self, fingerprint: str) -> str:
        settings = self.options.model_dump_json(exclude={*Connection.model_fields, "model"})
        labels = self.labelled.model_dump_json(exclude={"setup"})
        return hashlib.sha256(f"{fingerprint}{settings}{labels}".encode()).hexdigest()[:16]


def check_trainable(train: Sequence[Label], classes: Classes, grader: Grader) -> None:
    if len(train) < FEWEST_TO_TRAIN:
        raise HowsureError(
            f"Training needs at least {FEWEST_TO_TRAIN} questions in its split, and has "
            f"{len(train)}. Label more into the same directory: a few thousand are best."
        )
    first, *others = set(classes.of(counts_of(train, grader)))
    if not others:
        raise HowsureError(
            f"Every training question is in the class {classes.names[first]}, so there is "
            "nothing to tell apart. Add easier or harder questions, and label again."
        )


def _base(labelled: LabelSet, options: TrainOptions) -> Address:
    labeller = labelled.setup.model.address
    base = Address.resolve(options.model) if options.model else labeller
    if base.base_url is not None:
        raise HowsureError(
            f"Training needs the weights of {labeller.name}, which a server doesn't give. "
            "Name them with --model, as a folder or as owner/name."
        )
    precision = labeller.precision if options.precision == "auto" else options.precision
    return base.with_precision(precision)


@contextmanager
def _alone(folder: Path, is_main: bool) -> Iterator[None]:
    from filelock import FileLock, Timeout

    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder.with_name(f".{folder.name}.lock"), blocking=False)
    try:
        if is_main:
            lock.acquire()
    except Timeout:
        raise HowsureError(f"{folder} is being trained by another command. Wait for it.") from None
    try:
        yield
    finally:
        lock.release()
