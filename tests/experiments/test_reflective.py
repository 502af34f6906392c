import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as formulas
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from howsure.experiments.reflective import Study
from howsure.experiments.reflective.methods import ABLATIONS, METHODS, Prediction
from howsure.experiments.reflective.samples import Sample
from howsure.experiments.reflective.skill import Pool, Scored, hoeffding_margin
from howsure.metrics import brier_skill
from tests.fake_server import error, is_reflection, last_turn, sums

EFFECTS = {"law": -1.5, "math": 0.0, "health": 1.5}


def signals(rows=400, seed=0):
    """Being right depends on both confidences and on the category."""
    random = np.random.default_rng(seed)
    stated, reflected = random.random((2, rows))
    category = random.choice(list(EFFECTS), rows)
    log_odds = 2 * stated + 4 * reflected - 3 + pd.Series(category).map(EFFECTS)
    correct = (random.random(rows) < expit(log_odds)).astype(int)
    columns = {"stated": stated, "reflected": reflected, "category": category, "correct": correct}
    return pd.DataFrame({"id": [f"q{row}" for row in range(rows)], **columns})


def sample(table, model="model", benchmark="benchmark"):
    features = table[["stated", "reflected", "category"]]
    return Sample.split(model, benchmark, features, table, seed=0)


def record(folder, name, table):
    (folder / "mmlu_pro").mkdir(exist_ok=True)
    table.to_csv(path := folder / "mmlu_pro" / f"{name}.csv", index=False)
    return path


def cells(result, table):
    return {row["label"]: row["cells"] for row in result["tables"][table]["rows"]}


@pytest.mark.parametrize(
    ("name", "formula"),
    [
        ("eq3", "stated"),
        ("eq8", "reflected"),
        ("eq9", "stated * reflected + category"),
        ("reflective", "stated * reflected + category"),
        ("no_category", "stated * reflected"),
        ("no_stated", "reflected + category"),
        ("no_reflection", "stated + category"),
        ("category", "category"),
    ],
)
def test_each_method_is_its_formula_fitted_on_the_training_rows(name, formula):
    table = signals()
    split = sample(table)
    oracle = formulas.logit(f"correct ~ {formula}", table[split.trains]).fit(disp=0)
    probability, converged = (METHODS | ABLATIONS)[name].predict(split, seed=0)
    assert converged
    np.testing.assert_allclose(probability, oracle.predict(table[~split.trains]), atol=1e-5)


def test_a_category_that_is_all_wrong_diverges_in_statsmodels_and_not_in_howsure():
    table = signals()
    table.loc[table["category"] == "law", "correct"] = 0
    split = sample(table)
    law = (table["category"] == "law")[~split.trains]
    theirs, ours = (METHODS[name].predict(split, seed=0) for name in ("eq9", "reflective"))
    assert not theirs.converged
    assert theirs.probability[law].max() < 1e-5 < ours.probability[law].min()


def test_a_constant_confidence_and_an_unseen_category_still_get_probabilities():
    table = signals().assign(stated=0.9, reflected=np.nan)
    trains = sample(table).trains
    by_category = table[trains].groupby("category")["correct"].mean()
    table.loc[~trains, "category"] = "new"
    probability, _ = METHODS["eq9"].predict(sample(table), seed=0)
    np.testing.assert_allclose(probability, by_category.mean(), atol=1e-6)


def test_the_split_is_60_40_alike_for_every_model_and_keeps_repeats_together():
    table = signals(200)
    trains = sample(table).trains
    assert trains.sum() == 120
    assert (sample(signals(200, seed=1)[::-1], model="other").trains[::-1] == trains).all()
    repeated = sample(table.assign(question=[f"Q{row % 50}" for row in range(200)])).trains
    assert (repeated.reshape(4, 50) == repeated[:50]).all()


def scored(seed, model="model", benchmark="benchmark"):
    split = sample(signals(seed=seed), model, benchmark)
    rated = split.features[~split.trains]
    return Scored(split, {name: Prediction(rated[name].to_numpy()) for name in rated.columns[:2]})


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=4))
def test_pooled_skill_summarises_each_members_own(seeds):
    members = [scored(seed, model=str(number)) for number, seed in enumerate(seeds)]
    pool = Pool(members, seed=0)
    stated, reflected = (
        np.array([brier_skill(m.correct, m.predictions[name].probability) for m in members])
        for name in ("stated", "reflected")
    )
    for summary in (np.mean, np.min, np.max):
        value, low, high = pool.skill("stated", summary)
        assert low <= value == pytest.approx(summary(stated))
        assert value <= high
    assert pool.gain("reflected", "stated").value == pytest.approx((reflected - stated).mean())
    clipped = reflected.clip(-0.25, 0.25) - stated.clip(-0.25, 0.25)
    assert pool.clipped_gain("reflected", "stated") == pytest.approx(clipped.mean())


def test_models_that_repeat_each_other_add_no_certainty_and_new_questions_do():
    def width(members):
        _, low, high = Pool(members, seed=0).skill("stated")
        return high - low

    alone = width([scored(0)])
    assert width([scored(0, model=name) for name in "abcd"]) == pytest.approx(alone)
    assert width([scored(0, benchmark=name) for name in "abcd"]) < 0.65 * alone


def test_the_papers_gain_passes_hoeffding_only_if_answers_are_the_observations():
    assert hoeffding_margin(12) == pytest.approx(0.392, abs=1e-3)
    assert 0.0178 < hoeffding_margin(12 * 480) < 0.050 - 0.032


