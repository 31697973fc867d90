"""The two models that know the gas's true law, which the book labels W and W′, for "world".

Their state is the particles themselves: four bits at each *site* of an H x W grid. They move those
by the law, two *micro-steps* to a frame, and only then take a picture. W starts from the true
state, and W′ from one that it guesses from the first frame. `runner.Model` explains their methods.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from wmlib.arrays import Integers
from wmlib.lattice.models.runner import Model, Notes
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME, draw_state, render
from wmlib.lattice.world.gas import evolve, reverse
from wmlib.lattice.world.scene import Scene


@dataclass(frozen=True, eq=False)
class Microstate:
    """Every particle of a batch of runs, with what it takes to move them and to film them."""

    bits: Bits  # (runs, 4, H, W)
    walls: Bits | None  # (H, W)
    block: int  # the side of the square of sites that makes one pixel


def particles(bits: Bits) -> Integers:
    """The number of particles in each state of a batch, (runs,)."""
    return np.array([np.count_nonzero(state) for state in bits])  # far faster than axis=


class World(Model[Microstate]):
    """W: the true law and walls, applied to the true state. Its video is the truth.

    Each step records three of the run's `notes`. `gained` is the change in the number of particles
    at each micro-step, `on_walls` is the number on wall sites after each, and `cost` counts site
    updates.
    """

    given = 1
    cost_unit = "site updates"

    def start(self, scene: Scene, rng: np.random.Generator) -> Microstate:
        return Microstate(scene.states, scene.walls, scene.settings.block)

    def micro_step(self, state: Microstate) -> Bits:
        # The law. A subclass may put a learned one in its place.
        return evolve(state.bits, 1, state.walls)

    def step(self, state: Microstate, rng: np.random.Generator) -> tuple[Microstate, Notes]:
        totals = [particles(state.bits)]
        on_walls = np.zeros((len(state.bits), STEPS_PER_FRAME), np.int64)
        for micro_step in range(STEPS_PER_FRAME):
            state = replace(state, bits=self.micro_step(state))
            totals.append(particles(state.bits))
            if state.walls is not None:
                on_walls[:, micro_step] = particles(state.bits & state.walls)
        cost = np.full(len(state.bits), STEPS_PER_FRAME * state.bits[0, 0].size)
        gained = np.diff(totals, axis=0).T  # (runs, micro-steps)
        return state, {"gained": gained, "on_walls": on_walls, "cost": cost}

    def edit(self, state: Microstate, hole: Bits) -> Microstate:
        return replace(state, bits=state.bits & ~hole)

    def picture(self, state: Microstate) -> Frames:
        return render(state.bits, state.block)


class WorldFromPicture(World):
    """W′: the true law and walls, applied to a state that is guessed from the first frame."""

    def start(self, scene: Scene, rng: np.random.Generator) -> Microstate:
        bits = draw_state(scene.truth[:, 0], rng, scene.settings.block)
        if scene.backward:  # the true states of such a scene have been reversed too
            bits = reverse(bits)
        return Microstate(bits, scene.walls, scene.settings.block)
