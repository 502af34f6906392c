import json
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure import analysis, metrics
from howsure.analysis.evidence import Evidence
from howsure.analysis.groups import fold_groups
from howsure.analysis.scores import judge, score
from howsure.errors import HowsureError


def test_every_row_is_written_in_order_and_only_failed_rows_lack_a_probability(run):
    written = pd.read_csv(run.directory / "answers.csv")
    assert written["id"].tolist() == [f"q{row}" for row in range(600)]
    assert written.index[written["probability"].isna()].tolist() == [0, 1, 2, 3, 4]
    assert (run.rows, run.unlabelled, run.errors) == (590, 5, {"timed out": 5})


def test_figures_are_those_of_the_written_probabilities(run):
    used = pd.read_csv(run.directory / "answers.csv")[10:]
    summary = json.loads(json.dumps(run.to_dict(), allow_nan=False))
    for name in ("accuracy", "brier_skill", "auroc", "ece"):
        expected = getattr(metrics, name)(used["correct"], used["probability"])
        assert summary[name] == getattr(run, name) == pytest.approx(expected)
        assert summary["intervals"][name][0] <= summary[name] <= summary["intervals"][name][1]
    assert summary["calls_per_question"] == 2
    assert summary["methods"]["auto"]["brier_skill"] == pytest.approx(run.brier_skill)
    assert summary["methods"]["category"]["brier_skill"] < run.brier_skill


def test_only_unlabelled_rows_get_the_final_calibrators_probability(run):
    final = run.calibrator.predict_proba(run.answers)[:, 1]
    same = np.isclose(run.answers["probability"], final, rtol=1e-12)
    assert np.flatnonzero(same).tolist() == [5, 6, 7, 8, 9]


def test_repeated_questions_do_not_pass_for_skill(make_answers, quick_fit):
    noise = make_answers(120, effects={"art": 0}, slope=0)
    repeated = pd.concat([noise] * 6).assign(category=lambda table: table["question"])
    kept_together = quick_fit(repeated, method="reflective")
    leaking = quick_fit(repeated.drop(columns="question"), method="reflective")
    assert kept_together.brier_skill < 0.02 < 0.8 < leaking.brier_skill


def test_questions_and_groups_link_rows_into_components():
    answers = pd.DataFrame(
        {
            "question": ["A?", " a? ", "B?", "B?", "B?", None, None],
            "context": [None, None, "one", "one", "two", None, None],
            "group": [None, "g", "g", None, None, None, ""],
        }
    )
    assert pd.factorize(fold_groups(answers))[0].tolist() == [0, 0, 0, 0, 1, 2, 3]


@given(st.lists(st.tuples(*[st.none() | st.sampled_from("abcde")] * 2), min_size=1, max_size=12))
def test_groups_are_the_transitive_closure_of_the_links(rows):
    groups = fold_groups(pd.DataFrame(rows, columns=["question", "group"], dtype=object))
    links = [[any(x and x == y for x, y in zip(a, b, strict=True)) for a in rows] for b in rows]
    reach = np.linalg.matrix_power(np.array(links) | np.eye(len(rows), dtype=bool), len(rows))
    assert ((groups[:, None] == groups) == reach).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"correct": 1.0}, "All 50 labelled answers are right"),
        ({"correct": 0.0}, "All 50 labelled answers are wrong"),
        ({"correct": np.nan}, "at least 10 labelled answers, and has 0"),
        ({"error": "bad gateway"}, "50 rows failed with: bad gateway"),
        ({"group": "one"}, "share one question or group"),
    ],
)
def test_without_a_fit_the_answers_are_kept_beside_the_old_results(
    run, make_answers, tmp_path, change, message
):
    out = shutil.copytree(run.directory, tmp_path / "run")
    with pytest.raises(HowsureError, match=message):
        analysis.calibrate(make_answers(50).assign(**change), signals=["stated"], out=out)
    assert analysis.Result.load(out).rows
    assert len(pd.read_csv(out / "unfitted-answers.csv")) == 50

    with pytest.raises(HowsureError, match=message):
        analysis.calibrate(make_answers(50).assign(**change), signals=["stated"], out=tmp_path)
    with pytest.raises(HowsureError, match="has answers but no calibrator"):
        analysis.Stored.load(tmp_path)


@pytest.mark.parametrize("method", ["auto", "platt", "reflective", "isotonic"])
def test_ten_labels_with_one_wrong_fit_and_are_called_too_few(make_answers, quick_fit, method):
    answers = make_answers(10).assign(correct=[0] + [1] * 9)
    result = quick_fit(answers, method=method, max_error=0.1)
    assert result.verdict.kind == "too_few_labels"
    assert result.answers["probability"].between(0, 1, inclusive="neither").all()
    assert "every answer abstains" in result.abstention


@pytest.mark.parametrize(
    ("kind", "rows", "spread", "bias"),
    [
        ("trustworthy", 2000, 0.3, 0),
        ("weak", 20_000, 0.12, 0),
        ("miscalibrated", 2000, 0.4, 0.09),
        ("unproven", 120, 0.1, 0),
        ("no_skill", 2000, 0, 0),
        ("too_few_labels", 99, 0.4, 0),
    ],
)
def test_verdicts(kind, rows, spread, bias):
    random = np.random.default_rng(1)
    truth = random.uniform(0.5 - spread, 0.5 + spread, rows)
    correct = (random.random(rows) < truth).astype(float)
    evidence = Evidence(pd.DataFrame(index=range(rows)), correct, np.arange(rows), correct >= 0)
    probability = truth + bias
    assert judge(evidence, probability, score(evidence, probability, seed=0)).kind == kind


def test_a_sample_keeps_a_rare_outcome():
    correct = (np.arange(1000) > 0).astype(float)
    rows = pd.DataFrame(index=range(1000))
    sample = Evidence(rows, correct, np.arange(1000), correct >= 0).sample(50, seed=0)
    assert (len(sample), sample.correct.sum()) == (51, 50)
