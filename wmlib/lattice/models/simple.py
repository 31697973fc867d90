"""Rivals that need no training."""

from dataclasses import replace

import numpy as np

from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import pixel_edit
from wmlib.lattice.models.world import Microstate, WorldFromPicture
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.gas import evolve
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import whole


class Repeat:
    """Shows its last frame again."""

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
    """The mean picture of several guessed worlds: the law's own answer to "what do you expect?"."""

    def __init__(self, draws: int = 12) -> None:
        self.draws = whole("draws", draws, 1, 1000)

    def start(self, scene: Scene, rng: np.random.Generator) -> Microstate:
        guesses = [WorldFromPicture.start(self, scene, rng) for _ in range(self.draws)]
        return replace(guesses[0], bits=np.stack([guess.bits for guess in guesses]))

    def step(self, state: Microstate, rng: np.random.Generator) -> tuple[Microstate, Notes]:
        return replace(state, bits=evolve(state.bits, STEPS_PER_FRAME, state.walls)), {}

    def picture(self, state: Microstate) -> Frames:
        return super().picture(state).mean(axis=0)
