"""Beyond the masses that it saw, has a model a wrong law or a misread colour?

Shown in the chapter "A law, or interpolation?".
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from wmbook.experiments.ball.jobs import job, train_once
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib import ball
from wmlib.ball.measures import causal
from wmlib.ball.models.objects import ObjectsRecipe
from wmlib.ball.world.episodes import fresh
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap

NARROW = (0.7, 1.43)
GRID = tuple(float(mass) for mass in np.geomspace(0.5, 2, 13))
SEEDS = range(5)


class ToldRecipe(ObjectsRecipe):
    architecture: str = "objects-told"

    def networks(self) -> tuple[Any, Any]:
        from wmbook.experiments.ball.told import ToldMotion, ToldVision

        return ToldVision(self), ToldMotion(self)


KINDS = {"objects": ObjectsRecipe, "given the mass": ToldRecipe}


def speed_by_mass(
    model: ball.Dreamer, masses: Sequence[float], episodes: int = 30
) -> list[Estimate]:
    """The median cold-start speed at each mass, by pixels."""
    starts = ball.fresh(episodes)  # one frame shows no motion, so a repainted one is a true one
    speeds = (ball.cold_start(model, starts.repainted(mass)).dreamed for mass in masses)
    return [bootstrap(np.median, speed, resamples=200) for speed in speeds]


def measure(label: str, recipe: Record, seed: int) -> Record:
    """The cold start's error inside the trained range, and its median speed at each mass."""
    model = train_once(KINDS[label](**recipe), seed)
    error = causal.cold_start(model, fresh(masses=NARROW, without=None)).error
    speeds = speed_by_mass(model, GRID)
    return as_record({"seen_error": error} | {f"speed_{i}": x for i, x in enumerate(speeds)})


SWEEP = Sweep(
    "ball_extrapolation",
    measure,
    [
        job(label, kind(masses=NARROW, without=None), n)
        for label, kind in KINDS.items()
        for n in SEEDS
    ],
    minutes=6,
)
