"""JSON files that carry a format version, so that a newer or a damaged one is named as such."""

import json
from pathlib import Path
from typing import ClassVar, Self, TypeVar

from pydantic import BaseModel, ValidationError

from howsure.errors import HowsureError
from howsure.files import replacing

T = TypeVar("T", bound=BaseModel)


class NewerFormat(HowsureError):
    pass


def read_versioned(kind: type[T], path: Path, newest: int, cure: str) -> T:
    try:
        content = json.loads(path.read_bytes())
        version = content["format_version"]
        if version <= newest:
            return kind.model_validate(content)
    except (LookupError, RecursionError, TypeError, ValueError) as error:
        raise HowsureError(
            f"{path} is damaged, or is not howsure's ({_first_fault(error)}). {cure}"
        ) from error
    raise NewerFormat(
        f"{path} has format {version}, and this release reads up to {newest}. Upgrade howsure."
    )


class Versioned(BaseModel):
    CURE: ClassVar[str]
    """What to do about a damaged one."""

    format_version: int = 1

    @classmethod
    def read(cls, path: Path) -> Self:
        return read_versioned(cls, path, cls.model_fields["format_version"].default, cls.CURE)

    @classmethod
    def replaceable(cls, path: Path) -> Self | None:
        """A missing or damaged file, which gives None, may be made again. A newer one may not."""
        try:
            return cls.read(path)
        except NewerFormat:
            raise
        except (HowsureError, OSError):
            return None

    def write(self, path: Path) -> None:
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(self.model_dump(mode="json")), encoding="utf-8")


def _first_fault(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return repr(error)
    fault = error.errors()[0]
    return ": ".join([*map(str, fault["loc"]), fault["msg"]])
