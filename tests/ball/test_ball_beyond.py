"""The measures of the exploratory chapters, and their stored tables."""

import numpy as np
import pytest

from wmlib import ball
from wmlib.ball import ablations, better, gaps, latent_edits, rare_edge
from wmlib.ball.causal import Horizon
from wmlib.ball.instruments import prompt, true_track
from wmlib.ball.stored import Table


@pytest.fixture(scope="module")
def objects():
    return ball.load("objects")


def test_the_english_test_gives_the_simulator_one_and_a_blind_one_zero():
    class Blind(ball.Simulator):
        def dream(self, frames, actions, temperature=0.0, seed=0):
            return super().dream(ball.repaint_red(frames), actions)

    episodes = ball.fresh(150, world="english")
    true = rare_edge.english_effect(ball.Simulator("english"), episodes)
    assert true["effect"].value == pytest.approx(1, abs=0.05) and abs(true["still"].value) < 0.03
    assert abs(rare_edge.english_effect(Blind("english"), episodes)["effect"].value) < 0.03


def test_only_a_moving_paddle_counts_as_a_push():
    episodes = ball.split("train", world="english")
    assert 0 < rare_edge.pushes(episodes) < episodes.contacts.sum() < 0.01 * episodes.contacts.size


def test_copying_replays_its_own_training_episode():
    train = ball.simulate(4, 60)
    dream = gaps.NearestCase(train).dream(*prompt(train, 1, 10))
    assert np.array_equal(dream, train.frames(21, 31))


def test_unseen_masses_are_those_that_training_leaves_out():
    for sweep_row in gaps.SWEEP.configs:
        recipe = ball.Recipe(**sweep_row["recipe"])
        seen = ball.split("train", masses=recipe.masses, without=recipe.without).mass
        unseen = gaps.unseen(recipe).mass
        inner, outer = (unseen, seen) if recipe.without else (seen, unseen)
        assert not ((outer > inner.min()) & (outer < inner.max())).any()


def test_equal_horizons_in_frames_are_unequal_in_distance(episodes):
    ratios = ablations.light_over_heavy(Horizon(true_track(episodes, 8, 30), episodes))
    assert ratios["frames_ratio"].value == 1 and ratios["distance_ratio"].value > 2


def test_a_keypoint_that_misses_the_paddle_is_noticed(objects, episodes):
    class BothOnTheBall:
        def encode(self, frames):
            return np.tile((ball.centroid(frames) - 0.5) * [64, -64], 2)

    assert max(x.high for x in better.keypoint_errors(objects, episodes).values()) < 0.5
    errors = better.keypoint_errors(BothOnTheBall(), episodes)
    assert errors["ball_error"].value < 0.5 and errors["paddle_error"].value > 10


def test_doing_nothing_is_scored_as_no_edit(objects, episodes):
    result = latent_edits.try_edit(objects, episodes[:8], lambda episodes, z, mass: z)
    assert [x.value for x in result] == pytest.approx([0, 0, 0, 0], abs=1e-4)


@pytest.mark.parametrize("name", ["objects", "objects-blind"])
def test_seed_0_of_the_table_is_what_the_shipped_model_scores(name):
    stored = Table(better.SEEDS_SWEEP).seeds(name, "cold_start_speed_ratio")[0]
    assert ball.cold_start(ball.load(name), ball.fresh()).ratio == pytest.approx(stored, rel=0.005)


def test_the_tables_figures_that_need_no_training_are_fresh(objects):
    copier = gaps.NearestCase(ball.split("train"))
    now = ball.cold_start(copier, gaps.unseen(better.BRIEF)).error
    assert now == pytest.approx(Table(gaps.SWEEP).seeds("objects", "copy_error")[0], rel=1e-3)
    now = ball.repaint(objects, ball.fresh(100), 2).slope
    stored = Table(better.CUES_SWEEP).seeds("objects", "slope_after_2")[0]
    assert now == pytest.approx(stored, abs=0.005)
    pushes = rare_edge.pushes(ball.split("train", world="english"))
    assert pushes == Table(rare_edge.SWEEP).values("rnn", "pushes")[0]
