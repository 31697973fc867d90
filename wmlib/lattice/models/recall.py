"""Recall: a nearest-neighbour model that predicts a video of the gas by copying whole frames.

The gas's particles sit on a grid of *sites*. A frame has h x w pixels, each holding the *count* of
particles on a square of sites whose side is `block`. Recall finds the pair of consecutive training
frames that is nearest to its own last two, and shows the frame that followed them. The book labels
it V1, for "video model 1", and V1b when it is fitted to videos played backward. `runner.Model`
explains the method `step`.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Array, Integers
from wmlib.compiled import kernel
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import Pair, TwoFrameModel

PIECE = 1024  # this many squared differences of counts up to 256 fit an int32


@kernel
def _distance(a: Array, b: Array, limit: int) -> int:
    """The squared distance between two vectors, or any value above `limit` if it exceeds that."""
    total = 0
    for start in range(0, len(a), PIECE):
        left = a[start : start + PIECE]
        right = b[start : start + PIECE]
        piece = np.int32(0)
        for i in range(len(left)):
            # Counts are unsigned, so they are subtracted as int16. Numba would widen every result
            # to 64 bits, and the casts to int32 let it handle more pixels in one instruction.
            difference = np.int32(np.int16(left[i]) - np.int16(right[i]))
            piece = np.int32(piece + difference * difference)
        total += int(piece)
        if total > limit:
            break
    return total


@kernel
def _nearest(query: Array, training: Array, starts: Integers, totals: Integers) -> tuple[int, int]:
    """Where the nearest pair of frames starts in `training`, and its squared distance from `query`.

    `query` is a pair of frames, and `training` is all the videos, both flattened. `starts` and
    `totals` give each pair's place in `training` and its number of particles, sorted by that
    number. The lowest start wins a tie.

    Pairs are tried outward from the query's total. By the Cauchy-Schwarz inequality, two pairs of
    n pixels whose totals differ by g have a squared distance of at least g² / n. So the search can
    stop early, and still be exact.
    """
    n = len(query)
    total = np.int64(query.sum())
    above = np.searchsorted(totals, total)
    below = above - 1
    best = -1
    least = 2**62 // n  # as large as it can be without least * n overflowing
    while below >= 0 or above < len(totals):
        if below < 0 or (above < len(totals) and totals[above] - total < total - totals[below]):
            rank = above
            above += 1
        else:
            rank = below
            below -= 1
        if (totals[rank] - total) ** 2 > least * n:
            break
        start = starts[rank]
        distance = _distance(query, training[start : start + n], least)
        if distance < least or (distance == least and start < best):
            best = start
            least = distance
    return best, least


class Recall(TwoFrameModel):
    """V1: shows whichever training frame followed the pair that is most like its last two.

    Each step records, in the run's `notes`, the training `video` and `frame` that were copied, and
    the squared `distance` to the pair. The note `cost` counts the squared differences that an
    exhaustive search would take. This faster search always gives the same answer.

    Parameters
    ----------
    videos : array of int
        The training videos, (videos, frames, h, w). Played backward, they make V1b.
    block : int
        The side of the square of sites that makes one pixel.
    """

    cost_unit = "distance operations"

    def __init__(self, videos: ArrayLike, block: int = 4) -> None:
        super().__init__(videos, block)
        video_count, frames, rows, columns = self.videos.shape
        totals = self.videos.sum(axis=(2, 3), dtype=np.int64)
        # The last frame has no successor, so no candidate pair ends with it.
        pair_totals = (totals[:, :-2] + totals[:, 1:-1]).ravel()
        frame_numbers = np.arange(video_count * frames).reshape(video_count, frames)
        firsts = frame_numbers[:, :-2].ravel()
        order = np.argsort(pair_totals, kind="stable")
        self._totals = pair_totals[order]
        self._starts = firsts[order] * rows * columns

    def step(self, state: Pair, rng: np.random.Generator) -> tuple[Pair, Notes]:
        _, current = state
        queries = np.stack(state, axis=1).reshape(len(current), -1)
        training = self.videos.ravel()
        found = [_nearest(query, training, self._starts, self._totals) for query in queries]
        start, distance = np.array(found).T
        # The number of the frame after the pair, counted through all the videos.
        successor = start // current[0].size + 2
        video, frame = np.divmod(successor, self.videos.shape[1])
        cost = np.full(len(queries), len(self._starts) * queries.shape[1])
        notes = {"video": video, "frame": frame, "distance": distance, "cost": cost}
        return (current, self.videos[video, frame]), notes
