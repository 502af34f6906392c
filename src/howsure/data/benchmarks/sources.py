"""Fetching a benchmark's tables: one for each of its parts, or else one for each file."""

import logging
from collections.abc import Iterator
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from howsure.data.benchmarks.benchmark import Benchmark
from howsure.errors import HowsureError, missing_extra

logger = logging.getLogger(__name__)


def from_hub(benchmark: Benchmark, split: str) -> Iterator[tuple[str | None, pd.DataFrame]]:
    local = f"name a local copy, as {benchmark.name}=FOLDER"
    if benchmark.hub is None:
        raise HowsureError(
            f"{benchmark.title} can't be downloaded. Build its files with its authors' code, "
            f"then {local}."
        )
    if not find_spec("datasets"):
        raise HowsureError(
            f"{missing_extra(f'Downloading {benchmark.title}', 'benchmarks')}\nOr {local}."
        )
    from datasets import load_dataset

    split = benchmark.hub_test_split if split == "test" else split
    for part in benchmark.parts or [None]:
        try:
            rows = load_dataset(benchmark.hub, part or benchmark.hub_config, split=split)
        except Exception as error:  # of the hub, its HTTP client, Arrow or the disk
            cause = " ".join(str(error).split())[:200].rstrip(".")
            raise HowsureError(
                f"Can't load {benchmark.hub} from the Hugging Face hub: {cause}. "
                f"Check the connection, or {local}."
            ) from error
        yield part, rows.to_pandas()


def in_copy(benchmark: Benchmark, split: str, copy: Path) -> list[tuple[str | None, Path]]:
    """`copy` is a file, the benchmark's folder, or a folder that holds one of its name."""
    if not copy.exists():
        raise HowsureError(f"There is no copy of {benchmark.title} at {copy}. Check the path.")
    if copy.is_file() and not benchmark.parts:
        return [(None, copy)]
    patterns = [
        (part, pattern.format(part=part))
        for part in benchmark.parts or [None]
        for pattern in benchmark.files[split]
    ]
    roots = (copy / benchmark.name, copy)
    folders = (root / folder for root in roots for folder in (*benchmark.folders, "."))
    listings = [[copy]] if copy.is_file() else (sorted(folder.glob("*")) for folder in folders)
    found = next(filter(None, (_matching(patterns, paths) for paths in listings)), [])
    if not found:
        raise HowsureError(
            f"{copy} has no {split} split of {benchmark.title}. "
            f"Name the folder with its files, such as {patterns[0][1]}."
        )
    if len(found) < len(benchmark.parts) and copy.is_dir():
        logger.warning(
            f"{copy} has {len(found)} of the {len(benchmark.parts)} parts of {benchmark.title}."
        )
    return found


def _matching(
    patterns: list[tuple[str | None, str]], paths: list[Path]
) -> list[tuple[str | None, Path]]:
    return [
        (part, path)
        for part, pattern in patterns
        for path in paths
        if fnmatch(path.name.lower(), pattern.lower())
    ]
