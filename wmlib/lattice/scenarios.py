"""The training set and the six scenarios. See the chapter "Scenarios, measures and readings"."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field, FiniteFloat

from wmlib.errors import InputError, expect
from wmlib.lattice.arrays import (
    MAX_STEPS,
    Bits,
    Floats,
    Frames,
    as_sites,
    as_state,
    as_walls,
    check_size,
)
from wmlib.lattice.camera import STEPS_PER_FRAME, film
from wmlib.lattice.font import lettering
from wmlib.lattice.gas import evolve, reverse
from wmlib.lattice.settings import HOLE_FRAME, RUNS, Filming
from wmlib.lattice.threads import in_parallel
from wmlib.parameters import checked, whole

BACKGROUND_DENSITY = (0.04, 0.12)
BLOB_DENSITY = (0.5, 0.8)
BLOB_RADIUS = (8, 20)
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


def fill(density: Frames, rng: np.random.Generator) -> Bits:
    """A state whose every bit is set independently, with its site's `density`."""
    return rng.random((4, *density.shape), np.float32) < density


def blob_states(settings: Filming, stream: str, count: int) -> Bits:
    """States from the training distribution. A larger `count` extends a smaller one."""
    expect("settings", settings, Filming)
    size = settings.size
    count = whole("runs", count, 1, 2**20)
    check_size("The states", count * 4 * size * size)
    states = np.empty((count, 4, size, size), np.bool_)

    def draw(part: slice) -> None:
        for index in range(part.start, part.stop):
            rng = settings.stream(stream, index)
            density = np.full((size, size), rng.uniform(*BACKGROUND_DENSITY), np.float32)
            for _ in range(rng.integers(1, 4)):
                blob = disk(size, rng.uniform(0, size, 2), rng.uniform(*BLOB_RADIUS))
                density[blob] = rng.uniform(*BLOB_DENSITY)
            states[index] = fill(density, rng)

    in_parallel(draw, count, 8 * states.size)
    return states


def training(settings: Filming) -> Scene:
    return Scene("training", blob_states(settings, "training", settings.videos), settings)


def replay(settings: Filming) -> Scene:
    """The first training videos themselves."""
    expect("settings", settings, Filming)
    return Scene("replay", blob_states(settings, "training", min(RUNS, settings.videos)), settings)


def held_out(settings: Filming, runs: int = RUNS, name: str = "held_out") -> Scene:
    """New videos from the training distribution. Another `name` gives other videos."""
    return Scene(name, blob_states(settings, name, runs), settings)


def word_box(settings: Filming, text: str = WORD) -> tuple[tuple[slice, slice], Bits]:
    """The block rows and columns that the word occupies, and its letters inside that box."""
    expect("settings", settings, Filming)
    letters = lettering(text)
    height, width = letters.shape
    if width > settings.blocks:
        raise InputError(f"{text!r} is {width} blocks wide; a frame has {settings.blocks}.")
    top, left = (settings.blocks - height) // 2, (settings.blocks - width) // 2
    return (slice(top, top + height), slice(left, left + width)), letters


def word(settings: Filming, text: str = WORD) -> Scene:
    """Dense gas in the shape of a word, on a thin background."""
    box, letters = word_box(settings, text)
    density = np.full((settings.blocks,) * 2, 0.05)
    density[box][letters] = 0.8
    state = fill(_sites(density, settings), settings.stream("word"))
    return Scene("word", state[None], settings, text=text)


def slit_room(settings: Filming) -> int:
    """The block rows of the middle wall that are closed. The slit takes an eighth of them all."""
    return settings.blocks - max(1, round(settings.blocks / 8))


def wall_blocks(settings: Filming, top: int | None = None) -> Bits:
    """A closed wall down the first block column, and one down the middle with a slit at `top`."""
    expect("settings", settings, Filming)
    blocks, room = settings.blocks, slit_room(settings)
    top = room // 2 if top is None else whole("top", top, 0, room)
    walls = np.zeros((blocks, blocks), np.bool_)
    walls[:, [0, blocks // 2]] = True
    walls[top : top + blocks - room, blocks // 2] = False
    return walls


def slit(settings: Filming, top: int | None = None) -> Scene:
    """Dense gas behind a wall with a slit, whose first block row is `top`."""
    walls = wall_blocks(settings, top)
    density = np.full(walls.shape, 0.02)
    density[:, : settings.blocks // 2] = 0.5
    density[walls] = 0
    state = fill(_sites(density, settings), settings.stream("slit"))
    return Scene("slit", state[None], settings, _sites(walls, settings))


def _sites(blocks: Frames, settings: Filming) -> Frames:
    return blocks.repeat(settings.block, axis=0).repeat(settings.block, axis=1)
