"""The `objects` model over five seeds, and what decides which cue a model trusts.

Shown in the chapters "A model made of objects" and "A law, or interpolation?".
"""

from typing import Any

import numpy as np

from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.ball.measures import causal
from wmlib.ball.models.recipe import RECIPES
from wmlib.ball.world import box
from wmlib.ball.world.episodes import WARM_UP_START, Episodes, fresh
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap

SEEDS = range(5)
BRIEF = RECIPES["objects"].but(dynamics_steps=1500)  # for comparisons between its own variants
HISTORY_NOISES = (0.0, 0.03, 0.1)
EVIDENCE = (1, 2, 4, 8, 16)


def keypoint_errors(model: Any, episodes: Episodes) -> dict[str, Estimate]:
    """The RMS distance in pixels from the ball, and from the paddle, to its keypoint.

    Nothing is fitted: we only say which keypoint is which.
    """
    seen = episodes.window(WARM_UP_START, 24)
    found = model.encode(seen.frames())[..., :4].reshape(len(seen), -1, 2, 2)
    paddle = np.stack(np.broadcast_arrays(seen.states[..., box.PADDLE], box.PADDLE_HEIGHT / 2), -1)
    true = (np.stack([seen.positions, paddle], axis=2) - 0.5) * [box.SIZE, -box.SIZE]
    either = [((order - true) ** 2).sum(-1).mean(axis=1) for order in (found, found[:, :, ::-1])]
    squares = min(either, key=np.sum)
    return {
        f"{name}_error": bootstrap(lambda x: np.sqrt(x.mean()), column)
        for name, column in zip(("ball", "paddle"), squares.T, strict=True)
    }


def measure_seed(label: str, recipe: Record, seed: int) -> Record:
    """The causal tests by pixels, and the vision's accuracy."""
    model = trained(recipe, seed)
    return as_record(causal.causal_tests(model) | keypoint_errors(model, fresh()))


def measure_cues(label: str, recipe: Record, seed: int) -> Record:
    """The repaint slope by pixels, as the warm-up shows more of the old motion."""
    model, test = trained(recipe, seed), fresh(100)
    warm_ups = EVIDENCE if label in RECIPES else (1, 8)
    figures = {f"slope_after_{k}": causal.repaint(model, test, k).slope for k in warm_ups}
    return as_record(figures | {"horizon_150": causal.horizon(model, test, 150).mean})


SEEDS_SWEEP = Sweep(
    "ball_objects",
    measure_seed,
    [job("objects", RECIPES["objects"], seed) for seed in SEEDS]
    + [job("objects-blind", RECIPES["objects-blind"], 0)],
    minutes=4,
)
CUES_SWEEP = Sweep(
    "ball_cues",
    measure_cues,
    [job(name, RECIPES[name], 0) for name in ("rnn", "objects")]
    + [job(f"noise {x:g}", BRIEF.but(history_noise=x), 0) for x in HISTORY_NOISES],
    minutes=2,
)
