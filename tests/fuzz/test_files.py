"""Users' files: each is read whole and sound, or refused with a message."""

import io
import json
import math
import zipfile
from contextlib import suppress
from functools import cache
from importlib.resources import files

import pandas as pd
import pytest

from howsure import HowsureError
from howsure.data.harness import read_harness_log
from howsure.data.questions import Question, read_questions
from howsure.data.tables import read_table, write_table
from howsure.data.values import as_labels, as_numbers
from howsure.prompts import Prompting, load_style, pose
from tests.data.test_harness import ABOUT, generated, sample, scored
from tests.fuzz.mutation import fuzzed, misshapen, mutated

CHAT = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [{"text": "Hi?"}]}]
RECORDS = [
    {"id": 1, "question": 'Who wrote "Emma"?', "answer": ["Austen", "Jane"], "category": "Art"},
    {"id": 2, "question": "Which;\nof these?", "answer": "B", "options": {"A": "1,5", "B": "2"}},
    {"id": 3, "question": CHAT, "answer": {"value": 1.5, "aliases": ["3/2"]}, "group": 7},
    {"id": 4, "question": "Sum?", "answer": "2", "options": "1|2", "response": "B", "correct": 1},
]


@cache
def written(folder, suffix):
    write_table(read_table(RECORDS), folder / f"sample{suffix}")
    return (folder / f"sample{suffix}").read_bytes()


def check_questions(source, folder):
    """Whatever is accepted can be put to a model, and written in the answers."""
    try:
        table = read_table(source, expect=["question", "answer"])
        write_table(table, folder / "copy.jsonl")
        questions = read_questions(source)
    except HowsureError as error:
        assert len(str(error)) < 3_000  # noqa: PT017
        return
    assert len({question.id for question in questions}) == len(table)
    for question in questions:
        assert question.text.strip()
        assert " ".join([pose(question), question.id, *question.answers]).encode()
        if question.options:
            assert all(f"\n({letter}) " in pose(question) for letter in question.answers)


def mutated_member(content, random):
    """Damage that the archive's own checksums don't show."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(out := io.BytesIO(), "w") as new,
    ):
        chosen = random.choice([*old.namelist(), *["xl/worksheets/sheet1.xml"] * 10])
        for name in old.namelist():
            new.writestr(
                name, mutated(old.read(name), random) if name == chosen else old.read(name)
            )
    return out.getvalue()


@fuzzed(300)
def test_a_damaged_table(random, folder):
    suffix = random.choice([".csv", ".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx"])
    damage = random.choice([mutated, mutated_member]) if suffix == ".xlsx" else mutated
    (path := folder / f"questions{suffix}").write_bytes(damage(written(folder, suffix), random))
    check_questions(path, folder)


@fuzzed(150)
def test_records_of_any_shape(random, folder):
    records = misshapen(misshapen(RECORDS, random), random)
    (path := folder / "questions.json").write_text(json.dumps(records))
    check_questions(random.choice([path, records]), folder)


@fuzzed(150)
def test_cells_with_any_text(random, folder):
    written(folder, ".csv")
    cells = read_table(folder / "sample.csv").to_dict("records")
    row = random.choice(cells)
    name = random.choice([name for name, cell in row.items() if isinstance(cell, str)])
    row[name] = mutated(row[name], random)
    check_questions(cells, folder)


@fuzzed(500)
def test_a_number_is_read_as_python_would_or_is_refused(random, folder):
    cell = random.choice(["0.85", "-1,234.5", "12%", "1e-3", "yes", "1.0"])
    cell = random.choice([mutated(cell, random), misshapen(cell, random)])
    with suppress(HowsureError):
        [number, _] = as_numbers(pd.Series([cell, 0.25], dtype=object))
        assert not math.isinf(number)
        with suppress(ValueError, TypeError):
            assert number == pytest.approx(float(cell), nan_ok=True)
    with suppress(HowsureError):
        assert as_labels(pd.Series([cell], dtype=object)).fillna(0).isin([0, 1]).all()


@fuzzed(300)
def test_an_evaluation_log_of_any_shape(random, folder):
    top = [{"logprob": -0.1}, {"logprob": -3.0}]
    logprobs = {"content": [{"logprob": -0.1, "top_logprobs": top}]}
    samples = [
        sample(1, logprobs=logprobs),
        sample(2, {"a": "I"}, [{"type": "text", "text": "No"}]),
    ]
    kind = random.choice(["jsonl", "json", "eval"])
    path = folder / f"samples_quiz.{kind}"
    if kind == "jsonl":
        options = {("Q:", " red"): 0.1, ("Q:", " blue"): 0.3}
        records = [scored(options, acc_norm=1.0), generated(1, "Confidence: 7", acc_norm=0)]
        path.write_text("\n".join(map(json.dumps, misshapen(records, random))))
    elif kind == "json":
        log = {"version": 2, "eval": ABOUT, "plan": {}, "samples": samples}
        path.write_text(json.dumps(misshapen(log, random)))
    else:
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(zipfile.ZipInfo("header.json"), json.dumps({"eval": ABOUT}))
            archive.writestr(zipfile.ZipInfo("samples/1.json"), json.dumps(samples[0]), 8)
        path.write_bytes(mutated(path.read_bytes(), random))
    with suppress(HowsureError):
        if log := read_harness_log(path):
            assert log.table["correct"].dropna().isin([0, 1]).all()
            assert (log.model or "unknown").encode()
            write_table(log.table, folder / "copy.csv")
            assert len(read_table(folder / "copy.csv")) == len(log.table)


@fuzzed(300)
def test_a_style_that_is_accepted_asks_the_question(random, folder):
    style = files("howsure.prompts").joinpath(random.choice(["brief.toml", "paper.toml"]))
    (path := folder / "style.toml").write_bytes(mutated(style.read_bytes(), random))
    with suppress(HowsureError):
        prompting, question = Prompting(style=load_style(path)), Question("Who wrote $Emma?")
        for request in (prompting.answer(question), prompting.reflection(question, "a", "b")):
            assert question.text in request.messages[-1].content
        assert Prompting.model_validate_json(prompting.model_dump_json()) == prompting


@pytest.mark.parametrize("cell", [10**400, "1" + "\u0316\u0301" * 200_000], ids=["huge", "accents"])
def test_cells_that_are_no_numbers(cell):
    with pytest.raises(HowsureError, match="Data row 2"):
        as_numbers(pd.Series([1, cell], dtype=object))


def test_a_long_run_of_accents_is_read(tmp_path):
    (path := tmp_path / "q.csv").write_text(
        "question,answer\nZ" + "\u0316\u0301" * 200_000 + ",e\u0301"
    )
    [question] = read_questions(path)
    assert (question.text.count("\u0316"), question.answers) == (200_000, ("é",))


@pytest.mark.parametrize(
    ("suffix", "old", "new"),
    [(".parquet", b"Austen", b"Aust\xff\xfe"), (".xlsx", b"PK\1\2\x14\3\x14", b"PK\1\2\x14\3\xff")],
)
def test_damage_that_a_library_names_in_its_own_way(tmp_path, suffix, old, new):
    (path := tmp_path / f"q{suffix}").write_bytes(written(tmp_path, suffix).replace(old, new))
    with pytest.raises(HowsureError, match="It is damaged"):
        read_table(path)
