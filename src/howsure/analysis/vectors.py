"""Signals that are vectors. answers.csv has their probe's score, and vectors.npz the vectors."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from howsure.analysis.directory import VECTORS
from howsure.errors import HowsureError
from howsure.files import replacing
from howsure.versioned import check_version, reading_stored

FORMAT_VERSION = 1
_REMAKE = "repeat the `howsure run` that made it, which needs no new calls"

Vectors = Mapping[str, pd.Series]
"""By signal, with the index of the answers table."""


def save_vectors(vectors: Vectors, ids: pd.Series, directory: Path) -> None:
    arrays = {"format_version": np.array(FORMAT_VERSION)}
    for name, cells in vectors.items():
        present = cells.dropna()
        arrays[f"ids/{name}"] = ids[present.index].to_numpy(str)
        arrays[f"vectors/{name}"] = np.stack(present.tolist())
    if vectors:
        with replacing(directory / VECTORS) as scratch:
            np.savez(scratch, allow_pickle=False, **arrays)


def read_vectors(directory: Path) -> dict[str, dict[str, np.ndarray]]:
    """By signal, and then by id."""
    path = directory / VECTORS
    with (
        reading_stored(path, f"move it away and {_REMAKE}"),
        path.open("rb") as file,
        np.load(file, allow_pickle=False) as arrays,
    ):
        check_version(path, arrays["format_version"].item(), FORMAT_VERSION)
        names = {key.partition("/")[2] for key in arrays} - {""}
        return {
            name: dict(zip(arrays[f"ids/{name}"], _matrix(arrays[f"vectors/{name}"]), strict=True))
            for name in names
        }


def load_vectors(names: list[str], ids: pd.Series, directory: Path) -> Vectors:
    if not names:
        return {}
    by_id = read_vectors(directory) if (directory / VECTORS).exists() else {}
    if not by_id.keys() >= set(names):
        raise HowsureError(
            f"{directory / VECTORS} is missing, or is another run's. Restore it, or {_REMAKE}."
        )
    return {
        name: pd.Series([by_id[name].get(each) for each in ids], ids.index, dtype=object)
        for name in names
    }


def _matrix(array: np.ndarray) -> np.ndarray:
    if array.ndim != 2 or array.dtype.kind not in "fiu":
        raise ValueError("its vectors are not rows of numbers")
    return array
