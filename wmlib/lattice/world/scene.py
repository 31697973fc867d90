"""A batch of runs of the true world, and what is done to them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from wmlib.arrays import Floats
from wmlib.errors import InputError, expect
from wmlib.lattice.world.arrays import MAX_STEPS, Bits, Frames, as_sites, as_state, as_walls
from wmlib.lattice.world.camera import STEPS_PER_FRAME, film
from wmlib.lattice.world.gas import evolve, reverse
from wmlib.lattice.world.settings import HOLE_FRAME, Filming
from wmlib.parameters import checked, whole

WORD = "WORLD"
Radius = Annotated[FiniteFloat, Field(gt=0)]


@dataclass(frozen=True, eq=False)
class Scene:
    """A batch of runs of the true world, and what is done to them.

    `name` picks each model's random stream, so a holed scene keeps the name of its unholed twin.
    """

    name: str
    states: Bits  # (runs, 4, H, W) at the first frame
    settings: Filming
    walls: Bits | None = None
    hole: Bits | None = None  # (H, W): the sites that are emptied at HOLE_FRAME
    backward: bool = False  # whether `states` have had the reversal applied
    text: str = WORD  # the letters that `measures.legibility` looks for

    def __post_init__(self) -> None:
        expect("settings", self.settings, Filming)
        states, size = as_state(self.states), self.settings.size
        if states.shape[1:] != (4, size, size) or not len(states):
            raise InputError(
                f"states must have shape (runs, 4, {size}, {size}), with at least "
                f"one run (got {states.shape})."
            )
        object.__setattr__(self, "states", states)
        object.__setattr__(self, "walls", as_walls(self.walls, states))
        if self.hole is not None:
            object.__setattr__(self, "hole", as_sites("hole", self.hole, states))
            if self.settings.frames <= HOLE_FRAME:
                raise InputError(f"The hole is made at frame {HOLE_FRAME}: the film is too short.")

    @cached_property
    def truth(self) -> Frames:
        """The true film, (runs, frames, h, w), with the hole if there is one. Read-only."""
        frames, block = self.settings.frames, self.settings.block
        video = film(self.states, frames, self.walls, block)
        if self.hole is not None:
            holed = self.states_at(HOLE_FRAME) & ~self.hole
            video[:, HOLE_FRAME:] = film(holed, frames - HOLE_FRAME, self.walls, block)
        video.flags.writeable = False
        return video

    def states_at(self, frame: int) -> Bits:
        """The true states at `frame`, had there been no hole."""
        steps = STEPS_PER_FRAME * whole("frame", frame, 0, MAX_STEPS // STEPS_PER_FRAME)
        return evolve(self.states, steps, self.walls)

    def from_frame(self, frame: int) -> "Scene":
        """These runs, filmed from `frame` on, when the gas is already moving."""
        return replace(self, name=f"{self.name} from {frame}", states=self.states_at(frame))

    def with_hole(
        self, centre: tuple[float, float] | None = None, radius: float | None = None
    ) -> "Scene":
        """These runs with a disk emptied: by default in the middle, with radius size / 8."""
        size = self.settings.size
        reach = size / 8 if radius is None else checked("radius", radius, Radius)
        middle = ((size - 1) / 2,) * 2 if centre is None else centre
        place = checked("centre", middle, tuple[FiniteFloat, FiniteFloat])
        return replace(self, hole=disk(size, np.array(place), reach))

    def reversed(self) -> "Scene":
        """These runs from their last frame back to their first."""
        if self.hole is not None:
            raise InputError("A scene with a hole cannot be reversed: its particles are gone.")
        last = reverse(self.states_at(self.settings.frames - 1))
        return replace(self, name=f"{self.name} reversed", states=last, backward=True)


def disk(size: int, centre: Floats, radius: float) -> Bits:
    """The sites within `radius` of `centre` (row, column), round the torus."""
    offsets = (np.arange(size) - centre[:, None] + size / 2) % size - size / 2
    return offsets[0, :, None] ** 2 + offsets[1] ** 2 <= radius**2


def fill(density: Floats, rng: np.random.Generator) -> Bits:
    """A state whose every bit is set independently, with its site's `density`."""
    return rng.random((4, *density.shape), np.float32) < density
