"""The law of the HPP lattice gas, forward and backward in time. See the chapter "The world".

A *state* is Boolean (..., 4, H, W). Each *site* of an H x W grid that wraps round has four bits, or
channels, which say whether it holds a particle moving east, north, west or south. Row 0 is the top,
so north is row - 1. One step of the law is called a *micro-step*, since a frame of video takes two.
"""

from __future__ import annotations

from numpy.typing import ArrayLike

from wmlib.lattice.world.arrays import MAX_STEPS, Bits, as_state, as_walls
from wmlib.lattice.world.packed import Packed
from wmlib.parameters import whole

EAST, NORTH, WEST, SOUTH = range(4)


def evolve(state: ArrayLike, steps: int, walls: ArrayLike | None = None) -> Bits:
    """Run the gas forward or backward.

    A micro-step has two parts. First, two particles that meet head-on, alone at their site, turn
    by 90 degrees. Then every particle moves one site.

    Parameters
    ----------
    state : array of bool
        (..., 4, H, W). The channels are east, north, west and south.
    steps : int
        How many micro-steps to take. Negative steps undo positive ones exactly.
    walls : array of bool, optional
        (H, W), true at wall sites, which must be empty. A particle that faces a wall keeps its site
        and turns round.

    Returns
    -------
    array of bool
        The new state, of the same shape.
    """
    steps = whole("steps", steps, -MAX_STEPS, MAX_STEPS)
    start = as_state(state)
    gas = Packed(start, as_walls(walls, start))
    # Let C be the collision, S the move and R the reversal of every velocity. Then n micro-steps
    # are (S C)^n = C (C S)^n C, because C C = 1, and their inverse is R (C S)^n R. So one compiled
    # loop, for (C S)^n, serves both directions.
    before_and_after = gas.collide if steps >= 0 else gas.flip
    before_and_after()
    gas.stream_and_collide(abs(steps))
    before_and_after()
    return gas.unpack()


def reverse(state: ArrayLike) -> Bits:
    """Reverse time: collide, and then turn every particle round.

    Parameters
    ----------
    state : array of bool
        (..., 4, H, W). The channels are east, north, west and south.

    Returns
    -------
    array of bool
        A state of the same shape, from which the ordinary law retraces the past.
    """
    gas = Packed(as_state(state))
    gas.collide()
    gas.flip()
    return gas.unpack()
