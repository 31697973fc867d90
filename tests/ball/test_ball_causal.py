"""The instruments and the causal tests, tried on models whose right scores are known."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from sklearn.metrics import average_precision_score

from wmbook.measures import diagnostics
from wmbook.measures.english import english
from wmbook.measures.probes import KINDS, r_squared
from wmlib import ball, statistics
from wmlib.ball.measures.causal import Horizon, speed_of
from wmlib.ball.measures.instruments import dreamed_track
from wmlib.errors import InputError, RunError


class Altered:
    """The simulator, with a change to what goes in or to what comes out."""

    def __init__(self, before=lambda x: x, after=lambda x: x):
        self.before, self.after = before, after

    def dream(self, frames, actions, temperature=0.0, seed=0):
        return self.after(ball.Simulator().dream(self.before(frames), actions))


def values(model, episodes=30):
    return {key: x.value for key, x in ball.causal_tests(model, episodes).items()}


def test_the_simulator_recovers_the_law_in_every_test():
    got = values(ball.Simulator())
    assert got["cold_start_r"] > 0.999 and got["stalled"] == 0 and got["band_error"] < 0.02
    for key in ("cold_start_speed_ratio", "cold_start_slope", "band_speed_ratio"):
        assert got[key] == pytest.approx(1, abs=0.03)
    for key in ("cold_start_mass_slope", "repaint_slope", "repaint_slope_cold"):
        assert got[key] == pytest.approx(-1, abs=0.03)
    assert got["horizon"] > 60 and got["horizon_150"] > 120


def test_a_frozen_ball_shows_no_speed_and_no_effect_of_colour():
    got = values(ball.Frozen())
    for key in ("cold_start_r", "cold_start_speed_ratio", "repaint_slope", "repaint_slope_cold"):
        assert got[key] == pytest.approx(0, abs=1e-9)
    assert got["stalled"] == 1 and got["horizon"] < 8


def test_a_moving_ball_that_ignores_colour_is_exposed(episodes):
    blind = Altered(before=ball.repaint_red)
    assert ball.repaint(blind, episodes[:10]).slope.value == pytest.approx(0, abs=0.01)
    assert ball.cold_start(blind, episodes).slope.value == pytest.approx(0, abs=0.02)


def test_a_lost_ball_has_no_speed_and_no_horizon(episodes):
    dark = Altered(after=np.zeros_like)
    assert ball.cold_start(dark, episodes).stalled.value == 1
    assert ball.horizon(dark, episodes).mean.value == 0


def test_speed_is_the_median_of_steps_4_to_20():
    lengths = np.arange(1.0, 25)  # step t has length t
    assert speed_of(np.stack([lengths.cumsum(), 0 * lengths], axis=-1)[None]) == 12


def test_the_horizon_ends_at_the_first_miss(episodes):
    asked = ball.Prompt(episodes, 8, 64)
    track = asked.true_track
    track[:, 5, 0] += 0.079
    track[:, 10, 0] += 0.081
    assert set(Horizon.of(asked, track).steps) == {10}


def test_the_centroid_reads_true_frames_to_a_thousandth(episodes):
    frames = episodes.frames(0, 60)
    errors = ball.centroid(frames) - episodes.positions[:, :60]
    assert np.sqrt(np.mean(errors**2)) < 0.001
    row, column = ndimage.center_of_mass(np.clip(frames[0, 0, ..., 0] - 80.0, 0, 60))
    assert ball.centroid(frames[0, 0]) == pytest.approx([(column + 0.5) / 64, 1 - (row + 0.5) / 64])


@given(st.floats(0.45, 2.1))
def test_the_mass_can_be_read_from_the_coat(mass):
    frames = ball.simulate(3, 1).repainted(mass).frames()
    np.testing.assert_allclose(ball.apparent_mass(frames), mass, rtol=0.006)


@given(st.floats(0.42, 2.6))
def test_the_blind_filter_gives_any_coat_the_same_frames(mass):
    episodes = ball.simulate(4, 150, policy="mixed")
    filtered = ball.repaint_red(episodes.repainted(mass).frames())
    assert np.abs(filtered.astype(np.int16) - episodes.repainted(1).frames()).max() <= 3


def test_dreams_may_be_floats_or_tensors(episodes):
    expected = ball.cold_start(ball.Simulator(), episodes).dreamed
    for after in (lambda x: x + 0.25, lambda x: torch.tensor(x).float().requires_grad_()):
        assert np.array_equal(ball.cold_start(Altered(after=after), episodes).dreamed, expected)


def test_a_model_cannot_corrupt_the_episodes(episodes):
    class Vandal:
        def dream(self, frames, actions, temperature=0.0, seed=0):
            frames[:], actions[:] = 0, 0
            return ball.Frozen().dream(frames, actions)

    before = episodes.actions.copy()
    ball.cold_start(Vandal(), episodes)
    assert np.array_equal(episodes.actions, before)


@pytest.mark.parametrize(
    ("after", "error", "cause"),
    [
        (lambda x: x[:, 1:], InputError, "24 frames after 1 must be"),
        (lambda x: x / 255, InputError, "multiply by 255"),
        (lambda x: x * np.nan, InputError, r"frame \(0, 0\) holds NaN"),
        (lambda x: np.moveaxis(x, -1, 2), InputError, "channels last"),
        (lambda x: None, InputError, "array of numbers"),
        (lambda x: 1 / 0, RunError, "24 frames after 1 raised ZeroDivisionError"),
    ],
)
def test_a_bad_dream_is_reported_with_its_test(episodes, after, error, cause):
    with pytest.raises(error, match=cause):
        ball.cold_start(Altered(after=after), episodes[:3])


def test_the_probe_refuses_a_model_without_latents(episodes):
    with pytest.raises(InputError, match="use 'pixels'"):
        ball.cold_start(ball.Frozen(), episodes, instrument="probe")


def test_the_simulator_makes_its_bounces_and_a_frozen_ball_makes_none(episodes):
    made, chance = diagnostics.wall_bounces(ball.Simulator(), episodes)
    assert made.value > 0.9 and 0.02 < chance.value < 0.2
    assert diagnostics.wall_bounces(ball.Frozen(), episodes)[0].value == 0


def test_the_simulator_gives_the_true_english():
    pushes = english(ball.Simulator(), ball.fresh(200))
    assert len(pushes.true) > 50 and pushes.dream_r.value > 0.9 and pushes.floor_r.value > 0.95


def test_contact_anticipation_is_scikit_learns_average_precision(rnn, episodes):
    seen = episodes.window(20, 72)
    logits = diagnostics.recurrent_outputs(rnn, seen)[1]
    expected = average_precision_score(seen.contacts[:, 8:].ravel(), logits[:, 8:].ravel())
    assert diagnostics.contact_anticipation(rnn, episodes)[0].value == pytest.approx(expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_probe_finds_a_signal_and_not_noise(kind):
    rng = np.random.default_rng(0)
    fit, test = rng.normal(size=(2, 60, 20, 3))
    assert r_squared(kind, fit, fit[..., 0], test, test[..., 0]).value > 0.9
    assert r_squared(kind, fit[..., 1:], fit[..., 0], test[..., 1:], test[..., 0]).value < 0.02


def test_the_statistics_agree_with_scipy():
    x, noise = np.random.default_rng(0).normal(size=(2, 200))
    line = stats.linregress(x, x + noise)
    assert statistics.slope(x, x + noise) == pytest.approx(line.slope)
    assert statistics.correlation(x, x + noise) == pytest.approx(line.rvalue)
    theirs = stats.bootstrap([x], np.mean, method="percentile", random_state=1).confidence_interval
    assert [*statistics.bootstrap(np.mean, x)][1:] == pytest.approx(theirs, abs=0.015)


def test_decoding_only_what_is_read_changes_no_figure(rnn, episodes):
    whole = type("Whole", (), {"dream": lambda self, *a, **k: rnn.dream(*a, **k)})()
    (ours, reach), (theirs, plain) = (
        (ball.cold_start(model, episodes[:8]), ball.horizon(model, episodes[:8]))
        for model in (rnn, whole)
    )
    assert np.array_equal(ours.dreamed, theirs.dreamed) and np.array_equal(reach.steps, plain.steps)
    asked = ball.Prompt(episodes[:8], 8, 64)
    cut_short = dreamed_track(rnn, asked, within=0.08)
    assert np.isnan(cut_short).sum() > np.isnan(dreamed_track(rnn, asked)).sum()


def test_a_subclass_with_a_dream_of_its_own_is_scored_by_that_dream(rnn, episodes):
    class Stuck(ball.Model):
        def dream(self, frames, actions, temperature=0.0, seed=0):
            return ball.Frozen().dream(frames, actions)

    stuck = Stuck(rnn.recipe)
    stuck.load_state_dict(rnn.state_dict())
    assert ball.cold_start(stuck, episodes[:4]).stalled.value == 1


def test_a_result_prints_as_one_line_with_its_score(episodes):
    few, simulator = episodes[:5], ball.Simulator()
    cold = ball.cold_start(simulator, few)
    repainted = ball.repaint(simulator, few)
    reach = ball.horizon(simulator, few)
    for result, score in [
        (cold, f"r {cold.r:.2f}"),
        (repainted, f"slope {repainted.slope:.2f}"),
        (reach, f"mean {reach.mean:.1f}"),
        (few, "5 episodes of 240 steps"),
    ]:
        assert score in repr(result) and len(repr(result)) < 100
