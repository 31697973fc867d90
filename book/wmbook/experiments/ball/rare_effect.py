"""A world in which english is colour's only consequence: is so rare an effect learned?

Shown in the chapter "Four open threads".
"""

from dataclasses import replace

import numpy as np

from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmbook.measures.english import AFTER, LAST_SEEN, approaches, leaving_vx
from wmlib import statistics
from wmlib.arrays import Floats
from wmlib.ball.measures.instruments import follow
from wmlib.ball.measures.prompts import WARM_UP, Dreamer, Prompt
from wmlib.ball.models.recipe import RECIPES
from wmlib.ball.world import box
from wmlib.ball.world.episodes import EPISODES, Episodes, fresh, split
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap

ENDS = (0.5, 2.0)
SIZES = (15, 60, 450, 1800)
OBJECTS = RECIPES["objects"].but(world="english", vision_world="v2", dynamics_steps=2000)
RNN = RECIPES["rnn"].but(world="english", vision_world="v2", dynamics_steps=3000)


def pushes(episodes: Episodes) -> int:
    """How many contacts begin while the paddle is moving: only those show english."""
    begins = np.diff(episodes.contacts.astype(int), axis=1, prepend=0) > 0
    return int((begins & (np.diff(episodes.states[..., box.PADDLE]) != 0)).sum())


def _true_vx(cuts: Episodes, mass: float) -> Floats:
    start, plan = cuts.states[:, LAST_SEEN].copy(), cuts.actions[:, LAST_SEEN:].copy()
    return leaving_vx(box.run(start, np.full(len(cuts), mass), plan)[0])


def english_effect(model: Dreamer, episodes: Episodes) -> dict[str, Estimate]:
    """Repaint the ball light, then heavy, just before a moving paddle hits it.

    "effect" is the dreamed difference in vx along the paddle's motion, as a share of the true one.
    "still" is the control: the same with the paddle held still, when colour should do nothing.
    """
    cuts = approaches(episodes)
    push = np.sign(np.diff(cuts.states[:, LAST_SEEN : LAST_SEEN + 2, box.PADDLE])[:, 0])
    cuts, push = cuts[push != 0], push[push != 0]
    held = cuts.actions.copy()
    held[:, LAST_SEEN:] = box.STAY
    true = push * (_true_vx(cuts, ENDS[0]) - _true_vx(cuts, ENDS[1]))
    shares = {}
    for name, case in {"effect": cuts, "still": replace(cuts, actions=held)}.items():
        light, heavy = (
            leaving_vx(follow(model, Prompt(case.repainted(mass), WARM_UP, AFTER))) for mass in ENDS
        )
        shares[name] = bootstrap(statistics.ratio, push * (light - heavy), true)
    return shares


def measure(label: str, recipe: Record, seed: int) -> Record:
    """One row of the table."""
    scale = recipe["episodes"] / EPISODES
    seen = pushes(split("train", world="english", seed=seed, scale=scale))
    effect = english_effect(trained(recipe, seed), fresh(1000, world="english"))
    return as_record({"pushes": seen, **effect})


SWEEP = Sweep(
    "ball_english",
    measure,
    [job("objects", OBJECTS.but(episodes=size), 0) for size in SIZES] + [job("rnn", RNN, 0)],
    minutes=3,
)
