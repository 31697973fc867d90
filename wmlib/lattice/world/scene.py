"""`Scene`: the starting states and walls of some runs of the true gas, and their video.

A *state* has four bits at each *site* of a square grid, one for a particle moving in each
direction, and a *run* is what follows from one. A frame of the video has h x w pixels, each of
which counts the particles on a square of sites. A scene may have a *hole*: sites that are emptied
part of the way through, to test whether a model's prediction responds.
"""

from __future__ import annotations

from copy import copy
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
Point = tuple[FiniteFloat, FiniteFloat]
Radius = Annotated[FiniteFloat, Field(gt=0)]


@dataclass(frozen=True, eq=False)
class Scene:
    """A batch of runs of the true gas, on which a model can be tested.

    Parameters
    ----------
    name : str
        The scene's name. It picks a model's random numbers in `Study.run`, so a scene keeps its
        name when it is given a hole: the hole is then the only difference between the two runs.
    states : array of bool
        The states at the first frame, (runs, 4, size, size).
    settings : Filming
        The sizes of the lattice and of the video.
    walls : array of bool, optional
        (size, size), true at wall sites, which must be empty.
    hole : array of bool, optional
        (size, size), true at the sites that are emptied at frame 10.
    backward : bool
        Whether `states` have been through `reverse`, so that the runs retrace their past.
    text : str
        The word that `measures.legibility` looks for.
    """

    name: str
    states: Bits
    settings: Filming
    walls: Bits | None = None
    hole: Bits | None = None
    backward: bool = False
    text: str = WORD

    def __post_init__(self) -> None:
        expect("settings", self.settings, Filming)
        # Keep copies, so that the cached `truth` stays true if the caller reuses its arrays.
        states = as_state(self.states).copy()
        size = self.settings.size
        if states.shape[1:] != (4, size, size) or not len(states):
            raise InputError(
                f"states must have shape (runs, 4, {size}, {size}), with at least "
                f"one run (got {states.shape})."
            )
        object.__setattr__(self, "states", states)
        object.__setattr__(self, "walls", copy(as_walls(self.walls, states)))
        if self.hole is not None:
            object.__setattr__(self, "hole", as_sites("hole", self.hole, states).copy())
            if self.settings.frames <= HOLE_FRAME:
                raise InputError(f"The hole is made at frame {HOLE_FRAME}: the film is too short.")

    def __repr__(self) -> str:
        return f"Scene({self.name!r}: {self.settings})"

    @cached_property
    def truth(self) -> Frames:
        """The true video, (runs, frames, h, w), with the hole if there is one. Read-only."""
        frames = self.settings.frames
        block = self.settings.block
        video = film(self.states, frames, self.walls, block)
        if self.hole is not None:
            holed = self.states_at(HOLE_FRAME) & ~self.hole
            video[:, HOLE_FRAME:] = film(holed, frames - HOLE_FRAME, self.walls, block)
        video.flags.writeable = False
        return video

    def states_at(self, frame: int) -> Bits:
        """The true states at some frame, had there been no hole.

        Parameters
        ----------
        frame : int
            The frame, counted from 0. It may lie past the end of the video.

        Returns
        -------
        array of bool
            (runs, 4, size, size).
        """
        steps = STEPS_PER_FRAME * whole("frame", frame, 0, MAX_STEPS // STEPS_PER_FRAME)
        return evolve(self.states, steps, self.walls)

    def from_frame(self, frame: int) -> Scene:
        """These runs, filmed from a later start, when the gas is already moving.

        Parameters
        ----------
        frame : int
            The frame of this scene that becomes the first.

        Returns
        -------
        Scene
            A new scene with as many frames as this one.
        """
        return replace(self, name=f"{self.name} from {frame}", states=self.states_at(frame))

    def with_hole(
        self, centre: tuple[float, float] | None = None, radius: float | None = None
    ) -> Scene:
        """These runs, with the gas removed from a disk at frame 10.

        Parameters
        ----------
        centre : tuple of float, optional
            The disk's row and column, in sites. By default it is in the middle.
        radius : float, optional
            Its radius in sites. By default that is an eighth of the lattice's side.

        Returns
        -------
        Scene
            A new scene with the same name.
        """
        size = self.settings.size
        radius = size / 8 if radius is None else checked("radius", radius, Radius)
        middle = (size - 1) / 2
        centre = (middle, middle) if centre is None else checked("centre", centre, Point)
        return replace(self, hole=disk(size, np.array(centre), radius))

    def reversed(self) -> Scene:
        """These runs, from their last frame back to their first.

        Returns
        -------
        Scene
            A new scene, whose true video is this one's played backward.
        """
        if self.hole is not None:
            raise InputError("A scene with a hole cannot be reversed: its particles are gone.")
        last = reverse(self.states_at(self.settings.frames - 1))
        return replace(self, name=f"{self.name} reversed", states=last, backward=True)


def disk(size: int, centre: Floats, radius: float) -> Bits:
    """A round mask on the lattice, which wraps round its edges.

    Parameters
    ----------
    size : int
        The lattice's side, in sites.
    centre : array
        The row and column of the disk's centre.
    radius : float
        Its radius, in sites.

    Returns
    -------
    array of bool
        (size, size), true within `radius` of `centre`.
    """
    down, across = (np.arange(size) - centre[:, None] + size / 2) % size - size / 2
    return down[:, None] ** 2 + across**2 <= radius**2


def fill(density: Floats, rng: np.random.Generator) -> Bits:
    """A state (4, H, W) whose every bit is set with the probability `density`, (H, W)."""
    return rng.random((4, *density.shape), np.float32) < density
