"""A damaged or newer stored file gives one message, changes nothing, and has a cure that works."""

import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest

import howsure
from howsure import analysis, introspection
from howsure.analysis.refits import Refits
from howsure.data.tables import write_table
from howsure.runs.store import Store
from tests.fake_server import FakeServer, completion, last_turn, sums
from tests.fuzz.mutation import TIMES, misshapen
from tests.introspection.test_formats import FORMAT_1

RUN = "run sums.csv --model fake --base-url {url} --style brief --method platt --out "
FIT = "fit signals.csv --signal stated --method platt --out "
LABEL = "introspect label sums.csv --limit 5 --model fake --base-url {url} --out "
ASK_MANY = "ask run --file sums.csv --out "
TRAIN = "introspect train labels --model base --epochs 0.1 --device cpu"
EVALUATE = "introspect evaluate labels --device cpu"
READ_A_RUN = ["report run", "compare run fit", "predict run signals.csv --to-label 3 --out p.csv"]
USE_AN_ADAPTER = ["ask labels Who?", EVALUATE, RUN + "new --adapter labels", TRAIN]
ADAPTER = "labels/adapters/default"

# Each file, with the commands that read it or would replace it.
COMMANDS = {
    "run/run.sqlite": [RUN + "run", RUN + "run --dry-run"],
    "run/calibrator.json": [
        RUN + "run",
        "ask run Who?",
        "effects run",
        "serve run --port 0",
        *READ_A_RUN,
    ],
    "run/answers.csv": [RUN + "run", *READ_A_RUN],
    "fit/calibrator.json": [FIT + "fit", "report fit", "predict fit signals.csv --out p.csv"],
    "fit/answers.csv": [FIT + "fit", "report fit"],
    "probed/vectors.npz": [RUN + "probed", "report probed", "compare probed run"],
    "run/refits.json": [RUN + "run", "ask run Who?"],
    "asked.partial": [
        ASK_MANY + "asked.csv",
        "grade sums.csv --response id --gold question --judge fake --judge-base-url {url} "
        "--out asked.csv",
    ],
    "counted/labels.sqlite": [LABEL + "counted"],
    "counted/labels.json": [
        LABEL + "counted",
        "introspect train counted",
        "introspect evaluate counted",
        "reproduce introspection --labels counted --out new",
    ],
    f"{ADAPTER}/howsure.json": USE_AN_ADAPTER,
    f"{ADAPTER}/adapter_model.safetensors": USE_AN_ADAPTER,
    f"{ADAPTER}/head.safetensors": USE_AN_ADAPTER,
    f"{ADAPTER}/adapter_config.json": ["ask labels Who? --device cpu"],
    "labels/evaluations/default-auto-test.json": [EVALUATE],
    "reproduction/responses.json": [
        "review reproduction",
        "reproduce introspection --model base --out reproduction",
    ],
    "reproduction/review/ratings/a--model-e9b96f94.json": [
        "review reproduction",
        "review reproduction --rater 'a model'",
    ],
}
# What the message says to do: what to move away, what to repeat, and what then works again.
CURES = [
    ("run/run.sqlite", None, RUN + "new", "report new"),
    ("run/calibrator.json", "run/calibrator.json", RUN + "run", "report run"),
    ("run/answers.csv", "run/answers.csv", RUN + "run", "report run"),
    ("fit/calibrator.json", None, FIT + "new", "report new"),
    ("probed/vectors.npz", "probed/vectors.npz", RUN + "probed", "report probed"),
    ("asked.partial", None, ASK_MANY + "new.csv", "--version"),
    ("counted/labels.json", "counted/labels.json", LABEL + "counted", LABEL + "counted"),
    (f"{ADAPTER}/head.safetensors", ADAPTER, TRAIN, "ask labels Who?"),
    ("labels/evaluations/default-auto-test.json", "labels/evaluations", EVALUATE, EVALUATE),
    (
        "reproduction/review/ratings/a--model-e9b96f94.json",
        "reproduction/review/ratings",
        "review reproduction",
        "--version",
    ),
]


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def empty(path):
    path.write_bytes(b"")


def flip(path):
    """Eight bytes in every hundred, after a first sixteen that still name the format."""
    content = path.read_bytes()
    path.write_bytes(bytes(b ^ 0xFF if 16 <= n % 100 < 24 else b for n, b in enumerate(content)))


def put_a_folder(path):
    path.unlink()
    path.mkdir()


def rewrite(path, *, sql, arrays, fields):
    if path.suffix in (".sqlite", ".partial"):
        with closing(sqlite3.connect(path)) as database:
            database.executescript(sql)
    elif path.suffix == ".npz":
        with np.load(path) as old:
            new = arrays(dict(old))
        np.savez(path, **new)
    else:
        path.write_text(json.dumps(fields(json.loads(path.read_text()))))


def a_field(content):
    return "digest" if "digest" in content else list(content)[-1]


def make_newer(path):
    def newer(old):
        return {"format_version": 2}

    rewrite(path, sql="PRAGMA user_version = 2", arrays=newer, fields=newer)


