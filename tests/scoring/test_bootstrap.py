import numpy as np
import pytest
from scipy import stats

from musicbench.scoring.bootstrap import intervals, resample


def mean_with_interval(values, groups):
    return resample(lambda w: {"mean": w @ values / w.sum(axis=1)}, list(map(str, groups)))[
        "mean"
    ].estimate()


def test_the_interval_equals_scipys():
    values = np.random.default_rng(0).exponential(size=200)
    ours = mean_with_interval(values, range(200))
    theirs = stats.bootstrap((values,), np.mean, method="percentile", rng=0).confidence_interval
    assert ours.value == pytest.approx(values.mean())
    assert (ours.low, ours.high) == pytest.approx(theirs, abs=0.015)


def test_more_clips_of_the_same_songs_do_not_narrow_it():
    values = np.random.default_rng(0).random(30)
    once = mean_with_interval(values, range(30))
    tenfold = mean_with_interval(values.repeat(10), np.arange(30).repeat(10))
    assert (tenfold.low, tenfold.high) == pytest.approx((once.low, once.high))


def test_it_covers_the_truth_about_95_times_in_100():
    random, groups = np.random.default_rng(0), np.arange(50).repeat(4)
    covered = 0
    for _ in range(200):
        correct = random.random(200) < random.beta(1.4, 0.6, 50)[groups]  # 0.7 on average
        found = mean_with_interval(correct, groups)
        covered += found.low <= 0.7 <= found.high
    assert 180 <= covered <= 197


def test_one_group_gives_no_interval():
    found = mean_with_interval(np.array([0.0, 1.0]), ["a", "a"])
    assert (found.value, found.low, found.high) == (0.5, None, None)


def test_intervals_of_many_rows_equal_numpys():
    draws = np.random.default_rng(0).random((20, 300))
    draws[draws < 0.1] = np.nan
    np.testing.assert_allclose(intervals(draws), np.nanpercentile(draws, [2.5, 97.5], axis=1).T)
