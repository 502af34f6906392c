import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from howsure.metrics import sequential
from howsure.metrics.sequential import find_rise, last_shift, upper_bound


def stream(seed, *stretches):
    random = np.random.default_rng(seed)
    return np.concatenate([random.random(rows) < chance for rows, chance in stretches])


@given(st.integers(0, 500), st.integers(1, 500), st.sampled_from([0.001, 0.05]))
def test_the_bound_is_clopper_and_pearsons(hits, misses, alpha):
    exact = binomtest(hits, hits + misses, alternative="less").proportion_ci(1 - alpha).high
    assert upper_bound(hits, hits + misses, alpha) == pytest.approx(exact)


@pytest.mark.parametrize("limit", [0.05, 0.5])
def test_at_the_limit_false_alarms_stay_under_alpha_and_are_not_far_under(limit, monkeypatch):
    monkeypatch.setattr(sequential, "CALM", -np.inf)
    raised = [bool(find_rise(stream(seed, (2000, limit)), limit, 0.2)) for seed in range(400)]
    assert 0.08 < np.mean(raised) <= 0.2


def test_a_rise_is_found_soon_and_dated():
    rises = [find_rise(stream(seed, (1000, 0.2), (300, 0.6)), 0.3, 0.01) for seed in range(50)]
    onsets, detections = np.transpose(rises)
    assert abs(np.median(onsets) - 1000) < 10
    assert detections.min() > 1000 and detections.max() < 1200  # noqa: PT018


def test_a_rise_that_has_passed_ends_and_the_next_is_dated_anew():
    stretches = (500, 0.2), (200, 0.7), (3000, 0.2)
    assert find_rise(stream(0, *stretches[:2]), 0.3, 0.01)
    assert find_rise(stream(0, *stretches), 0.3, 0.01) is None
    assert find_rise(stream(0, *stretches, (200, 0.7)), 0.3, 0.01).onset > 3650


@given(st.lists(st.booleans(), max_size=200), st.floats(0.01, 1), st.integers(0, 200))
def test_a_part_of_a_stream_never_alarms_before_the_whole(hits, limit, start):
    hits = np.array(hits, bool)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sequential, "CALM", -np.inf)
        whole = find_rise(hits, limit, 0.05)
        part = find_rise(hits[start:], limit, 0.05, np.arange(len(hits))[start:])
    assert part is None or whole.detected <= part.detected + start


def test_the_last_of_several_shifts_is_found_and_none_in_steady_rows():
    assert abs(last_shift(stream(0, (300, 0.8), (600, 0.1), (200, 0.5))) - 900) < 15
    assert not any(last_shift(stream(seed, (seed * 5, 0.3))) for seed in range(200))
