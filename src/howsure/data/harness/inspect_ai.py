"""Inspect's logs: one JSON file, or a .eval archive with a JSON file for each sample."""

import json
import math
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

from howsure.data.formats.records import json_values
from howsure.data.formats.text import read_text
from howsure.data.harness.log import HarnessLog, Sample, assemble, category_in, stated_confidence
from howsure.data.limits import check_bytes
from howsure.data.reading import unless_damaged

Record = dict[str, Any]

_DAMAGED = "It is damaged, or is not an Inspect log. Copy it again."
_GRADES = {"c": 1.0, "yes": 1.0, "true": 1.0, "p": 0.5, "i": 0.0, "n": 0.0, "no": 0.0, "false": 0.0}


def read_json(path: Path) -> HarnessLog | None:
    log = next(json_values(read_text(path)))
    if not (isinstance(log, dict) and isinstance(log.get("eval"), dict) and "plan" in log):
        return None
    return _log(log["eval"], log.get("samples") or [])


def read_archive(path: Path) -> HarnessLog:
    # Inspect compresses with Zstandard, which zipfile reads from Python 3.14.
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile

    def member(name: str) -> Any:
        with unless_damaged(_DAMAGED):
            return json.loads(archive.read(name))

    with unless_damaged(_DAMAGED):
        archive = zipfile.ZipFile(path)
    with archive:
        check_bytes(sum(each.file_size for each in archive.infolist()))
        # A retried sample is stored again under the same name, and the later one counts.
        names = dict.fromkeys(archive.namelist())
        # An unfinished run has no header yet.
        header = "header.json" if "header.json" in names else "_journal/start.json"
        samples = (name for name in names if Path(name).match("samples/*.json"))
        return _log(member(header)["eval"], map(member, samples))


def _log(about: Record, records: Iterable[Record]) -> HarnessLog:
    samples = {
        (isinstance(record["id"], str), record["id"], record["epoch"]): _sample(record, about)
        for record in records
    }
    ordered = sorted(samples.items())
    if any(epoch > 1 for _, _, epoch in samples):
        for (_, name, epoch), sample in ordered:
            sample.texts.update(id=f"{name}_epoch_{epoch}", group=name)
    return assemble([sample for _, sample in ordered], about["model"])


def _sample(record: Record, about: Record) -> Sample:
    attachments = record.get("attachments") or {}
    choices = (record.get("output") or {}).get("choices")
    choice: Record = choices[0] if choices else {"message": {"content": ""}}
    response = _text(choice["message"]["content"], attachments)
    question = record["input"]
    if isinstance(question, list):
        asked = [message["content"] for message in question if message["role"] == "user"]
        question = asked[-1] if asked else ""
    texts = {
        "id": record["id"],
        "category": category_in(record.get("metadata") or {}, about["task"]),
        "question": _text(question, attachments),
        "response": response,
    }
    if error := record.get("error"):
        return Sample(texts | {"error": error["message"]}, {}, {})
    tokens = (choice.get("logprobs") or {}).get("content") or []
    return Sample(texts, _scores(record), stated_confidence(response) | _token_signals(tokens))


def _text(content: str | list[Record], attachments: Mapping[str, str]) -> str:
    if isinstance(content, list):
        parts = (part["text"] for part in content if part["type"] == "text")
        return "\n".join(_text(part, attachments) for part in parts)
    return attachments.get(content.removeprefix("attachment://"), content)


def _scores(record: Record) -> dict[str, float]:
    scores: dict[str, float] = {}
    for scorer, score in (record.get("scores") or {}).items():
        if isinstance(value := score["value"], dict):
            scores |= {f"{scorer}.{part}": _number(mark) for part, mark in value.items()}
        else:
            scores[scorer] = _number(value)
    return scores


def _number(value: object) -> float:
    """As Inspect's `value_to_float`, except that what it can't read is missing and not wrong."""
    text = str(value).lower()
    try:
        return _GRADES[text] if text in _GRADES else float(text)
    except ValueError:
        return math.nan


def _token_signals(tokens: list[Record]) -> dict[str, float]:
    if not tokens:
        return {}
    chosen = [token["logprob"] for token in tokens]
    signals = {
        "tokens_sum": sum(chosen),
        "tokens_mean": fmean(chosen),
        "tokens_min": min(chosen),
        "tokens_length": len(chosen),
    }
    rivals = (sorted(top["logprob"] for top in token.get("top_logprobs") or []) for token in tokens)
    if margins := [math.exp(top[-1]) - math.exp(top[-2]) for top in rivals if len(top) > 1]:
        signals["tokens_margin"] = min(margins)
    return signals
