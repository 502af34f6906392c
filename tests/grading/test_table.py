import json

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from howsure.cli.grade import grade as command
from howsure.errors import HowsureError
from howsure.grading.json_field import json_field
from howsure.runs.grade_table import grade

CSV = "id,Reply,Gold\n007,It is Paris.,Paris\n008,NA,Rome\n009,Oslo,\n010,,Bern\n"


def run(tmp_path, *arguments):
    (tmp_path / "in.csv").write_text(CSV)
    app = typer.Typer()
    app.command()(command)
    paths = [str(tmp_path / "in.csv"), "--out", str(tmp_path / "out.csv")]
    return CliRunner().invoke(app, [*paths, "--response", "reply", "--gold", "gold", *arguments])


def test_the_command_adds_a_column_and_changes_no_cell(tmp_path):
    assert "1 of 3 responses are right" in run(tmp_path).stdout
    written = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    added = ["correct", "1", "0", "", "0"]
    assert written == [f"{row},{cell}" for row, cell in zip(CSV.splitlines(), added, strict=True)]


def test_the_command_prints_json(tmp_path):
    result = json.loads(run(tmp_path, "--json").stdout)
    assert (result["rows"], result["graded"], result["accuracy"]) == (4, 3, 1 / 3)


def verdicts(columns, **named):
    return grade(pd.DataFrame(columns), response="r", gold="g", **named)["correct"].tolist()


def test_lists_aliases_and_numbers():
    table = {"r": ["Bombay", "NYC", 7.0], "g": ['["Mumbai", "Bombay"]', "Gotham", 7]}
    assert verdicts(table | {"a": [None, ["NYC"], None]}, aliases="a") == [1, 1, 1]


def test_a_gold_column_of_positions_picks_among_the_options():
    table = {"r": ["A", "Paris", "A"], "g": [0, 1, 1], "o": ["Lyon|Paris"] * 3}
    assert verdicts(table, options="o") == [1, 1, 0]


def test_a_json_field_is_graded_alone(caplog):
    replies = ['{"city": "Paris", "not": "Lyon"}', '{"city": "Lyon", "not": "Paris"}', "Paris"]
    assert verdicts({"r": replies, "g": ["Paris"] * 3}, field="city") == [1, 0, 0]
    assert "count as wrong: 1" in caplog.text


@pytest.mark.parametrize(
    ("reply", "path", "value"),
    [
        ('Here:\n```json\n{"Result": {"n": 3}}\n```\nDone.', "result.n", "3"),
        ('{"items": ["a", "b"], "why": "cut sh', "items.1", "b"),
        ('{"items": ["a", "b"]}', "items", "a, b"),
        ('{"ok": false}', "ok", "False"),
        ('{"city": "Par', "city", None),
        ('<think>{"city": "Lyon"}</think>{}', "city", None),
        ('{"a":' * 5000, "a.b", None),
    ],
    ids=range(7),
)
def test_json_field(reply, path, value):
    assert json_field(reply, path) == value


def test_earlier_verdicts_are_kept(caplog):
    table = pd.DataFrame({"r": ["a"], "g": ["a"], "Correct": ["no"], "previous_correct": ["?"]})
    graded = grade(table, response="r", gold="g")
    assert graded.iloc[0].tolist() == ["a", "a", "no", "?", 1]
    assert "previous_previous_correct" in caplog.text
    assert "Correct" in table


@pytest.mark.parametrize(
    ("columns", "named", "cure"),
    [
        ({"r": ["a"]}, {}, "--gold"),
        ({"r": ["a"], "g": [None]}, {}, "is blank"),
        ({"r": ["a"], "g": ["a"]}, {"field": "city"}, "--field"),
        ({"r": ["a"], "g": ["a"]}, {"grader": "fuzzy"}, "lexical"),
    ],
)
def test_mistakes_are_named(columns, named, cure):
    with pytest.raises(HowsureError, match=cure):
        verdicts(columns, **named)


def test_a_file_with_decimal_commas_is_graded_like_the_clean_one(tmp_path):
    (tmp_path / "in.csv").write_text("said;gold\n1000;1.000\n1;1.000\n1.000;1.000\n2.5;2,5\n")
    graded = grade(tmp_path / "in.csv", response="said", gold="gold")
    assert (graded["correct"].tolist(), graded["gold"][0]) == ([1, 0, 1, 1], "1.000")
