"""Variants of the MDN-RNN, for two open threads: the under-moving, and the horizon by mass.

Shown in the chapter "Four open threads". All figures are by the pixel instrument.
"""

from typing import Any

import numpy as np

from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.ball.replication import LONG_MEMORY, SEEDS
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Floats
from wmlib.ball.measures import causal
from wmlib.ball.measures.prompts import Prompt
from wmlib.ball.world.arrays import as_prompt
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import Episodes, fresh, thirds
from wmlib.ball.world.pixels import centroid
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap

ON_MEANS = LONG_MEMORY.but(posterior_noise=0)
VARIANTS = {
    "1 component": LONG_MEMORY.but(components=1),
    "20 components": LONG_MEMORY.but(components=20),
    "windows of 10": LONG_MEMORY.but(window=10),
}


class SampledStart:
    """A model whose first steps are sampled, which commits it to a heading, and the rest not."""

    def __init__(self, model: Any, steps: int) -> None:
        self.model, self.steps = model, steps

    def dream(self, frames: Any, actions: Any, temperature: float = 0.0, seed: int = 0) -> Frames:
        """`steps` steps at temperature 1, and then `temperature`."""
        frames, actions = as_prompt(frames, actions)
        z = self.model.encode(frames)
        start = self.model.imagine(z, actions[:, : z.shape[1] - 1 + self.steps], 1.0, seed)
        rest = self.model.imagine(np.hstack([z, start]), actions, temperature, seed)
        return self.model.decode(np.hstack([start, rest]))


def light_over_heavy(reach: causal.Horizon) -> dict[str, Estimate]:
    """The lightest third's mean horizon over the heaviest third's, in frames and in distance."""

    def ratio(mass: Floats, values: Floats) -> float:
        light, _, heavy = thirds(mass).values()
        return float(values[light].mean() / values[heavy].mean())

    episodes = reach.prompt.episodes
    mass, distance = episodes.mass, reach.steps * episodes.speed
    return {
        "frames_ratio": bootstrap(ratio, mass, reach.steps),
        "distance_ratio": bootstrap(ratio, mass, distance),
    }


def speed_ratios(model: Any, test: Episodes) -> dict[str, Estimate]:
    """Dreamed over true speed, from starts that leave the heading more or less in doubt."""
    ratios = {f"after_{k}": causal.cold_start(model, test, k).ratio for k in (1, 2, 8)}
    return ratios | {"sampled_start": causal.cold_start(SampledStart(model, 3), test).ratio}


def step_lengths(model: Any, test: Episodes, steps: int = 12) -> Floats:
    """Each step of a cold start as a share of the true speed, (E, steps). A lost ball's is 0."""
    prompt = Prompt(test, 1, steps)
    z = model.encode(prompt.frames)
    track = centroid(model.decode(np.hstack([z, model.imagine(z, prompt.actions)])))
    return np.nan_to_num(np.linalg.norm(np.diff(track, axis=1), axis=-1)) / test.speed[:, None]


def measure(label: str, recipe: Record, seed: int) -> Record:
    """One row of the table. The horizon's cap is 150, so that it seldom cuts a slow ball short."""
    model, test = trained(recipe, seed), fresh()
    figures = speed_ratios(model, test)
    if label not in VARIANTS:
        reach = causal.horizon(model, test, 150)
        figures |= light_over_heavy(reach) | {"horizon_150": reach.mean}
    return as_record(figures)


SWEEP = Sweep(
    "ball_ablations",
    measure,
    [job("long memory", LONG_MEMORY, seed) for seed in SEEDS]
    + [job("posterior means", ON_MEANS, seed) for seed in SEEDS]
    + [job(label, recipe, 0) for label, recipe in VARIANTS.items()],
    minutes=6,
)
