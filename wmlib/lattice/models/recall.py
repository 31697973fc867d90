"""Recall: a nearest-neighbour model that predicts a video of the gas by copying whole frames.

A frame is h x w *blocks*, or pixels, each holding a *count* of particles. Recall finds the pair of
consecutive training frames that is nearest to its own last two, and shows the frame that followed
them. The book labels it V1, for "video model 1", and V1b when it is fitted to videos played
backward. `runner.Model` explains the method `step`.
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
            difference = np.int32(np.int16(left[i]) - np.int16(right[i]))
            piece = np.int32(piece + difference * difference)
        total += int(piece)
        if total > limit:
            break
    return total


@kernel
def _nearest(query: Array, blocks: Array, starts: Integers, totals: Integers) -> tuple[int, int]:
    """Where the nearest pair of frames starts in `blocks`, and its distance from `query`.

    `query` is a pair of frames, and `blocks` all the training videos, both flattened. `starts` and
    `totals` give each pair's place in `blocks` and its number of particles, sorted by that number.
    The lowest start wins a tie.

    Pairs are tried outward from the query's total. Two pairs of n blocks whose totals differ by g
    are at least g² / n apart, so the search can stop early and still be exact.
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
        distance = _distance(query, blocks[start : start + n], least)
        if distance < least or (distance == least and start < best):
            best = start
            least = distance
    return best, least


class Recall(TwoFrameModel):
    """V1: shows whichever training frame followed the pair that is most like its last two.

    Its runs note the training `video` and `frame` that were copied, and the squared `distance` to
    the pair. Their `cost` counts the squared differences in an exhaustive search, whose answer
    this faster one always gives.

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
        blocks = self.videos.ravel()
        found = [_nearest(query, blocks, self._starts, self._totals) for query in queries]
        start, distance = np.array(found).T
        # The number of the frame after the pair, counted through all the videos.
        successor = start // current[0].size + 2
        video, frame = np.divmod(successor, self.videos.shape[1])
        cost = np.full(len(queries), len(self._starts) * queries.shape[1])
        notes = {"video": video, "frame": frame, "distance": distance, "cost": cost}
        return (current, self.videos[video, frame]), notes
