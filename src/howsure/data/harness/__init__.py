"""Logs of lm-evaluation-harness and Inspect, as tables. Neither package is needed."""

import re
from pathlib import Path

import pandas as pd

from howsure.data.cells import quoted
from howsure.data.harness import inspect_ai, lm_eval
from howsure.data.harness.log import HarnessLog
from howsure.data.reading import reading
from howsure.errors import HowsureError
from howsure.files import user_path

__all__ = ["HarnessLog", "read_harness_log"]

_BYTES_SAMPLED = 1 << 20
_LOG_NAMES = ("samples_*.jsonl", "*.eval")
# Inspect follows the time and the task with a random id.
_TIME_STAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d.+-]++|_[A-Za-z\d]{22}$")


def read_harness_log(path: str | Path) -> HarnessLog | None:
    """The samples in a log or a folder of logs, or None if `path` is something else."""
    if user_path(path).is_dir():
        return _read_folder(user_path(path))
    suffix = Path(path).suffix.lower()
    if suffix not in {".eval", ".json", ".jsonl"}:
        return None
    with reading(path) as file:
        try:
            return inspect_ai.read_archive(file) if suffix == ".eval" else _read_json(file)
        except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
            raise HowsureError(
                f"It looks like an evaluation log, but a sample has another layout ({error!r}). "
                "Export the samples as a table with a column of labels and one for each signal."
            ) from error


def _read_folder(folder: Path) -> HarnessLog | None:
    """Both harnesses write a file for each task, so one evaluation is often many files."""
    files = sorted(file for name in _LOG_NAMES for file in folder.glob(name) if file.is_file())
    logs = {file.stem: log for file in files if (log := read_harness_log(file))}
    if len(models := {log.model for log in logs.values()} - {None}) > 1:
        raise HowsureError(
            f"{folder} has logs of {', '.join(sorted(map(quoted, models)))}, and a calibrator "
            "belongs to one model. Name one file, or a folder with one model's logs."
        )
    if not logs:
        return None
    signals = list(dict.fromkeys(name for log in logs.values() for name in log.signals))
    tables = [_named_apart(log.table, name) for name, log in logs.items()]
    return HarnessLog(pd.concat(tables, ignore_index=True), signals, next(iter(models), None))


def _named_apart(table: pd.DataFrame, name: str) -> pd.DataFrame:
    """Each log numbers its samples from the start. The time is left out, so that runs pair up."""
    task = _TIME_STAMP.sub("", name).removeprefix("samples_").strip("_")
    numbered = [column for column in ("id", "group") if column in table]
    return table.assign(**{column: f"{task}/" + table[column] for column in numbered})


def _read_json(path: Path) -> HarnessLog | None:
    with path.open("rb") as file:
        start = file.read(_BYTES_SAMPLED)

    def has(*keys: bytes) -> bool:
        return all(re.search(rb'"%b"\s*+:' % key, start) for key in keys)

    if has(b"doc_id", b"resps", b"filtered_resps"):
        return lm_eval.read(path)
    if has(b"version", b"eval", b"task", b"model"):
        return inspect_ai.read_json(path)
    if has(b"results", b"configs", b"n-shot"):
        raise HowsureError(
            "It holds only the totals of an lm-evaluation-harness run. "
            "Give a samples_*.jsonl file, which --log_samples writes beside it."
        )
    return None
