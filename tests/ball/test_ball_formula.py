"""The `formula` model: its regression, its choice of form, and its reach beyond its data."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from wmbook.experiments.ball import extrapolation
from wmbook.experiments.ball.extrapolation import NARROW, coat_of, mass_of
from wmbook.experiments.sweeps import Table
from wmlib import ball
from wmlib.ball.models.objects.formula import FORMS, Formula
from wmlib.ball.models.objects.vision import Keypoints
from wmlib.ball.world import box

BEST = "three numbers, logarithmic"


@pytest.fixture(scope="module")
def formula():
    return ball.load("formula")


@given(st.sampled_from(list(FORMS.values())), st.integers(0, 1000))
def test_a_form_is_scikit_learns_regression(form, seed):
    rng = np.random.default_rng(seed)
    appearances = rng.normal(size=(30, 3)) * [3, 1, 0.3] + 1
    speeds = np.exp(0.05 * appearances.sum(axis=1) + 0.1 * rng.normal(size=30))
    theirs = make_pipeline(PCA(form.numbers), LinearRegression())
    theirs.fit(appearances, np.log(speeds) if form.logarithmic else speeds)
    expected = theirs.predict(appearances)

    ours = Formula()
    ours.fit(form, torch.tensor(appearances)[:, None], torch.tensor(speeds)[:, None])
    found = ours(torch.tensor(appearances).float()).numpy()
    assert found == pytest.approx(np.exp(expected) if form.logarithmic else expected, abs=1e-4)


def test_an_additive_form_never_stops_or_reverses_the_ball():
    line = Formula()
    line.slopes.fill_(-1)
    assert line(torch.ones(3)) > 0
    assert repr(line) == "speed = 0.000 -1.000 red -1.000 green -1.000 blue"


@pytest.mark.parametrize(("power", "logarithmic"), [(0, True), (-1, False)])
def test_training_chooses_the_form_of_the_world_that_it_films(formula, power, logarithmic):
    episodes = ball.simulate(120, 12, masses=NARROW, without=None)
    z = formula.encode(episodes.repainted(coat_of(episodes.mass, power)).frames())
    motion = ball.Model(formula.recipe).dynamics
    motion._measure(torch.from_numpy(z))
    assert motion.ball == formula.dynamics.ball
    assert bool(motion.formula.logarithmic) == logarithmic


def test_training_draws_no_coat_from_outside_the_range(monkeypatch):
    greens = []

    def watched(states, coats, draw=box.draw):
        greens.extend(coats[:, 1])
        return draw(states, coats)

    monkeypatch.setattr(box, "draw", watched)
    ball.train(ball.RECIPES["formula"].tiny())
    most, least = ball.colour([0.7, 1.43])[:, 1]
    assert least <= min(greens) < max(greens) <= most


def test_balls_that_all_look_alike_still_give_a_finite_dream():
    model = ball.train(ball.RECIPES["formula"].tiny().but(world="v1", episodes=3))
    test = ball.fresh(4)
    assert np.isfinite(model.imagine(model.encode(test.frames(0, 1)), test.actions[:, :5])).all()


def test_the_shipped_model_extrapolates_as_its_table_says(formula):
    stored = Table(extrapolation.FORMS_SWEEP)
    speeds = [speed.value for speed in extrapolation.speed_by_mass(formula, (0.5, 2))]
    ratios = speeds / ball.speed([0.5, 2])
    first, *_, last = stored.values("log mass", f"{BEST}: ratios")[0]
    assert ratios == pytest.approx([1, 1], abs=0.03)
    assert ratios == pytest.approx([first, last], abs=0.002)
    assert repr(formula.dynamics.formula).startswith("log speed")


def test_appearance_reaches_the_motion_only_through_the_formula(episodes):
    model = ball.load("formula")

    def tracks():
        z = model.encode(episodes[:4].frames(0, 1))
        recoloured = z + np.repeat([0, 0.1], [4, 6])
        return [model.imagine(x, episodes.actions[:4, :9])[..., :4] for x in (z, recoloured)]

    assert not np.allclose(*tracks())
    model.dynamics.formula.slopes.zero_()
    assert np.array_equal(*tracks())


def test_an_unfamiliar_coat_does_not_move_the_paddles_keypoint(formula, episodes):
    red, purple = (torch.tensor(episodes.repainted(m).frames(0, 1)[:, 0]) for m in (1, 2))

    def shift(encode):
        places = [encode(formula.vision, frames)[:, :4] for frames in (red, purple)]
        return (places[0] - places[1]).abs().max()

    assert shift(type(formula.vision).encode) < 0.05 < shift(Keypoints.encode)


@given(st.sampled_from([-1, -0.3, 0, 0.5, 1]), st.floats(0.5, 2))
def test_other_worlds_share_three_coats_and_are_invertible(power, coat):
    assert coat_of([0.7, 1, 1.43], power) == pytest.approx([0.7, 1, 1.43])
    assert coat_of(mass_of(coat, power), power) == pytest.approx(coat)


def test_at_power_one_equal_steps_of_mass_are_equal_steps_of_colour():
    colours = ball.colour(coat_of([1, 1.4, 1.8], power=1)).astype(int)
    assert np.abs(np.diff(colours, n=2, axis=0)).max() <= 2
