"""The camera: from states of the gas to pictures, and from a picture back to a possible state.

A *state* has four bits at each *site* of an H x W grid, one for a particle moving in each
direction. A picture, or *frame*, counts the particles in each square *block* of sites. It hides
where in the block they are, and which way they move. A *micro-step* is one step of the gas's law,
and a video has a frame after every two. See the chapter "The film".
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Floats, Integers
from wmlib.compiled import kernel
from wmlib.errors import InputError
from wmlib.lattice.world.arrays import (
    MAX_BLOCK,
    MAX_STEPS,
    Bits,
    Frames,
    as_counts,
    as_generator,
    as_state,
    as_values,
    as_walls,
    capacity_of,
    check_size,
    count_type,
)
from wmlib.lattice.world.packed import Packed
from wmlib.parameters import whole
from wmlib.threads import in_parallel

STEPS_PER_FRAME = 2


def film(
    state: ArrayLike, frames: int = 30, walls: ArrayLike | None = None, block: int = 4
) -> Frames:
    """Run the gas, and take a picture every two micro-steps.

    Parameters
    ----------
    state : array of bool
        The state at the first frame, (..., 4, H, W).
    frames : int
        How many pictures to take.
    walls : array of bool, optional
        (H, W), true at wall sites, which must be empty.
    block : int
        The side of the square of sites that makes one pixel. It must divide H and W.

    Returns
    -------
    array of int
        A video of particle counts, (..., frames, H / block, W / block).
    """
    frames = whole("frames", frames, 1, MAX_STEPS // STEPS_PER_FRAME)
    block = whole("block", block, 1, MAX_BLOCK)
    start = as_state(state)
    mask = as_walls(walls, start)
    *batch, _, height, width = start.shape
    if height % block or width % block:
        raise InputError(f"A {height} x {width} lattice does not divide into blocks of {block}.")
    shape = (frames, height // block, width // block)
    check_size("The film", math.prod((*batch, *shape)))
    states = start.reshape(-1, 4, height, width)
    videos = np.empty((len(states), *shape), count_type(block))

    def film_some(part: slice) -> None:
        gas = Packed(states[part], mask, block)
        gas.count_into(videos[part], 0)
        # The kernel streams first, so it runs one collision ahead. That changes no block's count.
        gas.collide()
        for frame in range(1, frames):
            gas.stream_and_collide(STEPS_PER_FRAME)
            gas.count_into(videos[part], frame)

    # Packing touches each bit's byte once, and each frame then costs about a quarter of that.
    in_parallel(film_some, len(states), work=states.size * (1 + frames / 4))
    return videos.reshape(*batch, *shape)


def render(state: ArrayLike, block: int = 4) -> Frames:
    """Take a picture of a state, by counting the particles in each block of sites.

    Parameters
    ----------
    state : array of bool
        (..., 4, H, W).
    block : int
        The side of the square of sites that makes one pixel. It must divide H and W.

    Returns
    -------
    array of int
        Particle counts, (..., H / block, W / block).
    """
    return film(state, frames=1, block=block)[..., 0, :, :]


def draw_state(picture: ArrayLike, rng: np.random.Generator | int, block: int = 4) -> Bits:
    """Guess the state behind a picture, uniformly among all the states that look like it.

    Parameters
    ----------
    picture : array of int
        Particle counts, (..., h, w).
    rng : Generator or int
        The random numbers, or a seed for them.
    block : int
        The side of the square of sites that makes one pixel.

    Returns
    -------
    array of bool
        A state (..., 4, h x block, w x block) that renders to `picture`.
    """
    block = whole("block", block, 1, MAX_BLOCK)
    check_size("The state", as_values("picture", picture).size * capacity_of(block))
    counts = as_counts("picture", picture, block)
    *batch, rows, columns = counts.shape
    state = np.zeros((*batch, 4, rows * block, columns * block), np.bool_)
    # Where each of a block's bits lies in the flattened state, counted from the block's first.
    bits_of_a_block = np.indices((4, block, block)).reshape(3, -1)
    offsets = np.ravel_multi_index(tuple(bits_of_a_block), state.shape[-3:])
    generator = as_generator(rng)
    for index in np.ndindex(*batch):
        uniforms = generator.random(counts[index].sum())
        _scatter(counts[index], state[index].reshape(-1), offsets, block, uniforms)
    return state


@kernel
def _scatter(frame: Frames, bits: Bits, offsets: Integers, block: int, uniforms: Floats) -> None:
    """In the flattened state `bits`, set as many of each block's bits as `frame` counts there.

    Floyd's sampling makes every subset equally likely, and uses one of `uniforms` a particle.
    """
    used = 0
    for y in range(frame.shape[0]):
        for x in range(frame.shape[1]):
            corner = (y * block * frame.shape[1] + x) * block
            for last in range(len(offsets) - np.int64(frame[y, x]), len(offsets)):
                pick = corner + offsets[int(uniforms[used] * (last + 1))]
                if bits[pick]:  # taken already, which the last candidate cannot be
                    pick = corner + offsets[last]
                bits[pick] = True
                used += 1
