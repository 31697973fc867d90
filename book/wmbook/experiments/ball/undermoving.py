"""A sweep over variants of `rnn`, for two questions that the published study left open.

Why does a ball that is dreamed from a single frame move too slowly? And why are light balls
followed further than heavy ones? Balls are found in the dreamed frames, by pixels. The chapter
"Four open threads" shows the results.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.ball.replication import LONG_MEMORY, SEEDS
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib import ball
from wmlib.arrays import Floats
from wmlib.ball.measures.causal import Horizon
from wmlib.ball.world.arrays import as_prompt
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import thirds
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap

ON_MEANS = LONG_MEMORY.but(posterior_noise=0)  # trains on the encoder's means, with no noise
# These serve only the first question, and are trained for one seed.
VARIANTS = {
    "1 component": LONG_MEMORY.but(components=1),
    "20 components": LONG_MEMORY.but(components=20),
    "windows of 10": LONG_MEMORY.but(window=10),
}


class SampledStart:
    """A model whose first few steps are sampled, which commits its ball to one direction.

    Parameters
    ----------
    model : Model
        The model to wrap.
    steps : int
        How many steps are taken at temperature 1.
    """

    def __init__(self, model: ball.Model, steps: int) -> None:
        self.model = model
        self.steps = steps

    def dream(
        self, frames: ArrayLike, actions: ArrayLike, temperature: float = 0.0, seed: int = 0
    ) -> Frames:
        """Dream the first steps at temperature 1, and the rest at `temperature`.

        Parameters
        ----------
        frames, actions, temperature, seed
            As in `Model.dream`.

        Returns
        -------
        uint8 array of shape (B, H, 64, 64, 3)
            The next H frames.
        """
        frames, actions = as_prompt(frames, actions)
        z = self.model.encode(frames)
        first_actions = actions[:, : z.shape[1] - 1 + self.steps]
        start = self.model.imagine(z, first_actions, temperature=1.0, seed=seed)
        rest = self.model.imagine(np.hstack([z, start]), actions, temperature, seed)
        return self.model.decode(np.hstack([start, rest]))


def light_over_heavy(horizon: Horizon) -> dict[str, Estimate]:
    """The lightest third's mean horizon over the heaviest third's, in frames and in distance."""

    def ratio(mass: Floats, values: Floats) -> float:
        groups = thirds(mass)
        return float(values[groups["light"]].mean() / values[groups["heavy"]].mean())

    mass = horizon.episodes.mass
    distance = horizon.steps * horizon.episodes.speed
    return {
        "frames_ratio": bootstrap(ratio, mass, horizon.steps),
        "distance_ratio": bootstrap(ratio, mass, distance),
    }


def speed_ratios(model: ball.Model, test: ball.Episodes) -> dict[str, Estimate]:
    """Dreamed over true speed after 1, 2 and 8 true frames, and after one with a sampled start."""
    ratios = {f"after_{shown}": ball.cold_start(model, test, shown).ratio for shown in (1, 2, 8)}
    ratios["sampled_start"] = ball.cold_start(SampledStart(model, steps=3), test).ratio
    return ratios


def measure(label: str, recipe: Record, seed: int) -> Record:
    """One row of the table."""
    model = trained(recipe, seed)
    test = ball.fresh()
    figures = speed_ratios(model, test)
    if model.recipe in (LONG_MEMORY, ON_MEANS):
        horizon = ball.horizon(model, test, cap=150)  # so that a slow ball is seldom cut short
        figures |= light_over_heavy(horizon)
        figures["horizon_150"] = horizon.mean
    return as_record(figures)


SWEEP = Sweep(
    "ball_ablations",
    measure,
    [job("long memory", LONG_MEMORY, seed) for seed in SEEDS]
    + [job("posterior means", ON_MEANS, seed) for seed in SEEDS]
    + [job(label, recipe, seed=0) for label, recipe in VARIANTS.items()],
    minutes=6,
)
