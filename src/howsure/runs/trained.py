"""Finding a trained adapter, and what a run must know of it."""

from collections.abc import Iterable, Sequence, Set
from pathlib import Path
from typing import ClassVar, Literal, Self, get_args

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.adapter import Adapter, digest_of
from howsure.models.address import Address
from howsure.versioned import Versioned, reading_stored

ADAPTERS = "adapters"
CARD = "howsure.json"
Recipe = Literal["default", "paper"]
RECIPES: tuple[Recipe, ...] = get_args(Recipe)


class Card(Versioned):
    """Lies in the adapter's folder, which is then all that is needed besides the base model."""

    CURE: ClassVar = "move the adapter away and repeat the `howsure introspect train` that made it"

    recipe: Recipe
    base: Address
    base_fingerprint: str
    digest: str
    seen: list[str]
    """The keys of the questions that it was trained or tuned on."""
    seen_groups: tuple[str, ...] = ()

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls.read(folder / CARD)

    def unseen(self, questions: Sequence[Question]) -> list[Question]:
        return unseen_among(questions, set(self.seen), self.seen_groups)

    def check_weights(self, folder: Path) -> None:
        with reading_stored(folder, self.CURE):
            if digest_of(folder) != self.digest:
                raise ValueError("its weights are not those that were trained")

    def adapter(self, folder: Path) -> Adapter:
        self.check_weights(folder)
        return Adapter(
            folder=str(folder.resolve()),
            digest=self.digest,
            base_name=self.base.name,
            base_fingerprint=self.base_fingerprint,
        )


def unseen_among(
    questions: Sequence[Question], keys: Set[str], groups: Iterable[str | None]
) -> list[Question]:
    """Those with none of these keys and groups, that share no group with one that has."""
    taken = {*groups, *(question.group for question in questions if question.key in keys)} - {None}
    return [each for each in questions if each.key not in keys and each.group not in taken]


def adapter_folders(directory: Path) -> list[Path]:
    """`directory` is an adapter's own, or that of `introspect`. The default recipe's is first."""
    folders = directory, *(directory / ADAPTERS / recipe for recipe in RECIPES)
    return [folder for folder in folders if (folder / CARD).exists()]


def find_adapter(directory: Path, recipe: str | None = None) -> Path:
    if recipe is not None and recipe not in RECIPES:
        raise HowsureError(f"There is no recipe '{recipe}'. Choose {' or '.join(RECIPES)}.")
    for folder in adapter_folders(directory):
        if recipe is None or Card.of(folder).recipe == recipe:
            return folder
    which, option = (f" of the {recipe} recipe", f" --recipe {recipe}") if recipe else ("", "")
    raise HowsureError(
        f"{directory} has no adapter{which}. Make one with `howsure introspect train DIR{option}`."
    )
