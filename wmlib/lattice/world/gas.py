"""The HPP lattice gas. See the chapter "The world".

A state is Boolean (..., 4, H, W): one bit for each of east, north, west and south at each site of
a torus. Row 0 is the top, so north is row - 1.
"""

import numpy as np
from numpy.typing import ArrayLike

from wmlib.lattice.world.arrays import MAX_STEPS, Bits, as_state, as_walls
from wmlib.lattice.world.packed import Packed
from wmlib.parameters import whole

EAST, NORTH, WEST, SOUTH = range(4)


def evolve(state: ArrayLike, steps: int, walls: ArrayLike | None = None) -> Bits:
    """A new state, `steps` micro-steps later. Negative steps undo positive ones exactly.

    A micro-step collides, then streams. `walls` is Boolean (H, W); a particle that faces a wall
    keeps its site and turns round.
    """
    steps = whole("steps", steps, -MAX_STEPS, MAX_STEPS)
    start = as_state(state)
    mask = as_walls(walls, start)
    if not start.size:
        return np.empty_like(start)
    gas = Packed(start.reshape(-1, *start.shape[-3:]), mask)
    # With C the collision, S the streaming and R the flip: (S C)^n = C (C S)^n C, because C C = 1,
    # and its inverse is R (C S)^n R. One kernel therefore serves both directions.
    turn = gas.collide if steps >= 0 else gas.flip
    turn()
    gas.stream_and_collide(abs(steps))
    turn()
    return gas.unpack().reshape(start.shape)


def reverse(state: ArrayLike) -> Bits:
    """Collide, then flip every velocity. The ordinary law then retraces the past."""
    start = as_state(state)
    if not start.size:
        return np.empty_like(start)
    gas = Packed(start.reshape(-1, *start.shape[-3:]))
    gas.collide()
    gas.flip()
    return gas.unpack().reshape(start.shape)
