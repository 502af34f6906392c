"""Training each method on the same examples, with the same budget."""

import hashlib
import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from howsure.experiments.introspection.method import Setting
from howsure.experiments.introspection.options import StudyOptions
from howsure.experiments.introspection.tuned import CIT, Example, Tuned
from howsure.grading.classes import CLASSES, Classes
from howsure.introspection.dataset import PAPERS_GRADER, Chat
from howsure.introspection.labels import Label, LabelSet, Split, balanced
from howsure.introspection.training_job import Trained, TrainOptions, train_on
from howsure.models.adapter import Adapter, digest_of

if TYPE_CHECKING:
    from howsure.introspection.training.workshop import Workshop

BASELINES = "baselines"
DEV_SHARE = 0.2
MOST_DEV = 1_500
# DPO only nudges a model that the supervised round has shaped.
DPO_SHARE_OF_RATE = 0.05


class School:
    def __init__(self, labelled: LabelSet, directory: Path, options: StudyOptions) -> None:
        self._labelled, self._folder, self._options = labelled, directory / BASELINES, options

    def labels(self, split: Split, classes: Classes) -> list[Label]:
        size = self._options.size
        most = size if split == "train" else min(MOST_DEV, round(size * DEV_SHARE))
        return balanced(self._labelled.split(split), classes, PAPERS_GRADER, most)

    def tuned(self, method: Tuned, classes: Classes) -> Adapter:
        """Trained now, unless the same training has been finished before."""
        examples = self._examples("train", classes)
        chats = list(map(method.chat, examples))
        rejected = list(map(method.rejected, examples)) if method.rejected else []
        key = self._key(chats, rejected, self.rate, self._options.epochs)
        folder = self._folder / f"{method.title.lower()}-{len(classes)}-{key}"
        if not folder.exists():
            self._train(method.title, chats, rejected, folder)
        model = self._labelled.setup.model
        return Adapter(
            folder=str(folder),
            digest=digest_of(folder),
            base_name=model.address.name,
            base_fingerprint=model.fingerprint or "",
        )

    @cached_property
    def default(self) -> Trained:
        """Our recipe, held to the others' balanced examples."""
        labels = [*self.labels("train", CLASSES[5]), *self.labels("dev", CLASSES[5])]
        shared = self._options.model_dump(include={"full", "batch_size", "seed"})
        options = TrainOptions(grader=PAPERS_GRADER, **shared, **self._options.connection)
        labelled = self._labelled.model_copy(update={"labels": labels})
        trained = train_on(labelled, self._folder / "default", options)
        assert trained, "only a helper process of `accelerate launch` has no result"
        return trained

    @cached_property
    def rate(self) -> float:
        """One for all methods. For LoRA, it is the one that suits CIT on dev."""
        if self._options.learning_rate:
            return self._options.learning_rate
        from howsure.introspection.training import paper

        train, dev = (list(map(CIT.chat, self._examples(s, CLASSES[5]))) for s in ("train", "dev"))
        shop = self._shop(self._folder / f"rates-{self._key(train, dev)}")
        with shop.working():
            return paper.choose_rate(shop, train, dev).rate

    def _train(self, title: str, chats: list[Chat], rejected: list[str], folder: Path) -> None:
        from howsure.introspection.training import paper, preference

        shop = replace(self._shop(folder.with_suffix(".partial")), action=f"Training {title}")
        staged = shop.checkpoints / "supervised"
        with shop.working():
            shop.check_memory()
            paper.fine_tune(shop, chats, staged, self.rate, self._options.epochs)
            if rejected:
                start, staged = staged, shop.checkpoints / "preferred"
                rate = self.rate * DPO_SHARE_OF_RATE
                preference.prefer(shop, start, chats, rejected, staged, rate)
        staged.rename(folder)
        shutil.rmtree(shop.checkpoints)

    def _shop(self, checkpoints: Path) -> "Workshop":
        from howsure.introspection.training.workshop import Workshop

        return Workshop.of(self._labelled.setup.model.address, checkpoints, self._options)

    def _examples(self, split: Split, classes: Classes) -> list[Example]:
        setting = Setting(self._labelled.setup.prompting, self._labelled.prefixes, classes)
        return [Example(each, setting, row) for row, each in enumerate(self.labels(split, classes))]

    def _key(self, *data: Sequence[object] | float) -> str:
        options, model = self._options, self._labelled.setup.model
        facts = data, model.label, options.full, options.batch_size, options.seed
        return hashlib.sha256(ascii(facts).encode()).hexdigest()[:12]
