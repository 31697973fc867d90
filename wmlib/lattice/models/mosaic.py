"""V2, the mosaic: a model that copies each block of a frame from a different training example.

An *example* is one block of one training frame. Its *context* describes the blocks around it in
the frames before: see `contexts.py`. To predict a block, the mosaic draws an example that has the
same context, and copies its count.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Integers
from wmlib.errors import InputError
from wmlib.lattice.models.contexts import CONTEXTS, ContextIndex, level_table
from wmlib.lattice.models.runner import Notes, Run
from wmlib.lattice.models.video import Pair, TwoFrameModel
from wmlib.threads import in_parallel


@dataclass(frozen=True)
class Attribution:
    """Where each predicted block came from. Every array is (runs, predicted frames, h, w).

    Attributes
    ----------
    video, frame, row, column : array of int
        The place in the training set whose count was copied.
    context : array of int
        Which kind of context found a match, from 0 for the most specific to 3.
    peers : array of int
        How many training examples had that context.
    crowd : array of int
        How many of those had the copied count too, the drawn one included. Any of them would have
        given the same picture.
    """

    video: Integers
    frame: Integers
    row: Integers
    column: Integers
    context: Integers
    peers: Integers
    crowd: Integers

    def __repr__(self) -> str:
        return f"Attribution(blocks {self.video.shape}, median crowd {np.median(self.crowd):g})"


class Mosaic(TwoFrameModel):
    """V2: copies each block's next count from a random training example with like surroundings.

    Its runs note, for each block, the kind of `context` that found a match, the `group` of
    examples that share it, and the `example` drawn. Their `cost` counts the contexts looked up.

    Parameters
    ----------
    videos : array of int
        The training videos, (videos, frames, h, w). Played backward, they make V2b.
    block : int
        The side of the square of sites that makes one pixel.
    """

    cost_unit = "context look-ups"

    def __init__(self, videos: ArrayLike, block: int = 4) -> None:
        super().__init__(videos, block)
        self.levels = level_table(self.block)
        self.outcomes = np.ascontiguousarray(self.videos[:, 2:])  # one for each example
        self._indexes: dict[int, ContextIndex] = {}
        # Every run needs the first two indexes. The others wait until a block falls back to them.
        in_parallel(self._build_indexes, 2, 32 * self.outcomes.size)

    def _build_indexes(self, kinds: slice) -> None:
        for kind in range(kinds.start, kinds.stop):
            self.index(kind)

    def index(self, kind: int) -> ContextIndex:
        # The training examples, grouped by their context of one kind. It is built once.
        if kind not in self._indexes:
            keys = np.empty(self.outcomes.shape, np.uint32)
            for i, video in enumerate(self.videos):
                keys[i] = CONTEXTS[kind](video[:-2], video[1:-1], self.levels)
            self._indexes[kind] = ContextIndex(keys.ravel())
        return self._indexes[kind]

    def step(self, state: Pair, rng: np.random.Generator) -> tuple[Pair, Notes]:
        previous, current = state
        uniforms = rng.random(current.size)  # one for each block, whichever context matches
        context = np.empty(current.shape, np.uint8)
        group, example = np.empty((2, *current.shape), np.uint32)
        unmatched = np.arange(current.size)
        for kind, keys_of in enumerate(CONTEXTS):
            index = self.index(kind)
            groups = index.find(keys_of(previous, current, self.levels).take(unmatched))
            seen = groups >= 0
            matched = unmatched[seen]
            context.ravel()[matched] = kind
            group.ravel()[matched] = groups[seen]
            example.ravel()[matched] = index.draw(groups[seen], uniforms[matched])
            unmatched = unmatched[~seen]
            if not len(unmatched):
                break
        else:
            count = current.flat[unmatched[0]]
            raise InputError(f"No training example has a block at the level of count {count}.")
        cost = (context + 1).sum(axis=(1, 2))
        notes = {"context": context, "group": group, "example": example, "cost": cost}
        return (current, self.outcomes.take(example)), notes

    def attribute(self, run: Run) -> Attribution:
        """Trace each predicted block of a run to the training example that it was copied from.

        Parameters
        ----------
        run : Run
            A run that this model made.

        Returns
        -------
        Attribution
            Each block's training `video`, `frame`, `row` and `column`, the kind of `context` that
            matched, its number of `peers` with that context, and the `crowd` of those that also
            have its count.
        """
        example = run.note("example")
        context = run.note("context")
        outcomes = self.outcomes.ravel()
        peers, crowd = np.empty((2, *example.shape), np.uint32)
        for kind in range(context.max() + 1):
            index = self.index(kind)
            matched = context == kind
            groups = run.notes["group"][matched]
            peers[matched] = index.sizes(groups)
            crowd[matched] = index.crowds(groups, outcomes[example[matched]], outcomes)
        place = np.unravel_index(example.ravel(), self.outcomes.shape)
        video, frame, row, column = (values.reshape(example.shape) for values in place)
        # The outcomes begin at each video's frame 2.
        return Attribution(video, frame + 2, row, column, context, peers, crowd)
