"""A batch of states in packed form, and how its work is cut up for the cache and the threads."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmlib.lattice.world import kernels
from wmlib.lattice.world.arrays import Bits
from wmlib.threads import in_parallel, thread_count

BAND_BYTES = 832 * 1024  # a band should fit the second-level cache
STACK_BYTES = 28 * 1024  # and a stack of small states the first
THREAD_SITES, THREAD_ROWS = 2**19, 128  # a smaller share is not worth its margins
UPDATES_PER_CALL = 2**35  # a fraction of a second, so that Ctrl-C is heard
UPDATES_PER_BYTE = 16  # site updates that take as long as touching one byte


def _by_plane(array: NDArray[Any]) -> NDArray[Any]:
    """A view with the batch and the planes as one axis, so that threads can share one state."""
    return array.reshape(-1, *array.shape[2:])


def _pack(planes: Bits, bits: int) -> kernels.Words:
    batch, count, height, width = planes.shape
    words = np.empty((batch, count, -(-width // bits), height), np.uint64)
    sites, flat = _by_plane(planes.view(np.uint8)), _by_plane(words)
    in_parallel(lambda part: kernels.pack(sites[part], flat[part], bits), len(flat), sites.size)
    return words


class Packed:
    """Contiguous states (B, 4, H, W), changed in place. `block` is for `count_into`."""

    def __init__(self, states: Bits, walls: Bits | None = None, block: int = 4) -> None:
        self.shape = states.shape
        self.block = block
        count_bits = (4 * block * block).bit_length()
        self.spacing = -(-count_bits // block) * block
        self.bits = 64 // self.spacing * self.spacing  # no block straddles two words
        self.words = _pack(states, self.bits)
        self.walls = np.empty((0, 0, 0), np.uint64)
        if walls is not None:
            beside = (np.roll(walls, -1, 1), walls, np.roll(walls, 1, 1))
            east, here, west = (_pack(x[None, None], self.bits)[0, 0] for x in beside)
            self.walls = np.stack([east, np.roll(here, 1, 1), west, np.roll(here, -1, 1), ~here])

    def collide(self) -> None:
        kernels.collide(self.words)

    def flip(self) -> None:
        """Reverse every velocity."""
        self.words = np.roll(self.words, 2, axis=1)

    def stream_and_collide(self, steps: int) -> None:
        batch, _, height, width = self.shape
        sites = batch * height * width
        band, stack, steps_per_call = self._cut()
        jobs = batch * -(-height // band)
        # Bands read their neighbours' rows, so they cannot write in place.
        out = self.words if band == height else np.empty_like(self.words)
        while steps:
            now = min(steps, steps_per_call)
            in_parallel(
                partial(self._advance, out, now, band, stack), jobs, sites * now / UPDATES_PER_BYTE
            )
            self.words, out, steps = out, self.words, steps - now

    def count_into(self, frames: NDArray[Any], frame: int) -> None:
        """Render into frames[:, frame], where `frames` is (B, T, H / block, W / block)."""
        kernels.count_blocks(self.words, frames, frame, self.block, self.spacing)

    def unpack(self) -> Bits:
        states = np.empty(self.shape, np.bool_)
        sites, flat = _by_plane(states.view(np.uint8)), _by_plane(self.words)
        in_parallel(
            lambda part: kernels.unpack(flat[part], sites[part], self.bits), len(flat), sites.size
        )
        return states

    def _advance(self, out: kernels.Words, steps: int, band: int, stack: int, jobs: slice) -> None:
        width, cut = self.shape[-1], (band, stack, jobs.start, jobs.stop)
        kernels.advance(self.words, out, self.walls, width, self.bits, steps, *cut)

    def _cut(self) -> tuple[int, int, int]:
        """The rows in a band, the states in a stack, and the most steps that one call may take."""
        batch, _, columns, height = self.words.shape
        shares = min(batch * height * self.shape[-1] // THREAD_SITES, batch * height // THREAD_ROWS)
        threads = max(1, min(thread_count(), shares))
        row_bytes = 8 * (columns * (4 + len(self.walls)) + 2)
        fitting = max(96, BAND_BYTES // row_bytes)
        if height <= fitting and batch >= threads:
            stack = max(1, min(batch, STACK_BYTES // (row_bytes * (height + 1))))
            return height, stack, max(1, UPDATES_PER_CALL // (batch * columns * 64 * (height + 8)))
        margin = min(max(min(fitting, height) // 10, 8), 64)
        bands = -(-height // ((fitting - 2 * margin) * threads)) * threads
        return -(-height // bands), 1, margin
