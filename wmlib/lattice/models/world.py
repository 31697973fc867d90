"""W and W′: models that hold a microstate, apply the law, and render at the end."""

from dataclasses import dataclass, replace

import numpy as np

from wmlib.arrays import Integers
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME, draw_state, render
from wmlib.lattice.world.gas import evolve, reverse
from wmlib.lattice.world.scene import Scene


@dataclass(frozen=True, eq=False)
class Microstate:
    bits: Bits  # (runs, 4, H, W)
    walls: Bits | None
    block: int


def particles(bits: Bits) -> Integers:
    """The particles in each state of a batch."""
    return np.array([np.count_nonzero(state) for state in bits])  # far faster than axis=


class World:
    """W: given the true state, the law and the walls.

    Its notes, one value a micro-step: `gained`, the change in the number of particles, and
    `on_walls`, the particles on wall sites. `cost` counts site updates.
    """

    given = 1
    cost_unit = "site updates"

    def start(self, scene: Scene, rng: np.random.Generator) -> Microstate:
        return Microstate(scene.states, scene.walls, scene.settings.block)

    def micro_step(self, state: Microstate) -> Bits:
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
        return state, {"gained": np.diff(totals, axis=0).T, "on_walls": on_walls, "cost": cost}

    def edit(self, state: Microstate, hole: Bits) -> Microstate:
        return replace(state, bits=state.bits & ~hole)

    def picture(self, state: Microstate) -> Frames:
        return render(state.bits, state.block)


class WorldFromPicture(World):
    """W′: given the first frame, the law and the walls. It guesses the hidden state."""

    def start(self, scene: Scene, rng: np.random.Generator) -> Microstate:
        bits = draw_state(scene.truth[:, 0], rng, scene.settings.block)
        return Microstate(
            reverse(bits) if scene.backward else bits, scene.walls, scene.settings.block
        )
