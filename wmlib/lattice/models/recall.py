"""V1, recall: the next frame is whatever followed the nearest pair of training frames."""

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Array, Integers
from wmlib.compiled import kernel
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import Pair, TwoFrameModel

PIECE = 1024  # this many squared differences of counts up to 256 fit an int32


@kernel
def _distance(a: Array, b: Array, limit: int) -> int:
    """The exact squared distance, or any value above `limit` once it must exceed that."""
    total = 0
    for start in range(0, len(a), PIECE):
        left, right = a[start : start + PIECE], b[start : start + PIECE]
        piece = np.int32(0)
        for i in range(len(left)):
            difference = np.int32(np.int16(left[i]) - np.int16(right[i]))
            piece = np.int32(piece + difference * difference)
        total += int(piece)
        if total > limit:
            break
    return total


@kernel
def _nearest(query: Array, blocks: Array, starts: Integers, totals: Integers) -> tuple[int, int]:
    """The start and distance of the nearest pair; the lowest start wins a tie.

    Pairs are sorted by particle total, and tried outward from the query's. Two pairs whose totals
    differ by g are at least g² / n apart, so the search can stop early and still be exact.
    """
    n, total = len(query), np.int64(query.sum())
    above = np.searchsorted(totals, total)
    below = above - 1
    best, least = -1, 2**62 // n
    while below >= 0 or above < len(totals):
        if below < 0 or (above < len(totals) and totals[above] - total < total - totals[below]):
            rank, above = above, above + 1
        else:
            rank, below = below, below - 1
        if (totals[rank] - total) ** 2 > least * n:
            break
        start = starts[rank]
        distance = _distance(query, blocks[start : start + n], least)
        if distance < least or (distance == least and start < best):
            best, least = start, distance
    return best, least


class Recall(TwoFrameModel):
    """V1, and V1b when its videos are played backward.

    Its notes: the `video` and `frame` that it returned, and the squared `distance` to the pair.
    `cost` counts the squared differences in an exhaustive search, which this one equals in result.
    """

    cost_unit = "distance operations"

    def __init__(self, videos: ArrayLike, block: int = 4) -> None:
        super().__init__(videos, block)
        count, frames, rows, columns = self.videos.shape
        totals = self.videos.sum(axis=(2, 3), dtype=np.int64)
        # The last frame has no successor, so no candidate pair ends with it.
        pair_totals = (totals[:, :-2] + totals[:, 1:-1]).ravel()
        firsts = np.arange(count * frames).reshape(count, frames)[:, :-2].ravel()
        order = np.argsort(pair_totals, kind="stable")
        self._totals, self._starts = pair_totals[order], firsts[order] * rows * columns

    def step(self, state: Pair, rng: np.random.Generator) -> tuple[Pair, Notes]:
        queries = np.stack(state, axis=1).reshape(len(state[0]), -1)
        blocks = self.videos.reshape(-1)
        found = [_nearest(query, blocks, self._starts, self._totals) for query in queries]
        start, distance = np.array(found).T
        video, frame = np.divmod(start // state[0][0].size + 2, self.videos.shape[1])
        cost = np.full(len(queries), len(self._starts) * queries.shape[1])
        notes = {"video": video, "frame": frame, "distance": distance, "cost": cost}
        return (state[1], self.videos[video, frame]), notes
