"""The physics, the camera and the data."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from wmbook.bench import plain_ball as plain
from wmlib import ball
from wmlib.ball.world import box
from wmlib.ball.world.episodes import SPLITS
from wmlib.errors import InputError

runs = st.builds(
    ball.simulate,
    st.just(20),
    st.just(300),
    world=st.sampled_from(["v1", "v2", "english"]),
    policy=st.sampled_from(["sticky", "mixed"]),
    seed=st.integers(0, 10**9),
)


def play(state, actions, mass=1.0):
    states, _, contacts = box.run(np.array([state], float), np.array([mass]), np.array([actions]))
    return states[0], contacts[0]


@given(runs)
def test_speed_never_changes(episodes):
    speeds = np.linalg.norm(episodes.velocities, axis=-1)
    np.testing.assert_allclose(speeds / speeds[:, :1], 1, rtol=1e-9)


@given(runs)
def test_ball_and_paddle_stay_in_the_box(episodes):
    assert np.abs(episodes.positions - 0.5).max() <= 0.42 + 1e-12
    assert np.abs(episodes.states[..., box.PADDLE] - 0.5).max() <= 0.37 + 1e-12


@given(runs)
def test_only_a_contact_changes_the_size_of_a_velocity_component(episodes):
    changed = np.abs(np.diff(np.abs(episodes.velocities), axis=1)).max(axis=-1) > 1e-12
    assert not (changed & ~episodes.contacts).any()


@given(runs)
def test_the_ball_never_travels_flat(episodes):
    assert (np.abs(episodes.velocities[..., 1]) / episodes.speed[:, None]).min() >= 0.15 - 1e-9


def test_mass_sets_speed_only_in_world_v2():
    v2, v1, english = (ball.simulate(50, 1, world=world) for world in ("v2", "v1", "english"))
    np.testing.assert_allclose(v2.speed, 0.022 / v2.mass)
    np.testing.assert_allclose([v1.speed, english.speed], 0.022)
    assert set(v1.mass) == {1} and np.ptp(english.mass) > 1


def test_a_still_paddle_mirrors_the_ball():
    states, contacts = play([0.5, 0.135, 0.01, -0.02, 0.5], [1, 1])
    assert contacts.tolist() == [True, False]
    np.testing.assert_allclose(states[-1, 2:4], [0.01, 0.02])


@pytest.mark.parametrize("mass", [0.5, 1, 2])
@pytest.mark.parametrize("action", [0, 2])
def test_english_is_the_paddles_velocity_over_the_mass(mass, action):
    states, _ = play([0.5, 0.135, 0.0, -0.02, 0.5], [action], mass)
    vx, vy = states[-1, 2:4]
    assert vx / vy == pytest.approx(0.35 * 0.03 * (action - 1) / mass / 0.02)


def test_a_paddle_held_against_a_wall_gives_no_english():
    states, contacts = play([0.85, 0.135, 0.0, -0.02, 0.87], [2])
    assert contacts[0] and states[-1, box.VX] == 0


def test_a_ball_that_misses_the_paddle_bounces_off_the_floor():
    states, contacts = play([0.2, 0.09, 0.0, -0.02, 0.8], [1])
    assert not contacts.any()
    np.testing.assert_allclose(states[-1, :4], [0.2, 0.09, 0, 0.02])


def test_the_kernels_agree_with_plain_numpy():
    episodes = ball.simulate(12, 200, policy="mixed")
    assert episodes.contacts.sum() > 10
    for e in range(len(episodes)):
        pairs = zip(episodes.states[e], episodes.actions[e], strict=False)
        stepped = [plain.step(state, action, episodes.mass[e]) for state, action in pairs]
        np.testing.assert_allclose(stepped, episodes.states[e, 1:], atol=1e-9)
        drawn = [plain.draw(state, episodes.mass[e]) for state in episodes.states[e, ::5]]
        assert np.abs(episodes[e].frames()[0, ::5].astype(int) - drawn).max() <= 1


def test_colour_is_piecewise_linear_in_log_mass():
    assert ball.colour([0.5, 1, 2]).tolist() == [[250, 220, 80], [235, 90, 70], [150, 40, 200]]
    halfway = ball.colour([0.5**0.5, 2**0.5]).astype(float)
    assert np.abs(halfway - [[242.5, 155, 75], [192.5, 65, 135]]).max() <= 0.5


def test_row_zero_is_the_top():
    frame = ball.render([0.25, 0.75, 0, 0, 0.75], 2.0)
    assert frame[16, 16].tolist() == [150, 40, 200]
    assert frame[63, 48].tolist() == [70, 150, 235]
    assert frame[0, 0].tolist() == [18, 18, 22]


def test_a_repaint_changes_only_the_ball(episodes):
    yellow, purple = (episodes.repainted(mass).frames(0, 1)[:, 0] for mass in (0.5, 2))
    episode, row, column = (yellow != purple).any(axis=-1).nonzero()
    place = np.stack([column + 0.5, 64 - row - 0.5], axis=-1) / 64
    assert np.linalg.norm(place - episodes.positions[episode, 0], axis=-1).max() < 0.08 + 0.5 / 64
    assert np.array_equal(episodes.repainted(episodes.mass).frames(3, 5), episodes.frames(3, 5))


@given(st.integers(0, 10**9), st.sampled_from(["train", "validation", "probe"]))
def test_no_training_mass_lies_in_the_band(seed, name):
    mass = ball.split(name, seed=seed).mass
    assert not ((mass > 0.85) & (mass < 1.2)).any() and mass.min() >= 0.5 and mass.max() <= 2


def test_the_band_split_lies_in_the_band():
    for mass in (ball.split("band").mass, ball.in_band().mass):
        assert mass.min() >= 0.85 and mass.max() <= 1.2


def test_masses_are_log_uniform():
    logs = np.log(ball.simulate(4000, 1).mass)
    closed = np.where(logs > 0, logs - np.log(1.2 / 0.85), logs)
    assert stats.kstest(closed, "uniform", (np.log(0.5), np.log(4 * 0.85 / 1.2))).pvalue > 0.01


def test_balls_start_clear_of_the_paddle_and_off_the_axes():
    episodes = ball.simulate(2000, 1)
    assert episodes.positions[:, 0, 1].min() >= 0.045 + 0.05 + 0.08
    assert (np.abs(episodes.velocities[:, 0]) / episodes.speed[:, None]).min() > 0.25


def test_sticky_holds_last_eight_frames_and_the_mixed_policy_makes_more_contacts():
    sticky, mixed = (ball.simulate(300, 200, policy=policy) for policy in ("sticky", "mixed"))
    # A third of the new holds repeat the last action.
    assert (np.diff(sticky.actions) != 0).mean() == pytest.approx(1 / 8 * 2 / 3, rel=0.05)
    assert mixed.contacts.sum() > 1.2 * sticky.contacts.sum()


def test_the_splits_have_the_published_sizes_and_share_no_episode():
    sets = [ball.split(name) for name in SPLITS]
    assert [x.actions.shape for x in sets] == [(450, 200), (35, 200), (120, 24), (30, 200)]
    starts = np.concatenate([x.positions[:, 0, 0] for x in [*sets, ball.fresh(), ball.in_band()]])
    assert len(np.unique(starts)) == len(starts)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ball.simulate(0, 5), "episodes"),
        (lambda: ball.simulate(10**6, 10**6), "at most"),
        (lambda: ball.simulate(2, 5, world="v3"), "world"),
        (lambda: ball.simulate(2, 5, seed=-1), "seed"),
        (lambda: ball.simulate(2, 5, masses=(0.9, 1.1)), "leaves none"),
        (lambda: ball.split("trian"), "Did you mean 'train'"),
        (lambda: ball.colour(9), "between"),
        (lambda: ball.render(np.zeros((3, 4)), 1), "shape"),
        (lambda: ball.render([np.nan] * 5, 1), "finite"),
        (lambda: ball.simulate(2, 5).frames(0, 7), "stop"),
        (lambda: ball.simulate(2000, 200).frames(), "At most"),
    ],
)
def test_bad_input_is_refused(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
