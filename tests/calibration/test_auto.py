import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.linalg import block_diag
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from howsure.calibration.auto import AutoModel, fit, fit_auto
from howsure.calibration.auto.design import Design, Table
from howsure.calibration.auto.gaussian import Gaussian, expand_likelihood, solve

SEEDS = st.integers(0, 2**32 - 1)


def draw(log_odds, rows, n_signals, n_categories=0, seed=0):
    """Normal signals, category codes, labels and the true probability of each row."""
    rng = np.random.default_rng(seed)
    signals = rng.normal(size=(rows, n_signals))
    categories = rng.integers(n_categories, size=rows) if n_categories else np.full(rows, -1)
    truth = expit(log_odds(signals, categories))
    return signals, categories, (rng.random(rows) < truth).astype(float), truth


def ordinary(signals, categories):
    return signals[:, 0] - signals[:, 1] / 2 + (categories - 1) / 2


def fitted(signals, categories, correct):
    return fit_auto(signals, categories, categories.max() + 1, correct)


def in_sample(signals, categories, correct):
    return fitted(signals, categories, correct).predict(signals, categories)


def held_out(signals, categories, correct, labels):
    model = fitted(signals[:labels], categories[:labels], correct[:labels])
    return model.predict(signals[labels:], categories[labels:])


def distance(probability, truth):
    return np.sqrt(np.mean((probability - truth) ** 2))


@pytest.mark.parametrize(
    "log_odds",
    [
        pytest.param(ordinary, id="lines and categories"),
        pytest.param(lambda z, c: 6 * z[:, 0], id="steep line"),
        pytest.param(lambda z, c: 1 - z[:, 0] ** 2, id="best in the middle"),
        pytest.param(lambda z, c: 1.5 * z[:, 0] * z[:, 1], id="product alone"),
        pytest.param(lambda z, c: 1.5 * z[:, 0] * (c - 1), id="a slope for each category"),
        pytest.param(lambda z, c: 3.0 * (c - 1), id="categories far apart"),
    ],
)
def test_recovers_the_true_probability(log_odds):
    signals, categories, correct, truth = draw(log_odds, 5000, 3, 3)
    assert distance(held_out(signals, categories, correct, 3000), truth[3000:]) < 0.04


def test_keeps_up_with_a_plain_regression_on_many_weak_signals():
    signals, categories, correct, truth = draw(lambda z, c: z.sum(axis=1) / 4, 3000, 30)
    plain = LogisticRegression().fit(signals[:600], correct[:600]).predict_proba(signals[600:])
    ours = held_out(signals, categories, correct, 600)
    assert distance(ours, truth[600:]) < 1.05 * distance(plain[:, 1], truth[600:])


@pytest.mark.parametrize("n_signals", [10, 40, 60])
def test_finds_one_signal_among_noise(n_signals):
    signals, categories, correct, truth = draw(lambda z, c: 1.2 * z[:, 0], 2000, n_signals)
    assert distance(held_out(signals, categories, correct, 500), truth[500:]) < 0.07


@pytest.mark.parametrize("n_signals", [1, 4, 40, 60])
def test_noise_falls_back_to_the_base_rate(n_signals):
    spreads = []
    for seed in range(5):
        signals, categories, correct, _ = draw(lambda z, c: 1 + 0 * c, 1000, n_signals, seed=seed)
        spreads.append(distance(held_out(signals, categories, correct, 300), correct[:300].mean()))
    assert np.mean(spreads) < 0.035


@pytest.mark.parametrize(
    "signals", [np.empty((200, 0)), np.ones((200, 2)), np.full((200, 1), np.nan)]
)
def test_signals_that_never_vary_give_the_base_rate(signals):
    probability = in_sample(signals, np.full(200, -1), np.arange(200) < 150)
    np.testing.assert_allclose(probability, 0.75, atol=0.005)


def test_a_few_labels_give_modest_probabilities():
    probability = in_sample(np.arange(6.0)[:, None], np.full(6, -1), np.arange(6) > 2)
    assert 0.02 < probability[0] < probability[-1] < 0.98


@pytest.mark.parametrize("accuracy_if_missing", [0.1, 0.9])
def test_a_missing_value_may_be_a_good_or_a_bad_sign(accuracy_if_missing):
    signals, categories, correct, _ = draw(lambda z, c: z[:, 0], 1000, 1)
    signals[:200], correct[:200] = np.nan, np.arange(200) < 200 * accuracy_if_missing
    assert in_sample(signals, categories, correct)[0] == pytest.approx(
        accuracy_if_missing, abs=0.03
    )


def test_a_gap_never_seen_in_fitting_counts_as_an_average_value():
    signals, categories, correct, _ = draw(lambda z, c: z[:, 0], 1000, 1)
    probability = fitted(signals, categories, correct).predict(np.array([[np.nan]]), categories[:1])
    assert probability == pytest.approx(correct.mean(), abs=0.03)


def test_an_unknown_category_gets_the_average():
    signals, categories, correct, _ = draw(ordinary, 2000, 2, 3)
    model = fitted(signals, categories, correct)
    average = np.mean([model.predict(signals, np.full(2000, code)) for code in range(3)], axis=0)
    np.testing.assert_allclose(model.predict(signals, np.full(2000, -1)), average, atol=0.02)


