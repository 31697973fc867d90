"""A sweep that asks how many examples a model needs to learn a rare effect of colour.

In the world "english" every ball has the same speed. Colour sets only how hard a moving paddle
pushes the ball sideways, which matters in under one frame in a hundred. The chapter "Four open
threads" shows the results.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmbook.measures.english import AFTER, LAST_SEEN, cut_at_first_contact, leaving_vx
from wmlib import statistics
from wmlib.arrays import Floats
from wmlib.ball.measures.instruments import dreamed_track
from wmlib.ball.measures.prompts import WARM_UP, Prompt
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.models.recipe import RECIPES
from wmlib.ball.world import box
from wmlib.ball.world.episodes import EPISODES, Episodes, fresh, split
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap

LIGHTEST, HEAVIEST = box.MASSES
TRAINING_EPISODES = (15, 60, 450, 1800)
# The vision network sees single frames, which look the same in world v2, so it trains there.
OBJECTS = RECIPES["objects"].but(world="english", vision_world="v2", dynamics_steps=2000)
RNN = RECIPES["rnn"].but(world="english", vision_world="v2", dynamics_steps=3000)


def pushes(episodes: Episodes) -> int:
    """How many contacts begin while the paddle is moving. Only those push the ball sideways."""
    contact_begins = np.diff(episodes.contacts.astype(int), axis=1, prepend=0) > 0
    paddle_moves = np.diff(episodes.states[..., box.PADDLE]) != 0
    return int((contact_begins & paddle_moves).sum())


def _true_vx(cuts: Episodes, mass: float) -> Floats:
    """The sideways velocity with which a ball of this mass would leave each contact."""
    start = cuts.states[:, LAST_SEEN].copy()
    plan = cuts.actions[:, LAST_SEEN:].copy()
    states, _, _ = box.run(start, np.full(len(cuts), mass), plan)
    return leaving_vx(states)


def _dreamed_vx(model: Dreamer, cuts: Episodes, mass: float) -> Floats:
    """The same in the model's dream, when the ball has the colour of this mass."""
    return leaving_vx(dreamed_track(model, Prompt(cuts.repainted(mass), WARM_UP, AFTER)))


def english_effect(model: Dreamer, episodes: Episodes) -> dict[str, Estimate]:
    """Repaint the ball lightest, and then heaviest, just before a moving paddle hits it.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    episodes : Episodes
        Test episodes of the world "english".

    Returns
    -------
    dict of str to Estimate
        "effect" is how much harder the light ball is pushed in the dream, divided by the true
        difference: 1 is the law, and 0 is no effect. "still" is the control: the same with the
        paddle held still, when it should be 0. Both are ratios, and may lie outside 0 to 1.
    """
    cuts = cut_at_first_contact(episodes)
    paddle = cuts.states[..., box.PADDLE]
    direction = np.sign(paddle[:, LAST_SEEN + 1] - paddle[:, LAST_SEEN])
    moving = cuts[direction != 0]
    direction = direction[direction != 0]
    held_actions = moving.actions.copy()
    held_actions[:, LAST_SEEN:] = box.STAY
    true = direction * (_true_vx(moving, LIGHTEST) - _true_vx(moving, HEAVIEST))

    def relative_effect(case: Episodes) -> Estimate:
        difference = _dreamed_vx(model, case, LIGHTEST) - _dreamed_vx(model, case, HEAVIEST)
        return bootstrap(statistics.ratio, direction * difference, true)

    still = replace(moving, actions=held_actions)
    return {"effect": relative_effect(moving), "still": relative_effect(still)}


def measure(label: str, recipe: Record, seed: int) -> Record:
    """One row of the table: the pushes in a model's training set, and the effect that it learns."""
    training_set = split("train", world="english", seed=seed, scale=recipe["episodes"] / EPISODES)
    effect = english_effect(trained(recipe, seed), fresh(1000, world="english"))
    return as_record({"pushes": pushes(training_set), **effect})


SWEEP = Sweep(
    "ball_english",
    measure,
    [job("objects", OBJECTS.but(episodes=count), seed=0) for count in TRAINING_EPISODES]
    + [job("rnn", RNN, seed=0)],
    minutes=3,
)
