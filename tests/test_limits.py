"""Past a limit, a command refuses before it calls a model or writes anything."""

import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import howsure
from howsure import HowsureError, introspection, versioned
from howsure.data import limits
from howsure.data.tables import read_table, write_table
from howsure.prompts import load_style
from tests.fake_server import sums
from tests.runs.test_formats import FORMAT_1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": {"category": "id"}}, "1,001 categories, and the limit is 1,000"),
        ({"columns": {"question": "a." * 5_000}}, "There is no column"),
        ({"system": "x" * 5_000_001}, "--system should have at most 5000000 characters"),
        ({"system": "Bront\udceb"}, "--system should be a valid string"),
        ({"samples": 101}, "--samples should be less than or equal to 100"),
    ],
)
def test_a_run(run_on, server, tmp_path, options, message):
    with pytest.raises(HowsureError, match=message) as refusal:
        run_on(sums(1_001), **options)
    assert len(str(refusal.value)) < 300
    assert (server.bodies, list(tmp_path.iterdir())) == ([], [])


def test_a_batch(tmp_path):
    with pytest.raises(HowsureError, match="--batch-size should be less than or equal to 65536"):
        introspection.train(tmp_path, batch_size=10**30)


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_many_signals_are_fitted_quietly_and_too_many_are_refused(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 1_001))).add_prefix("s")
    labelled = table.assign(correct=[0, 1] * 15)
    with pytest.raises(HowsureError, match="1,001 signals"):
        howsure.fit(labelled, signals=list(table), out=tmp_path)
    assert howsure.fit(labelled, signals=list(table)[:110], method="platt", out=tmp_path).rows == 30


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * 1_000_001, "over the limit of 1 MB"),
        ("a = " + "[" * 5_000, "is not TOML"),
        ("answer_tokens = 1_000_001", "check answer_tokens"),
    ],
    ids=["size", "nesting", "tokens"],
)
def test_a_style(tmp_path, text, message):
    (tmp_path / "style.toml").write_text(text)
    with pytest.raises(HowsureError, match=message):
        load_style(tmp_path / "style.toml")


def test_stored_json(monkeypatch):
    monkeypatch.setattr(versioned, "MAX_STORED_BYTES", 100)
    with pytest.raises(HowsureError, match="over the limit"):
        howsure.load(FORMAT_1)


def test_a_repeated_text_counts_each_time_in_parquet(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    write_table(pd.DataFrame({"context": ["x" * 1_000] * 200}), tmp_path / "t.parquet")
    with pytest.raises(HowsureError, match="the limit is"):
        read_table(tmp_path / "t.parquet")


def test_a_repeated_text_counts_each_time_in_a_workbook(tmp_path, monkeypatch):
    """As Excel writes it, with the text in a list of its own."""
    write_table(pd.DataFrame({"context": [7] * 200}), tmp_path / "numbers.xlsx")
    with (
        zipfile.ZipFile(tmp_path / "numbers.xlsx") as old,
        zipfile.ZipFile(path := tmp_path / "t.xlsx", "w") as new,
    ):
        for name in set(old.namelist()) - {"xl/sharedStrings.xml"}:
            new.writestr(name, re.sub(rb't="n"><v>7', b't="s"><v>1', old.read(name)))
        texts = "".join(f"<si><t>{text}</t></si>" for text in ("context", "x" * 1_000))
        new.writestr("xl/sharedStrings.xml", f"<sst>{texts}</sst>")
    assert read_table(path)["context"].str.len().sum() == 200_000
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100_000)
    with pytest.raises(HowsureError, match="the limit is"):
        read_table(path)


def test_rows_count_and_the_lines_inside_their_cells_do_not(tmp_path, monkeypatch):
    for module in ("limits", "formats.delimited"):
        monkeypatch.setattr(f"howsure.data.{module}.MAX_CELLS", 50)
    write_table(pd.DataFrame({"id": range(20), "response": "Step.\n" * 9}), tmp_path / "t.csv")
    assert len(read_table(tmp_path / "t.csv")) == 20
    for ending in ("\n", "\r"):
        (tmp_path / "t.csv").write_text(f"id,response{ending}" + f"1,a{ending}" * 30)
        with pytest.raises(HowsureError, match="31 rows"):
            read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("name", ["", "a\udcff", "a\nb"])
def test_a_garbled_model_name_is_refused(run_on, name):
    with pytest.raises(HowsureError, match="can't be a model's name"):
        run_on(sums(30), model=name)
