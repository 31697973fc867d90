"""The diagnostics, on models whose right answers are known."""

import numpy as np
import pytest

from wmbook.measures import diagnostics
from wmbook.measures.english import English
from wmlib import ball
from wmlib.ball.measures.causal import Horizon
from wmlib.ball.world.pixels import paddle


class Ideal:
    """Its latent is the ball's place, the paddle's place and the log mass."""

    recipe = ball.RECIPES["rnn"]

    def __init__(self, obeys=1, shade=1):
        self.obeys = obeys
        self.shade = shade

    def encode(self, frames):
        rest = paddle(frames), np.log(ball.apparent_mass(frames)) / 100
        return np.concatenate([ball.centroid(frames), np.stack(rest, -1)], -1)

    def imagine(self, z, actions, *options):
        moves = self.obeys * 0.03 * (actions[:, z.shape[1] - 1 :] - 1).cumsum(axis=1)
        future = z[:, -1:].repeat(moves.shape[1], axis=1)
        future[..., 2] = (future[..., 2] + moves).clip(0.13, 0.87)
        return future

    def decode(self, z):
        return ball.render(z[..., [0, 1, 3, 3, 2]], np.exp(self.shade * 100 * z[..., 3]))


@pytest.mark.parametrize("obeys", [1, 0, -1])
def test_the_paddle_gap_is_the_boxs_width_times_obedience(episodes, obeys):
    gap, true = diagnostics.paddle_gap(Ideal(obeys), episodes)
    assert true == pytest.approx(1 - 0.26)
    assert gap.value == pytest.approx(obeys * true, abs=0.03)


def test_a_probe_reads_what_a_latent_holds_and_nothing_else(episodes):
    readout = diagnostics.Readout(Ideal(), episodes)
    for quantity in ("x", "y", "paddle", "log mass"):
        assert readout.score(quantity).value > 0.995
    assert readout.score("speed", kind="degree 2").value > 0.99 > readout.score("speed").value
    assert max(readout.score(quantity).value for quantity in ("vx", "vy")) < 0.05


@pytest.mark.parametrize("shade", [1, 0.5])
def test_the_round_trip_shows_how_much_colour_is_kept(episodes, shade):
    coats = np.array([0.5, 1, 2])
    apparent = diagnostics.round_trip(Ideal(shade=shade), episodes, coats)
    assert apparent == pytest.approx(np.tile(coats**shade, (len(episodes), 1)), rel=0.01)


@pytest.mark.parametrize("early", [0, 3])
def test_only_the_coming_contact_is_anticipated(episodes, monkeypatch, early):
    touched = episodes.window(20, 72).contacts
    logits = np.roll(touched, -early, axis=1).astype(float)
    monkeypatch.setattr(diagnostics, "recurrent_outputs", lambda *_: (None, logits))
    score, chance = diagnostics.contact_anticipation(Ideal(), episodes)
    assert chance.value == pytest.approx(touched[:, 8:].mean())
    assert 0 < chance.low < chance.value < chance.high < 1
    assert score.value < 0.1 if early else score.value == pytest.approx(1)


@pytest.mark.parametrize(("late", "made"), [(0, 1), (2, 1), (3, 0)])
def test_a_bounce_counts_if_it_is_within_two_steps(episodes, late, made):
    asked = ball.Prompt(episodes, 8, 64)
    track = episodes.positions[:, 28 - late : 92 - late]
    found, _ = diagnostics.bounces_made(asked.true_track, track)
    assert found.value == pytest.approx(made, abs=0.07)
    assert 0 <= found.low < found.high <= 1


def test_the_horizon_is_split_by_mass_and_counted_in_diameters():
    episodes = ball.fresh(3).repainted([2, 0.5, 1])
    asked = ball.Prompt(episodes, 8, 64)
    track = asked.true_track
    track[0, 30:], track[1, 10:], track[2, 20:] = np.nan, np.nan, np.nan
    found = [[x.value for x in pair] for pair in Horizon.of(asked, track).by_mass().values()]
    expected = [[n, n * episodes.speed[e] / 0.16] for e, n in [(1, 10), (2, 20), (0, 30)]]
    assert np.allclose(found, expected)


def test_english_sets_each_change_against_the_right_thing():
    mass = np.linspace(0.5, 2, 9)
    pushes = English(true=1 / mass, dreamed=-1 / mass, read=2 / mass, mass=mass)
    found = [x.value for x in (pushes.mass_r, pushes.dream_r, pushes.floor_r)]
    assert found == pytest.approx([1, -1, 1])


def test_estimates_are_not_added_or_averaged_as_lists():
    estimate = ball.Estimate(0.5, 0.4, 0.6)
    for mistake in (lambda x: x + x, lambda x: 2 * x, lambda x: np.mean([x, x]), np.mean):
        with pytest.raises(TypeError):
            mistake(estimate)