def test_a_lone_category_is_the_same_as_none():
    signals, none, correct, _ = draw(ordinary, 200, 3)
    alone = in_sample(signals, np.zeros_like(none), correct)
    np.testing.assert_allclose(alone, in_sample(signals, none, correct), atol=1e-6)


@pytest.mark.parametrize("n_categories", [0, 2, 8])
def test_the_fit_has_settled_on_correlated_signals(monkeypatch, n_categories):
    noise, categories, correct, _ = draw(lambda z, c: 2 * z[:, 0] - 2, 300, 11, n_categories)
    signals = noise[:, :1] + noise[:, 1:] / 3
    usual = in_sample(signals, categories, correct)
    monkeypatch.setattr(fit, "_EARLY_ROUNDS", fit._EARLY_ROUNDS + 11)
    assert distance(in_sample(signals, categories, correct), usual) < 0.005


@settings(max_examples=15)
@given(SEEDS, st.floats(1e-6, 1e6), st.sampled_from([1, -1]), st.floats(-100, 100))
def test_units_direction_and_order_change_nothing(seed, unit, direction, offset):
    signals, categories, correct, _ = draw(ordinary, 90, 3, 3, seed)
    signals[:, 0], signals[::9, 1] = np.exp(signals[:, 0]), np.nan
    rows = np.random.default_rng(seed).permutation(90)
    changed = direction * unit * (signals[rows, ::-1] + offset)
    np.testing.assert_allclose(
        in_sample(changed, 2 - categories[rows], correct[rows]),
        in_sample(signals, categories, correct)[rows],
        atol=1e-6,
    )


@st.composite
def any_table(draw):
    rows, n_signals = draw(st.integers(1, 30)), draw(st.integers(0, 4))
    return (
        draw(arrays(float, (rows, n_signals), elements=st.floats())),
        draw(arrays(int, rows, elements=st.integers(-1, 3))),
        draw(arrays(bool, rows)).astype(float),
    )


@pytest.mark.filterwarnings("error")
@given(any_table())
def test_any_table_gives_probabilities_that_survive_json(table):
    signals, categories, correct = table
    model = fit_auto(signals, categories, 4, correct)
    probability = model.predict(signals, categories)
    assert ((probability > 0) & (probability < 1)).all()
    restored = AutoModel.from_dict(json.loads(json.dumps(model.to_dict(), allow_nan=False)))
    np.testing.assert_array_equal(restored.predict(signals, categories), probability)


@pytest.mark.parametrize("n_signals", [3, 20, 60])
def test_a_stored_model_of_any_width_scores_a_row_alone_as_in_a_batch(n_signals):
    signals, categories, correct, _ = draw(ordinary, 200, n_signals, 3)
    model = fitted(signals, categories, correct)
    restored = AutoModel.from_dict(json.loads(json.dumps(model.to_dict())))
    alone = [restored.predict(signals[[row]], categories[[row]])[0] for row in range(10)]
    np.testing.assert_allclose(alone, model.predict(signals, categories)[:10], rtol=1e-12)


@pytest.mark.parametrize(
    "damage", [{"curves": [{}]}, {"intercept": [None] * 4}, {"pairs": [[1]]}, {"scale": "x"}]
)
def test_a_damaged_model_is_refused(damage):
    signals, categories, correct, _ = draw(ordinary, 100, 2, 3)
    with pytest.raises(ValueError, match="damaged"):
        AutoModel.from_dict(fitted(signals, categories, correct).to_dict() | damage)


@pytest.mark.parametrize(
    ("shape", "message"), [((0, 2), "no labelled"), ((2, 1001), "up to 1,000")]
)
def test_too_few_rows_or_too_many_signals_are_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        fit_auto(np.zeros(shape), np.full(shape[0], -1), 0, np.zeros(shape[0]))


@settings(max_examples=10)
@given(SEEDS)
def test_eliminating_the_categories_equals_the_dense_solution(seed):
    signals, categories, correct, _ = draw(ordinary, 80, 2, 3, seed)
    design = Design(signals, categories, 3)
    d, variances = design.n_shared, np.array([0.5, 0.1, 0.2])
    likelihood = expand_likelihood(design, Table(design, signals, categories, correct), around=None)
    posterior = solve(likelihood, Gaussian(np.eye(d), np.zeros(d)), variances)

    shared, local = design.rows(signals, categories)
    in_slot = np.eye(design.n_slots)[design.slot[categories]]
    dense = np.hstack([shared, (in_slot[:, :, None] * local[:, None]).reshape(80, -1)])
    prior = block_diag(np.eye(d), *[np.diag(1 / variances)] * design.n_slots)
    covariance = np.linalg.inv(dense.T @ dense / 4 + prior)
    mean = covariance @ dense.T @ (correct - 0.5)
    np.testing.assert_allclose(np.append(posterior.shared, posterior.local), mean, atol=1e-9)
    np.testing.assert_allclose(
        np.einsum("sii->si", posterior.local_covariance).ravel(), covariance.diagonal()[d:]
    )
