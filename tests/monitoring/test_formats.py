"""Files that a release has stored must open in every later one. Never regenerate these."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import howsure

FORMAT_1 = Path(__file__).with_name("format_1")


@pytest.fixture
def served(tmp_path):
    directory = shutil.copytree(FORMAT_1, tmp_path / "run")
    with closing(sqlite3.connect(directory / "served.sqlite")) as database:
        database.executescript((directory / "served.sql").read_text())
    return directory


def test_a_refit_and_feedback_of_format_1_are_whole(served):
    rated = howsure.predict(served, [{"stated": 0.8, "category": "small"}])
    assert rated["probability"][0] == pytest.approx(0.961476, abs=1e-6)
    assert howsure.draw_audits(served, 0)["question"][0] == "What is 214 plus 1000?"
    assert howsure.refit(served, force=True).result.rows == 108
    howsure.undo_refit(served)
    howsure.undo_refit(served)
    counts = {"answers": 116, "audits": 108, "audits_waiting": 2, "volunteered": 6}
    assert howsure.drift(served).counts == counts


def newer(path):
    if path.suffix == ".json":
        path.write_text('{"format_version": 2}')
        return
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


@pytest.mark.parametrize("name", ["served.sqlite", "refits.json"])
@pytest.mark.parametrize(("harm", "message"), [(newer, "Upgrade"), (cut_short, "is damaged")])
def test_a_newer_or_damaged_file_is_named_and_kept(served, command, name, harm, message):
    def contents():
        return {path: path.read_bytes() for path in served.rglob("*") if path.is_file()}

    harm(served / name)
    before = contents()
    for action, *options in (
        ["drift"],
        ["report"],
        ["refit"],
        ["audits", "--out", served / "todo.csv"],
        ["serve", "--port", 0],
    ):
        status, _, err = command(action, served, *options)
        assert (status, name in err, message in err) == (2, True, True)
    assert contents() == before
