import numpy as np
import pytest
from scipy.stats import binomtest

from howsure.calibration import Calibrator, out_of_fold

GRID = np.linspace(0, 1, 2001)[:, None]


def honest_signal(rows, seed):
    """A signal that is the true probability, so that any rule's error rate is known."""
    random = np.random.default_rng(seed)
    signal = random.random((rows, 1))
    return signal, random.random(rows) < signal[:, 0]


@pytest.mark.parametrize("repeats", [1, 5])
def test_the_promise_holds_and_is_not_empty(repeats):
    broken, answered = [], []
    question = np.repeat(np.arange(600), repeats)
    for seed in range(200):
        signal, correct = honest_signal(600, seed)
        calibrator = Calibrator("isotonic", max_error=0.25)
        accepted = GRID[calibrator.fit(signal[question], correct[question], question).accept(GRID)]
        broken.append((1 - accepted).sum() > 0.25 * len(accepted))
        answered.append(len(accepted) / len(GRID))
    assert np.mean(broken) <= 0.07
    # The best threshold answers half.
    assert np.mean(answered) > 0.25


def test_the_certificate_is_an_exact_test_of_the_shipped_model(simulate):
    frame, correct = simulate(1500)
    calibrator = Calibrator("reflective", "topic", max_error=0.15).fit(frame, correct)
    untouched = out_of_fold(calibrator, frame, correct) == calibrator.predict_proba(frame)[:, 1]
    accepted = calibrator.accept(frame)[untouched]
    wrong = (1 - correct[untouched][accepted]).sum()
    assert calibrator.certificate_.share_answered == accepted.mean()
    assert binomtest(wrong, accepted.sum(), 0.15, alternative="less").pvalue <= 0.05

    relabelled = np.where(untouched & (np.arange(1500) % 9 == 0), 1, correct)
    other = Calibrator("reflective", "topic", max_error=0.15).fit(frame, relabelled)
    np.testing.assert_array_equal(other.predict_proba(frame), calibrator.predict_proba(frame))


def test_too_few_labels_accept_nothing_and_ask_for_enough():
    asked = []
    for seed in range(15):
        calibrator = Calibrator("platt", max_error=0.15).fit(*honest_signal(80, seed))
        if calibrator.certificate_.threshold is None:
            assert not calibrator.accept(GRID).any()
            asked.append(calibrator.certificate_.labels_needed)
    labels = int(np.median([number for number in asked if number]))
    refits = [
        Calibrator("platt", max_error=0.15).fit(*honest_signal(labels, seed)) for seed in range(30)
    ]
    assert 80 < labels < 2000
    assert np.mean([refit.certificate_.threshold is not None for refit in refits]) > 0.5


def test_no_number_of_labels_rescues_noise():
    signal, correct = honest_signal(1000, 0)
    certificate = Calibrator(max_error=0.1).fit(signal, correct[::-1]).certificate_
    assert (certificate.threshold, certificate.labels_needed) == (None, None)


def test_a_model_within_the_target_answers_everything():
    signal, _ = honest_signal(600, 0)
    assert Calibrator(max_error=0.1).fit(signal, np.arange(600) % 50 > 0).accept(GRID).all()


def test_rows_unlike_the_certified_ones_are_not_accepted(simulate):
    frame, correct = simulate(900)
    calibrator = Calibrator(category="topic", max_error=0.2).fit(frame, correct)
    sure = frame.assign(stated=1.0, reflected=1.0)
    assert calibrator.accept(sure).all()
    for change in ({"topic": "new"}, {"topic": None}, {"stated": np.nan}):
        assert not calibrator.accept(sure.assign(**change)).any()
    assert not calibrator.accept(sure.drop(columns="topic")).any()


def test_changed_parameters_void_the_certificate_until_the_next_fit():
    sample = honest_signal(900, 0)
    calibrator = Calibrator("platt", max_error=0.3).fit(*sample).set_params(max_error=0.2)
    for voided in (calibrator, Calibrator.from_dict(calibrator.to_dict())):
        assert voided.certificate_ is None
        with pytest.warns(UserWarning, match="Fit again"):
            assert not voided.accept(GRID).any()
    assert calibrator.fit(*sample).certificate_.max_error == 0.2


def test_without_a_target_everything_is_accepted():
    calibrator = Calibrator().fit(*honest_signal(50, 0))
    assert calibrator.certificate_ is None
    assert calibrator.accept(GRID).all()


def test_rows_that_were_not_drawn_are_learned_from_but_certify_nothing():
    signal, correct = honest_signal(1200, seed=0)
    drawn = np.arange(1200) < 400
    flattering = correct | (~drawn & (np.arange(1200) % 3 > 0))
    wary = Calibrator("platt", max_error=0.25).fit(signal, flattering, drawn=drawn)
    naive = Calibrator("platt", max_error=0.25).fit(signal, flattering)
    assert wary.certificate_.rows == 267
    assert (1 - GRID[wary.accept(GRID)]).mean() <= 0.25 < (1 - GRID[naive.accept(GRID)]).mean()
    assert wary.predict_proba([[0.1]])[0, 1] > 0.4


def test_without_a_random_draw_there_is_no_certificate():
    signal, correct = honest_signal(600, seed=0)
    calibrator = Calibrator(max_error=0.25).fit(signal, correct, drawn=np.zeros(600, bool))
    assert (calibrator.certificate_.threshold, calibrator.certificate_.rows) == (None, 0)
    with pytest.raises(ValueError, match="True or False for each"):
        calibrator.fit(signal, correct, drawn=[0, 1])
