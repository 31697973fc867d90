"""Intervals for shares stay within 0 to 1, and count episodes and not trials."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from wmlib.errors import InputError
from wmlib.statistics import proportion, share


@pytest.mark.parametrize("hits", [0, 1, 7, 19, 20])
def test_one_trial_an_episode_gives_the_exact_interval(hits):
    exact = stats.binomtest(hits, 20).proportion_ci()
    assert list(share(np.arange(20) < hits)) == pytest.approx([hits / 20, exact.low, exact.high])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=30))
def test_the_interval_of_any_share_lies_within_0_and_1_and_holds_its_mean(shares):
    value, low, high = share(shares)
    assert value == pytest.approx(np.mean(shares))
    assert 0 <= low <= value + 1e-12 and value - 1e-12 <= high <= 1


def test_trials_that_succeed_together_count_as_one():
    whole_episodes = np.arange(40) < 30
    together = proportion(100 * whole_episodes, np.full(40, 100))
    assert list(together) == pytest.approx(list(share(whole_episodes)), abs=0.015)
    assert proportion(np.full(10, 100), np.full(10, 100)) == share(np.ones(10))


@pytest.mark.parametrize(("mean", "episodes"), [(0.5, 8), (0.8, 20), (0.97, 100), (0.02, 30)])
def test_the_interval_covers_the_truth_when_episodes_differ(mean, episodes):
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(500):
        trials = rng.integers(1, 8, episodes)
        chances = rng.beta(2 * mean, 2 * (1 - mean), episodes)
        estimate = proportion(rng.binomial(trials, chances), trials)
        covered += estimate.low <= mean <= estimate.high
    assert covered >= 0.93 * 500


def test_a_share_outside_0_to_1_is_refused():
    with pytest.raises(InputError, match="between 0 and 1"):
        share([0.5, 1.2])
