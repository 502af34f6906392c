import json
import math

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from howsure import HowsureError
from howsure.cli.reproduce import show_reproduction
from howsure.experiments.reproduction import Reproduction
from howsure.experiments.tables import Figure, Row, Table
from howsure.metrics import Estimate

MARKUP = "=<script>x</script> | *a* [b](c) [red]"


def reproduction(out, text=MARKUP):
    rows = [
        Row("measured", [Figure(Estimate(0.031, -0.01, 0.07), paper=0.028), text]),
        Row("absent", [Figure(math.nan, remark="too few"), "plain"]),
    ]
    table = Table("one", "Table 1", ["Method", "Skill", "Example"], rows, note=text)
    return Reproduction("A paper", ["Model: tiny"], [table], out)


def test_every_form_has_the_measured_figure_and_the_papers(tmp_path, capsys):
    made = reproduction(tmp_path)
    made.write()
    assert "| 3.1% (-1.0% to 7.0%) [paper: 2.8%] |" in (tmp_path / "tables.md").read_text()
    cells = pd.read_csv(tmp_path / "tables.csv")
    assert cells.loc[0, ["value", "low", "high", "paper"]].tolist() == [0.031, -0.01, 0.07, 0.028]
    assert cells.loc[1, "text"] == "'" + MARKUP
    page = BeautifulSoup(made.report_path.read_text(), "html.parser")
    assert [cell.text for cell in page("td")[:2]] == ["3.1%(-1.0% to 7.0%)[paper: 2.8%]", MARKUP]

    show_reproduction(made, as_json=True)
    rows = json.loads(capsys.readouterr().out)["tables"]["one"]["rows"]
    assert rows[0]["cells"]["Skill"]["paper"] == 0.028
    assert rows[1]["cells"]["Skill"]["value"] is None
    show_reproduction(made, as_json=False)
    shown = capsys.readouterr().out
    assert "[paper: 2.8%]" in shown
    assert shown.count(MARKUP) == 2


@given(st.text(alphabet="ab1 \n\\`*_<>|~$&#[]():!-+=;", min_size=1).filter(str.strip))
@example(MARKUP)
def test_text_stays_text_in_a_markdown_cell(tmp_path_factory, text):
    out = tmp_path_factory.getbasetemp() / "markdown"
    reproduction(out, text).write()
    html = MarkdownIt().enable(["table", "strikethrough"]).render((out / "tables.md").read_text())
    cell = BeautifulSoup(html, "html.parser")("td")[2]
    assert (cell.text, cell.find()) == (" ".join(text.split()), None)


def test_a_runs_report_is_not_overwritten(tmp_path):
    (tmp_path / "calibrator.json").write_text("{}")
    with pytest.raises(HowsureError, match="another --out"):
        reproduction(tmp_path).write()
