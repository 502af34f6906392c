"""Finding a trained adapter, and what a run must know of it."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Literal, Self, get_args

from howsure.data.questions import Question
from howsure.errors import HowsureError
from howsure.models.adapter import Adapter
from howsure.models.address import Address
from howsure.versioned import Versioned

ADAPTERS = "adapters"
CARD = "howsure.json"
Recipe = Literal["default", "paper"]
RECIPES: tuple[Recipe, ...] = get_args(Recipe)


class Card(Versioned):
    """Lies in the adapter's folder, which is then all that is needed besides the base model."""

    CURE: ClassVar = "Repeat the `howsure introspect train` that made it."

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
        """Those that are new to it, and share no group with one that isn't."""
        seen = set(self.seen)
        groups = {question.group for question in questions if question.key in seen} - {None}
        groups.update(self.seen_groups)
        return [each for each in questions if each.key not in seen and each.group not in groups]

    def adapter(self, folder: Path) -> Adapter:
        return Adapter(
            folder=str(folder.resolve()),
            digest=self.digest,
            base_name=self.base.name,
            base_fingerprint=self.base_fingerprint,
        )


def adapter_folders(directory: Path) -> list[Path]:
    """`directory` is an adapter's own, or that of `introspect`. The default recipe's is first."""
    folders = directory, *(directory / ADAPTERS / recipe for recipe in RECIPES)
    return [folder for folder in folders if (folder / CARD).is_file()]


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
