import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from howsure import analysis
from howsure.analysis.predicting import rate_table
from howsure.errors import HowsureError


@pytest.mark.filterwarnings("ignore:.*is missing")
def test_cells_and_order_are_unchanged_and_nothing_abstains_without_a_target(run, tmp_path):
    rows = [
        ["note", "Stated", "reflected", "category"],
        ["007", "90%", "0.50", "ART "],
        ["NA", "10%", "", "art"],
        ["1e3", "90%", "0.5", "art"],
    ]
    (tmp_path / "new.csv").write_text("\n".join(map(",".join, rows)))
    analysis.predict(run.directory, tmp_path / "new.csv", out=tmp_path / "rated.csv")
    header, *rated = csv.reader((tmp_path / "rated.csv").read_text().splitlines())
    assert [header[:4], *(row[:4] for row in rated)] == rows
    assert header[4:] == ["probability", "abstain"]
    assert float(rated[0][4]) == float(rated[2][4]) > float(rated[1][4])
    assert {row[5].lower() for row in rated} == {"false"}


def test_a_frame_keeps_its_index(run):
    frame = pd.DataFrame({"stated": [0.9, 0.2], "reflected": 0.5, "category": "art"}, [7, 3])
    assert analysis.predict(run.directory, frame).index.tolist() == [7, 3]


def test_a_signal_called_probability_is_kept_and_not_confused_with_ours(make_answers, quick_fit):
    table = make_answers(100).rename(columns={"stated": "probability"})
    out = quick_fit(table, signals="probability", category="").directory
    with pytest.warns(UserWarning, match="kept as 'input_probability'"):
        rated = analysis.predict(out, table)
    assert rated["input_probability"].tolist() == table["probability"].tolist()
    again = rate_table(out, rated, None).table
    assert again["probability"].tolist() == rated["probability"].tolist()


@pytest.mark.parametrize(("fitted", "given", "doubts"), [(1, 100, 1), (100, 1, 1), (100, 100, 0)])
def test_a_changed_scale_is_pointed_out(make_answers, quick_fit, fitted, given, doubts):
    table = make_answers(60)
    out = quick_fit(table.assign(stated=table["stated"] * fitted), category="").directory
    notes = rate_table(out, pd.DataFrame({"stated": [0.85 * given, 0.0]}), None).notes
    assert ["another scale" in note for note in notes] == [True] * doubts


def test_a_missing_signal_stops_and_a_missing_category_warns(run):
    with pytest.raises(HowsureError, match="no column 'reflected'"):
        analysis.predict(run.directory, pd.DataFrame({"stated": [0.5]}))
    with pytest.warns(UserWarning, match="average over categories"):
        analysis.predict(run.directory, pd.DataFrame({"stated": [0.5], "reflected": [0.5]}))


def test_neither_the_input_nor_the_results_are_overwritten(run, make_answers, tmp_path):
    make_answers(5).to_csv(table := tmp_path / "new.csv", index=False)
    with pytest.raises(HowsureError, match="overwrite the input"):
        analysis.predict(run.directory, table, out=table)
    with pytest.raises(HowsureError, match="one of the results"):
        analysis.predict(run.directory, table, out=run.directory / "answers.csv")


def test_rating_warns_of_blind_spots_and_unseen_categories(run):
    stored = analysis.Stored.load(run.directory)
    categories = [" LAW.", "art", "cookery", None]
    rated = stored.rate(pd.DataFrame({"stated": 0.7, "reflected": 0.7, "category": categories}))
    law, art, unseen, omitted = rated.itertuples()
    assert law.probability < unseen.probability == omitted.probability < art.probability
    assert "fails without noticing" in law.warnings[0]
    assert "not seen in fitting" in unseen.warnings[0]
    assert art.warnings == omitted.warnings == []
    assert stored.origin == run.stored.origin


def test_the_stored_certificate_is_the_fitted_one_and_is_void_off_its_ground(certified):
    stored = analysis.Stored.load(certified.directory)
    assert stored.calibrator.certificate_ == certified.calibrator.certificate_
    frame = pd.DataFrame({"stated": [0.99, 0.01, 0.99], "category": ["Art", "art", None]})
    rated = stored.rate(frame)
    assert rated["abstain"].tolist() == [False, True, True]
    assert ["void" in " ".join(warnings) for warnings in rated["warnings"]] == [False, False, True]


def test_an_uncertified_limit_abstains_and_says_why(make_answers, quick_fit):
    stored = quick_fit(make_answers(40), max_error=0.01, category="").stored
    (row,) = stored.rate(pd.DataFrame({"stated": [1.0]})).itertuples()
    assert row.abstain
    assert "could not certify" in row.warnings[0]


def test_format_1_still_opens():
    stored = analysis.Stored.load(Path(__file__).with_name("format_1"))
    rated = stored.rate(pd.DataFrame({"stated": [0.8, np.nan], "category": ["law", "art"]}))
    assert rated["probability"].tolist() == pytest.approx([0.21704, 0.861748], abs=1e-6)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: "{", "is damaged"),
        (lambda stored: "[]", "is damaged"),
        (lambda stored: json.dumps({**stored, "calibrator": {}}), "is damaged"),
        (lambda stored: json.dumps({**stored, "columns": {}}), "is damaged"),
        (lambda stored: json.dumps({**stored, "effects": 3}), "is damaged"),
        (lambda stored: json.dumps({"format_version": 99}), "Upgrade howsure"),
    ],
)
def test_a_damaged_or_newer_calibrator_gets_a_message(run, tmp_path, damage, message):
    path = Path(shutil.copy(run.directory / "calibrator.json", tmp_path))
    path.write_text(damage(json.loads(path.read_text())))
    with pytest.raises(HowsureError, match=message):
        analysis.Stored.load(tmp_path)


@pytest.mark.filterwarnings("ignore:.*fails without noticing")
def test_rows_chosen_for_labelling_feed_a_fit_but_never_a_certificate(make_answers, tmp_path):
    table = make_answers(400)
    truth, table.loc[200:, "correct"] = table["correct"].copy(), np.nan
    analysis.fit(table, signals="stated", out=tmp_path / "first")
    for _ in range(2):
        table = analysis.predict(tmp_path / "first", table, to_label=15).drop(
            columns=["probability", "abstain"]
        )
    chosen = table["label_next"].dropna()
    assert (sorted(chosen), chosen.index.min() >= 200) == (list(range(1, 31)), True)

    table.loc[chosen.index, "correct"] = truth
    assert analysis.fit(table, signals="stated", out=tmp_path / "plain").rows == 230
    certified = analysis.fit(table, signals="stated", max_error=0.3, out=tmp_path / "certified")
    assert (certified.rows, certified.answers["withheld_label"].count()) == (200, 30)
