"""The samples_*.jsonl files that lm-evaluation-harness writes with --log_samples."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from howsure.data.formats.records import read_records
from howsure.data.harness.log import HarnessLog, Sample, assemble, category_in, stated_confidence

Record = dict[str, Any]

_FILE_NAME = re.compile(r"(?:samples_)?(?P<task>.*?)(?:_(?P<time>\d{4}-\d\d-\d\dT[\d.-]++))?", re.S)
_QUESTION_FIELDS = ("question", "problem", "query", "input", "prompt", "goal", "sentence")
_PREFERRED_METRICS = ("acc", "acc_norm", "exact_match")


def read(path: Path) -> HarnessLog:
    name = _FILE_NAME.fullmatch(path.stem)
    assert name, "every part of the pattern is optional"
    # A document has one record for each filter, all about the same reply.
    documents: dict[tuple[object, object], list[Record]] = {}
    for record in read_records(path, expect=["doc_id"]):
        documents.setdefault((record["doc_id"], record.get("doc_hash")), []).append(record)
    field = _question_field([records[0].get("doc", {}) for records in documents.values()])
    samples = [_sample(records, name["task"], field) for records in documents.values()]
    return assemble(samples, _model(path.with_name(f"results_{name['time']}.json")))


def _model(results: Path) -> str | None:
    """Only the run's totals name the model, and they needn't have been kept."""
    with suppress(OSError, ValueError, AttributeError, RecursionError):
        return json.loads(results.read_bytes()).get("model_name")
    return None


def _question_field(docs: Sequence[Record]) -> str | None:
    """A field that tells the documents apart. In COPA, `question` is just "cause" or "effect"."""
    for field in _QUESTION_FIELDS:
        values = [doc.get(field) for doc in docs]
        if all(isinstance(value, str) for value in values) and 2 * len(set(values)) > len(values):
            return field
    return None


def _sample(records: Sequence[Record], task: str, question_field: str | None) -> Sample:
    record = records[0]
    doc = record.get("doc", {})
    requests = _requests(record)
    reply = record["resps"][0][0]
    if isinstance(reply, str):
        response, signals = reply, stated_confidence(reply)
    else:
        response, signals = _choice(record, requests)
    texts: dict[str, object] = {
        "id": record["doc_id"],
        "category": category_in(doc, task),
        "question": doc[question_field] if question_field else requests[0][0],
        "response": response,
    }
    scores = {
        f"{metric},{filtered['filter']}" if len(records) > 1 else metric: filtered[metric]
        for filtered in records
        for metric in _metrics(filtered)
    }
    return Sample(texts, scores, signals)


def _requests(record: Record) -> list[list[Any]]:
    """Each request's prompt, then its continuation or its settings."""
    arguments = record["arguments"]
    if isinstance(arguments, dict):
        return [list(request.values()) for request in arguments.values()]
    return arguments  # as older versions wrote them


def _metrics(record: Record) -> list[str]:
    names = record.get("metrics", [name for name in record if name != "doc_id"])
    ordered = dict.fromkeys([*_PREFERRED_METRICS, *names])
    return [name for name in ordered if isinstance(record.get(name), int | float)]


def _choice(record: Record, requests: list[list[Any]]) -> tuple[str, dict[str, float]]:
    """The option that the model prefers, and by how much. Nothing here depends on the target."""
    # Mutual information adds a request with no prompt for each option.
    count = sum(bool(request[0]) for request in requests) or len(requests)
    if count < 2:
        return "", {}  # The one continuation is the gold answer, so its likelihood is no signal.
    prompts, continuations = zip(*requests[:count], strict=True)
    options = continuations if len(set(continuations)) > 1 else prompts  # as in WinoGrande
    likelihoods = np.array([float(reply[0][0]) for reply in record["resps"][:count]])
    if "acc" not in record and "acc_norm" in record:
        likelihoods /= [max(len(option.removeprefix(" ")), 1) for option in options]

    log_shares = likelihoods - np.logaddexp.reduce(likelihoods)
    shares = np.exp(log_shares)
    runner_up, best = np.sort(shares)[-2:]
    signals = {
        "choice_probability": best,
        "choice_margin": best - runner_up,
        "choice_entropy": -shares[shares > 0] @ log_shares[shares > 0],
        "choice_log_likelihood": likelihoods.max(),
    }
    return options[likelihoods.argmax()], signals
