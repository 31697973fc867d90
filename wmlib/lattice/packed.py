"""A batch of states in packed form, and how its work is cut up for the cache and the threads."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmlib.lattice import kernels
from wmlib.lattice.arrays import Bits
from wmlib.lattice.threads import in_parallel, thread_count

CACHE_BYTES = 640 * 1024  # a band's working set should fit the second-level cache
UPDATES_PER_CALL = 2**35  # a fraction of a second, so that Ctrl-C is heard
UPDATES_PER_BYTE = 16  # site updates that take as long as touching one byte


def _pack(planes: Bits, bits: int) -> kernels.Words:
    batch, count, height, width = planes.shape
    words = np.empty((batch, count, -(-width // bits), height), np.uint64)
    sites = planes.view(np.uint8)
    in_parallel(lambda part: kernels.pack(sites[part], words[part], bits), batch, planes.size)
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
            beside = [np.roll(walls, s, axis) for s, axis in ((-1, 1), (1, 0), (1, 1), (-1, 0))]
            self.walls = _pack(np.stack([*beside, ~walls])[None], self.bits)[0]

    def collide(self) -> None:
        kernels.collide(self.words)

    def flip(self) -> None:
        """Reverse every velocity."""
        self.words = np.roll(self.words, 2, axis=1)

    def stream_and_collide(self, steps: int) -> None:
        batch, _, height, width = self.shape
        sites = batch * height * width
        band, steps_per_call = self._bands()
        jobs = batch * -(-height // band)
        # Bands read their neighbours' rows, so they cannot write in place.
        out = self.words if band == height else np.empty_like(self.words)
        while steps:
            now = min(steps, steps_per_call)
            in_parallel(
                partial(self._advance, out, now, band), jobs, sites * now / UPDATES_PER_BYTE
            )
            self.words, out, steps = out, self.words, steps - now

    def count_into(self, frames: NDArray[Any], frame: int) -> None:
        """Render into frames[:, frame], where `frames` is (B, T, H / block, W / block)."""
        kernels.count_blocks(self.words, frames, frame, self.block, self.spacing)

    def unpack(self) -> Bits:
        states = np.empty(self.shape, np.bool_)
        sites = states.view(np.uint8)
        in_parallel(
            lambda part: kernels.unpack(self.words[part], sites[part], self.bits),
            len(states),
            states.size,
        )
        return states

    def _advance(self, out: kernels.Words, steps: int, band: int, jobs: slice) -> None:
        width = self.shape[-1]
        kernels.advance(
            self.words, out, self.walls, width, self.bits, steps, band, jobs.start, jobs.stop
        )

    def _bands(self) -> tuple[int, int]:
        """The rows in a band, and the most steps that one call may take."""
        batch, _, columns, height = self.words.shape
        fitting = max(96, CACHE_BYTES // (8 * columns * (8 + len(self.walls))))
        if height <= fitting:
            return height, max(1, UPDATES_PER_CALL // (batch * columns * 64 * (height + 8)))
        margin = min(max(fitting // 12, 8), 64)
        threads = thread_count()
        bands = -(-height // ((fitting - 2 * margin) * threads)) * threads
        return -(-height // bands), margin