def drop_a_field(path):
    def shorter(old):
        return {key: old[key] for key in old if key != a_field(old)}

    rewrite(path, sql="DROP TABLE verdicts", arrays=shorter, fields=shorter)


def change_a_type(path):
    def changed(old):
        return old | {a_field(old): [["text"]]}

    sql = "UPDATE calls SET reply = '[]'; ALTER TABLE calls RENAME COLUMN retries TO other"
    rewrite(path, sql=sql, arrays=changed, fields=changed)


def damages_of(name):
    damages = [truncate, empty, flip, put_a_folder]
    if name.endswith(".partial"):  # An empty one is what a stop before the first reply leaves.
        damages.remove(empty)
    if name == "run/answers.csv":  # The user may delete its rows; see below.
        damages.remove(truncate)
    if name.endswith("refits.json"):  # It needs no field but its version.
        return [*damages, make_newer, change_a_type]
    is_versioned = not name.endswith((".csv", ".safetensors", "adapter_config.json"))
    return damages + [make_newer, drop_a_field, change_a_type] * is_versioned


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """A folder with a stored file of every kind, and the server that they belong to."""
    folder = shutil.copytree(FORMAT_1, tmp_path_factory.mktemp("stored") / "whole")
    write_table(pd.DataFrame(sums(24)), folder / "sums.csv")
    with FakeServer() as server:
        server.behave = lambda body: None if "What is" in last_turn(body) else completion("No.")
        model = {"model": "fake", "base_url": server.url, "style": "brief"}
        answers = howsure.run(sums(24), out=folder / "run", method="platt", **model).answers
        write_table(answers, folder / "signals.csv")
        howsure.fit(answers, signals="stated", method="platt", out=folder / "fit")
        shutil.copytree(folder / "run", folder / "probed")
        states = list(np.random.default_rng(0).normal(size=(24, 3)))
        analysis.calibrate(answers.assign(probe=states), signals=["probe"], out=folder / "probed")
        Refits().write(folder / "run/refits.json")
        introspection.label(sums(24), out=folder / "counted", limit=5, **model)
        for path in (folder / "asked.partial", folder / "labels/labels.sqlite"):
            with Store(path):
                pass
        yield folder, server


@pytest.fixture
def howsure_does(whole, tmp_path, monkeypatch, command):
    """Runs a command line in a copy of that folder."""
    monkeypatch.chdir(shutil.copytree(whole[0], tmp_path / "copy"))
    return lambda line: command(*shlex.split(line.format(url=whole[1].url)))


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def skip_without_training(name):
    if name.startswith("labels/") or name.endswith("labels.json"):
        pytest.importorskip("trl")


@pytest.mark.parametrize("name", COMMANDS)
def test_one_message_and_nothing_changes(howsure_does, whole, name):
    skip_without_training(name)
    path, calls = Path(name), len(whole[1].bodies)
    content = path.read_bytes()
    for damage in damages_of(name):
        damage(path)
        before = snapshot()
        for line in COMMANDS[name]:
            status, out, err = howsure_does(line)
            case = f"{damage.__name__}, then {line}: {err}"
            assert (status, out, err.count("Error: ")) == (2, "", 1), case
            assert (ADAPTER if ADAPTER in name else name) in err, case
            assert ("Upgrade" in err) == (damage is make_newer), case
            assert snapshot() == before, case
        if path.is_dir():
            path.rmdir()
        path.write_bytes(content)
    assert len(whole[1].bodies) == calls


@pytest.mark.parametrize(("name", "moved", "repeated", "then"), CURES)
def test_the_cure_works(howsure_does, name, moved, repeated, then):
    skip_without_training(name)
    flip(Path(name))
    assert ("move " if moved else "another --out") in howsure_does(COMMANDS[name][-1])[2]
    if moved:
        Path(moved).rename("moved away")
    for line in (repeated, then):
        status, _, err = howsure_does(line)
        assert status == 0, err


def test_answers_that_lost_rows_give_no_figures_until_the_run_restores_them(howsure_does):
    path = Path("run/answers.csv")
    content = path.read_bytes()
    write_table(pd.read_csv(path)[:20], path)
    assert "It has 20 of its 24 rows" in howsure_does("report run")[2]
    assert howsure_does(RUN + "run")[0] == 0
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("run/calibrator.json", "predict run signals.csv --out p.csv --json"),
        ("run/calibrator.json", "ask run 'What is 5 plus 1000?' --base-url {url} --json"),
        ("reproduction/responses.json", "review reproduction --json"),
        ("reproduction/review/ratings/a--model-e9b96f94.json", "review reproduction --json"),
    ],
)
def test_any_field_of_another_shape_is_refused_or_harmless(howsure_does, name, line):
    content = json.loads(Path(name).read_text())
    for seed in range(25 * TIMES):
        Path(name).write_text(json.dumps(misshapen(content, Random(seed))))
        status, out, err = howsure_does(line)
        assert (status, bool(out)) in [(0, True), (2, False)], (seed, err)