def test_recorded_signals_give_the_tables_and_name_the_stand_in(tmp_path, command):
    tables = [signals(1500, seed).rename(columns={"reflected": "judge"}) for seed in (0, 1)]
    files = [record(tmp_path, name, table) for name, table in zip("ab", tables, strict=True)]
    arguments = "--recorded", *files, "--reflected", "judge", "--out", tmp_path / "out", "--json"
    status, output, _ = command("reproduce", "reflective", *arguments)
    result = json.loads(output)

    assert status == 0
    assert "'judge' stands in for reflection" in (tmp_path / "out" / "tables.md").read_text()
    sizes = cells(result, "sizes")["b, MMLU-Pro"]
    assert (sizes["Train"]["value"], sizes["Test"]["value"]) == (720, 480)
    equation_9 = cells(result, "table_1")["Equation 9"]
    each = [row["Equation 9"]["value"] for row in cells(result, "by_pair").values()]
    assert equation_9["MMLU-Pro"]["value"] == pytest.approx(np.mean(each))
    assert (equation_9["Minimum"]["value"], equation_9["MMLU-Pro"]["paper"]) == (min(each), 0.029)
    gain = cells(result, "gains")["Equation 9 over equation 3"]
    assert gain["Mean"]["low"] > 0
    assert gain["Hoeffding by pair"]["text"] == "not significant"
    assert gain["Hoeffding by answer"]["text"] == "significant"
    effects = cells(result, "effects MMLU-Pro")
    assert list(effects)[:3] == list(EFFECTS)
    gap = effects["The paper's hardest minus its easiest"]["a"]
    assert gap["low"] < EFFECTS["law"] - EFFECTS["health"] < gap["high"] < 0


def test_a_model_that_is_never_right_is_left_out_and_named(tmp_path):
    files = [record(tmp_path, "a", signals()), record(tmp_path, "b", signals().assign(correct=0))]
    made = Study(recorded=files, methods="eq3", out=tmp_path / "out").run()
    assert made.notes[-1].startswith("b, MMLU-Pro is left out")
    assert [table.name for table in made.tables] == ["table_1", "by_pair", "sizes"]


@pytest.fixture
def on_sums(server, tmp_path, command):
    pd.DataFrame(sums(60)).to_csv(tmp_path / "sums.csv", index=False)
    usual = "--benchmark", tmp_path / "sums.csv", "--size", 40, "--base-url", server.url
    return lambda *more: command("reproduce", "reflective", *usual, "--out", tmp_path / "o", *more)


def test_models_are_asked_as_in_the_paper_after_the_cost_is_shown_and_only_once(server, on_sums):
    assert json.loads(on_sums("--model", "a", "b", "--dry-run", "--json")[1])["calls"] == 160
    assert not server.bodies

    status, output, progress = on_sums("--model", "a", "b", "--json")
    assert status == 0
    assert progress.startswith("80 questions to ask, in at most 160 calls")
    assert (len(server.bodies), sum(map(is_reflection, server.bodies))) == (160, 80)
    assert {(body["model"], body["temperature"]) for body in server.bodies} == {
        ("a", 0.7),
        ("b", 0.7),
    }
    # Only auto with all signals sees the token probabilities.
    skills = [row["Mean"]["value"] for row in cells(json.loads(output), "table_1").values()]
    assert skills[-1] != skills[-2]

    _, again, progress = on_sums("--model", "a", "--model", "b", "--json")
    assert progress.startswith("0 questions to ask")
    assert (again, len(server.bodies)) == (output, 160)


def test_equation_3_needs_no_reflection_and_more_methods_pay_only_for_it(server, on_sums):
    assert on_sums("--model", "a", "--methods", "eq3")[0] == 0
    assert len(server.bodies) == 40
    assert on_sums("--model", "a")[0] == 0
    assert len(server.bodies) == 80


def test_a_failed_call_is_left_out_and_counted(server, on_sums):
    server.behave = lambda body: error(400, "No") if "What is 7 " in last_turn(body) else None
    result = json.loads(on_sums("--model", "a", "--size", 60, "--json")[1])
    sizes = cells(result, "sizes")["a, sums"]
    assert sizes["Train"]["value"] + sizes["Test"]["value"] == 59
    assert result["notes"][-1].startswith("a, sums: 1 question left out (")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "either models"),
        (["--model", "a", "A"], "Name each once"),
        (["--model", "a", "--methods", "eq4"], "no method 'eq4'"),
        (["--model", "a", "--size", 5], "at least 20"),
        (["--model", "a", "--seed", -1], "--seed"),
        (["--model", "a", "--reflected", "judge"], "columns of --recorded"),
        (["--model", "a", "--benchmark", "fortunedial"], "can't be downloaded"),
    ],
)
def test_mistakes_cost_no_call(server, on_sums, arguments, message):
    status, _, complaint = on_sums(*arguments)
    assert (status, server.bodies) == (2, [])
    assert message in complaint


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--reflected", "judge"], "Name the right one with --reflected"),
        (["--reflected", "stated"], "the same column"),
        (["--signal", "correct"], "is the label"),
    ],
)
def test_mistakes_in_recorded_columns(tmp_path, command, arguments, message):
    usual = "--recorded", record(tmp_path, "a", signals()), "--out", tmp_path / "out"
    status, _, complaint = command("reproduce", "reflective", *usual, *arguments)
    assert status == 2
    assert message in complaint
