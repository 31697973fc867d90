"""The gas's law as a look-up table, learned by watching the particles themselves and not a video.

Each *site* of the gas's grid has four bits, one for a particle moving in each direction, and its
*code* is those bits as one number. After one *micro-step* of the law, its code depends only on the
codes that its four neighbours had, and those 16 bits are its *entry* in the table. The book labels
this model V3. In shapes, B counts states of H x W sites.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wmlib.compiled import kernel
from wmlib.lattice.models.world import Microstate, World
from wmlib.lattice.world.arrays import MAX_STEPS, Bits, as_state
from wmlib.lattice.world.gas import evolve
from wmlib.lattice.world.kernels import Bytes
from wmlib.parameters import whole
from wmlib.threads import in_parallel

ENTRIES = 2**16
UNSEEN = 16  # its four low bits are clear, so an unseen entry gives an empty site
CHUNK_SITES = 2**16  # states are watched a few at a time, so that they stay in the cache
CHANNEL_BITS = np.array([1, 2, 4, 8], np.uint8).reshape(4, 1, 1)  # east, north, west, south

Entries = NDArray[np.uint16]


@kernel
def site_codes(bits: Bits) -> Bytes:
    """Each site's four bits as one number: (B, 4, H, W) -> (B, H, W)."""
    batch, _, height, width = bits.shape
    codes = np.empty((batch, height * width), np.uint8)
    for b in range(batch):
        planes = bits[b].view(np.uint8).reshape(4, -1)
        for i in range(height * width):
            codes[b, i] = planes[0, i] | planes[1, i] << 1 | planes[2, i] << 2 | planes[3, i] << 3
    return codes.reshape(batch, height, width)


@kernel
def neighbourhoods(codes: Bytes) -> Entries:
    """Each site's entry, (B, H, W): the codes of its east, north, west and south neighbours."""
    batch, height, width = codes.shape
    entries = np.empty(codes.shape, np.uint16)
    row = np.empty(width + 2, np.uint8)  # one row, with periodic padding
    for b in range(batch):
        for y in range(height):
            above = codes[b, y - 1]
            below = codes[b, (y + 1) % height]
            for x in range(width):
                row[x + 1] = codes[b, y, x]
            row[0] = row[-2]
            row[-1] = row[1]
            for x in range(width):
                entries[b, y, x] = row[x + 2] | above[x] << 4 | row[x] << 8 | below[x] << 12
    return entries


@kernel
def _record(table: Bytes, entries: Entries, outcomes: Bytes) -> None:
    """Write in the table the code that followed each entry."""
    for i in range(len(entries)):
        table[entries[i]] = outcomes[i]


class TableRule(World):
    """A world whose law is a table from a site's neighbours to its next state. It sees no walls."""

    cost_unit = "table look-ups"

    def __init__(self, table: Bytes) -> None:
        self.table = table  # (65536,): the next code, for each entry

    def micro_step(self, state: Microstate) -> Bits:
        """Take one step of the law, by looking up every site in the table.

        Parameters
        ----------
        state : Microstate
            The particles of a batch of runs. Its walls are ignored.

        Returns
        -------
        array of bool
            The next bits, (runs, 4, H, W).
        """
        entries = neighbourhoods(site_codes(state.bits))
        codes = self.table.take(entries)
        return (codes[:, None] & CHANNEL_BITS) != 0


class LearnedRule(TableRule):
    """V3: a table of what became of each neighbourhood of particles, applied to the true state.

    It leaves a site empty if training never showed that site's neighbourhood.

    Parameters
    ----------
    states : array of bool
        The first states of the training runs, (..., 4, H, W).
    micro_steps : int
        How many micro-steps of the true gas to watch, from each of them.
    """

    def __init__(self, states: ArrayLike, micro_steps: int) -> None:
        micro_steps = whole("micro_steps", micro_steps, 0, MAX_STEPS)
        bits = as_state(states)
        bits = bits.reshape(-1, *bits.shape[-3:])
        chunk = max(1, CHUNK_SITES // (bits.shape[2] * bits.shape[3]))
        blank = np.full(ENTRIES, UNSEEN, np.uint8)

        def watch(part: slice) -> Bytes:
            """The table that these runs alone give."""
            table = blank.copy()
            for first in range(part.start, part.stop, chunk):
                if UNSEEN not in table:  # the law never varies, so more watching changes nothing
                    break
                now = bits[first : min(first + chunk, part.stop)]
                codes = site_codes(now)
                for _ in range(micro_steps):
                    now = evolve(now, 1)
                    entries = neighbourhoods(codes)
                    codes = site_codes(now)
                    _record(table, entries.ravel(), codes.ravel())
            return table

        tables = in_parallel(watch, len(bits), work=bits.size * micro_steps)
        # The minimum merges the tables, because every code is below UNSEEN.
        super().__init__(np.minimum.reduce([blank, *tables]))

    @property
    def seen(self) -> int:
        """How many of the 65,536 entries training filled."""
        return int(np.count_nonzero(self.table != UNSEEN))
