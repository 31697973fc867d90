"""Two baselines for predicting the gas's video that need no training.

`Repeat` shows one frame for ever. `Ensemble` guesses where the particles behind the first frame
are, many times over, runs the true law on each guess, and shows the mean of their pictures. One
such guess is the model that the book labels W′. `runner.Model` explains their methods.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wmlib.lattice.models.runner import Model, Notes
from wmlib.lattice.models.video import pixel_edit
from wmlib.lattice.models.world import Microstate, WorldFromPicture
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.gas import evolve
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import whole


class Repeat(Model[Frames]):
    """A baseline that shows the last true frame again and again."""

    given = 2

    def start(self, scene: Scene, rng: np.random.Generator) -> Frames:
        return scene.truth[:, 1]

    def step(self, state: Frames, rng: np.random.Generator) -> tuple[Frames, Notes]:
        return state, {}

    def edit(self, state: Frames, hole: Bits) -> Frames:
        return pixel_edit(state, hole)

    def picture(self, state: Frames) -> Frames:
        return state


class Ensemble(WorldFromPicture):
    """The mean picture of several runs of W′: what the true law expects, given the first frame.

    Parameters
    ----------
    draws : int
        How many states to guess and run.
    """

    def __init__(self, draws: int = 12) -> None:
        self.draws = whole("draws", draws, 1, 1000)

    def start(self, scene: Scene, rng: np.random.Generator) -> Microstate:
        guesses = [WorldFromPicture.start(self, scene, rng) for _ in range(self.draws)]
        # The bits get one more leading axis than a single guess has: (draws, runs, 4, H, W).
        return replace(guesses[0], bits=np.stack([guess.bits for guess in guesses]))

    def step(self, state: Microstate, rng: np.random.Generator) -> tuple[Microstate, Notes]:
        return replace(state, bits=evolve(state.bits, STEPS_PER_FRAME, state.walls)), {}

    def picture(self, state: Microstate) -> Frames:
        return super().picture(state).mean(axis=0)
