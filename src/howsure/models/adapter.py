"""Weights that were trained on top of a local model."""

import hashlib
from pathlib import Path

from pydantic import BaseModel

from howsure.errors import HowsureError

HEAD = "head.safetensors"
"""Only an adapter that rates answers has one. Any other writes the whole reply."""


class Adapter(BaseModel, frozen=True):
    folder: str
    digest: str
    base_name: str
    base_fingerprint: str

    def weights_for(self, name: str, fingerprint: str | None) -> Path:
        """The folder that has these very weights. Another base model is refused."""
        if fingerprint != self.base_fingerprint:
            was = "as it was then" if name == self.base_name else f"not on {name}"
            raise HowsureError(
                f"The adapter in {self.folder} was trained on {self.base_name}, {was}: the "
                "weights or the chat template differ. Use that model, or train for this one."
            )
        for folder in (Path(self.folder), set_aside(Path(self.folder), self.digest)):
            if digest_of(folder) == self.digest:
                return folder
        raise HowsureError(
            f"The adapter in {self.folder} is gone or has changed. Restore it, or move its folder "
            "away and repeat the commands that made it and this result."
        )


def set_aside(folder: Path, digest: str) -> Path:
    """Where an adapter goes when another takes its place."""
    return folder.with_name("earlier") / f"{folder.name}-{digest}"


def digest_of(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(filter(Path.is_file, folder.glob("*.safetensors"))):
        with path.open("rb") as weights:
            digest.update(hashlib.file_digest(weights, "sha256").digest())
    return digest.hexdigest()[:16]
