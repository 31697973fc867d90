"""`Packed`: a batch of the gas's states with one bit to a particle, for `evolve` and `film`.

A state has four *planes* of bits, one for each direction of travel, over a grid of H x W *sites*.
Packed, up to 64 sites of a row share one 64-bit *word*. This file converts to and from that form,
and divides the work to suit the processor's caches and threads. The arithmetic is in `kernels.py`.

A large state is cut into *bands* of rows, which are advanced separately. Small states are put one
below another in a *stack*, and advanced together. No result depends on how the work is divided.
"""

from functools import partial
from math import ceil, prod

import numpy as np

from wmlib.arrays import Array
from wmlib.lattice.world import kernels
from wmlib.lattice.world.arrays import Bits, Frames, capacity_of
from wmlib.threads import in_parallel, thread_count

BAND_BYTES = 832 * 1024  # a band should fit the second-level cache
STACK_BYTES = 28 * 1024  # and a stack the first
# A thread is only worth starting for at least this many sites, and this many rows.
THREAD_SITES = 2**19
THREAD_ROWS = 128
UPDATES_PER_CALL = 2**35  # a fraction of a second, so that Ctrl-C is heard
UPDATES_PER_BYTE = 16  # site updates that take as long as touching one byte


def _by_plane(array: Array) -> Array:
    """A view with the batch and the planes as one axis, so that threads can share one state."""
    return array.reshape(-1, *array.shape[-2:])


def _pack(planes: Bits, bits: int) -> kernels.Words:
    """Booleans (..., planes, H, W) as words (B, planes, columns, H), each of `bits` sites."""
    *batch, count, height, width = planes.shape
    words = np.empty((prod(batch), count, ceil(width / bits), height), np.uint64)
    sites = _by_plane(planes.view(np.uint8))
    flat = _by_plane(words)
    in_parallel(lambda part: kernels.pack(sites[part], flat[part], bits), len(flat), sites.size)
    return words


class Packed:
    """A packed copy of contiguous states (..., 4, H, W), with `walls` (H, W) if there are any.

    A picture of them counts the particles in each *block*, a square whose side is `block` sites.
    """

    def __init__(self, states: Bits, walls: Bits | None = None, block: int = 4) -> None:
        self.shape = states.shape
        self.block = block
        count_bits = capacity_of(block).bit_length()
        self.spacing = ceil(count_bits / block) * block  # room for a count, in whole blocks
        self.bits = 64 // self.spacing * self.spacing  # sites in a word: no block straddles two
        self.words = _pack(states, self.bits)
        self.walls = np.empty((0, 0, 0), np.uint64)
        if walls is not None:
            # Five planes: a wall lies to the east, north, west, south; the site itself is free.
            shifted = np.array([np.roll(walls, -1, 1), walls, np.roll(walls, 1, 1)])
            east, here, west = _pack(shifted, self.bits)[0]
            self.walls = np.stack([east, np.roll(here, 1, 1), west, np.roll(here, -1, 1), ~here])

    def collide(self) -> None:
        """Turn every lone head-on pair by 90 degrees."""
        kernels.collide(self.words)

    def flip(self) -> None:
        """Reverse every velocity."""
        self.words = np.roll(self.words, 2, axis=1)

    def stream_and_collide(self, steps: int) -> None:
        """Move every particle one site and then collide, `steps` times."""
        batch = len(self.words)
        height, width = self.shape[-2:]
        band, stack, steps_per_call = self._divide_work()
        jobs = batch * ceil(height / band)
        # Bands read their neighbours' rows, so they cannot write in place.
        out = self.words if band == height else np.empty_like(self.words)
        for done in range(0, steps, steps_per_call):
            count = min(steps - done, steps_per_call)
            work = batch * height * width * count / UPDATES_PER_BYTE
            in_parallel(partial(self._advance, out, count, band, stack), jobs, work)
            self.words, out = out, self.words

    def count_into(self, frames: Frames, frame: int) -> None:
        """Take a picture into frames[:, frame], which is (states, H / block, W / block)."""
        kernels.count_blocks(self.words, frames, frame, self.block, self.spacing)

    def unpack(self) -> Bits:
        """The states as Booleans, in the shape that they came in."""
        states = np.empty(self.shape, np.bool_)
        sites = _by_plane(states.view(np.uint8))
        flat = _by_plane(self.words)
        in_parallel(
            lambda part: kernels.unpack(flat[part], sites[part], self.bits), len(flat), sites.size
        )
        return states

    def _advance(self, out: kernels.Words, steps: int, band: int, stack: int, jobs: slice) -> None:
        width = self.shape[-1]
        kernels.advance(
            self.words, out, self.walls, width, self.bits, steps, band, stack, jobs.start, jobs.stop
        )

    def _divide_work(self) -> tuple[int, int, int]:
        """The rows in a band, the states in a stack, and the most steps that one call may take."""
        batch, _, columns, height = self.words.shape
        rows = batch * height
        worthwhile = min(rows * self.shape[-1] // THREAD_SITES, rows // THREAD_ROWS)
        threads = max(1, min(thread_count(), worthwhile))
        # A row of the kernel's buffer has a word of 8 bytes in each column of each plane, and in
        # two spare columns. A band of under 96 rows would spend too much on its margins.
        row_bytes = 8 * (columns * (4 + len(self.walls)) + 2)
        rows_that_fit = max(96, BAND_BYTES // row_bytes)
        if height <= rows_that_fit and batch >= threads:  # each state is a single band
            stack = max(1, min(batch, STACK_BYTES // (row_bytes * (height + 1))))
            updates_per_step = batch * columns * 64 * (height + kernels.LANES)  # padding included
            return height, stack, max(1, UPDATES_PER_CALL // updates_per_step)
        # A band needs an extra row on each side for every step that it takes in one call. That
        # margin is a tenth of the band, but from 8 to 64 rows.
        margin = min(max(min(rows_that_fit, height) // 10, 8), 64)
        bands_per_thread = ceil(height / ((rows_that_fit - 2 * margin) * threads))
        band = ceil(height / (bands_per_thread * threads))
        return band, 1, margin
