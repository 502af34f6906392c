"""Opening whatever a directory holds that can answer questions."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from howsure.analysis.directory import CALIBRATOR, LABELS
from howsure.files import user_path
from howsure.runs.answering import CalibratedModel
from howsure.runs.options import Connection
from howsure.runs.trained import adapter_folders, find_adapter

if TYPE_CHECKING:
    from howsure.introspection.answering import IntrospectiveModel


def load(directory: str | Path, **connection: Any) -> "CalibratedModel | IntrospectiveModel":
    """The model of a finished run, or of a trained adapter, ready for new questions.

    The options are `base_url` (if the server has moved), `concurrency`, `timeout`, `device` and
    `progress`.
    """
    directory, options = user_path(directory), Connection.checked(**connection)
    is_introspective = adapter_folders(directory) or (directory / LABELS).exists()
    if is_introspective and not (directory / CALIBRATOR).exists():
        from howsure.introspection.answering import IntrospectiveModel

        return IntrospectiveModel(find_adapter(directory), options)
    return CalibratedModel(directory, options)
