"""The measures of the exploratory chapters, and their stored tables."""

import numpy as np
import pytest

from tests.ball.prompts import prompt
from wmbook.experiments.ball import gaps, precision, rare_effect, undermoving
from wmbook.experiments.ball.copying import NearestCase
from wmbook.experiments.sweeps import Table
from wmlib import ball
from wmlib.ball.measures.causal import Horizon
from wmlib.ball.models.recipe import recipe_from


@pytest.fixture(scope="module")
def objects():
    return ball.load("objects")


def test_the_english_test_gives_the_simulator_one_and_a_blind_one_zero():
    class Blind(ball.Simulator):
        def dream(self, frames, actions, temperature=0.0, seed=0):
            return super().dream(ball.repaint_red(frames), actions)

    episodes = ball.fresh(150, world="english")
    true = rare_effect.english_effect(ball.Simulator("english"), episodes)
    assert true["effect"].value == pytest.approx(1, abs=0.05) and abs(true["still"].value) < 0.03
    assert abs(rare_effect.english_effect(Blind("english"), episodes)["effect"].value) < 0.03


def test_only_a_moving_paddle_counts_as_a_push():
    episodes = ball.split("train", world="english")
    assert (
        0 < rare_effect.pushes(episodes) < episodes.contacts.sum() < 0.01 * episodes.contacts.size
    )


def test_copying_replays_its_own_training_episode():
    train = ball.simulate(4, 60)
    dream = NearestCase(train).dream(*prompt(train, 1, 10))
    assert np.array_equal(dream, train.frames(21, 31))


def test_unseen_masses_are_those_that_training_leaves_out():
    for sweep_row in gaps.SWEEP.configs:
        recipe = recipe_from(sweep_row["recipe"])
        seen = ball.split("train", masses=recipe.masses, without=recipe.without).mass
        unseen = gaps.unseen(recipe).mass
        inner, outer = (unseen, seen) if recipe.without else (seen, unseen)
        assert not ((outer > inner.min()) & (outer < inner.max())).any()


def test_equal_horizons_in_frames_are_unequal_in_distance(episodes):
    asked = ball.Prompt(episodes, 8, 30)
    ratios = undermoving.light_over_heavy(Horizon.of(asked, asked.true_track))
    assert ratios["frames_ratio"].value == 1 and ratios["distance_ratio"].value > 2


def test_a_keypoint_that_misses_the_paddle_is_noticed(objects, episodes):
    class BothOnTheBall:
        def encode(self, frames):
            return np.tile((ball.centroid(frames) - 0.5) * [64, -64], 2)

    assert max(x.high for x in precision.keypoint_errors(objects, episodes).values()) < 0.5
    errors = precision.keypoint_errors(BothOnTheBall(), episodes)
    assert errors["ball_error"].value < 0.5 and errors["paddle_error"].value > 10


@pytest.mark.parametrize("name", ["objects", "objects-blind"])
def test_seed_0_of_the_table_is_what_the_shipped_model_scores(name):
    stored = Table(precision.SEEDS_SWEEP).seeds(name, "cold_start_speed_ratio")[0]
    now = ball.cold_start(ball.load(name), ball.fresh()).ratio
    assert [*now] == pytest.approx([*stored], rel=0.005)


def test_the_tables_figures_that_need_no_training_are_fresh(objects):
    copier = NearestCase(ball.split("train"))
    now = ball.cold_start(copier, gaps.unseen(precision.BRIEF)).error
    assert [*now] == pytest.approx(Table(gaps.SWEEP).values("objects", "copy_error")[0], rel=1e-3)
    now = ball.repaint(objects, ball.fresh(100), 2).slope
    stored = Table(precision.CUES_SWEEP).seeds("objects", "slope_after_2")[0]
    assert [*now] == pytest.approx([*stored], abs=0.005)
    pushes = rare_effect.pushes(ball.split("train", world="english"))
    assert pushes == Table(rare_effect.SWEEP).values("rnn", "pushes")[0]
