"""The mosaic: a model that predicts a video of a gas by copying each pixel from a training video.

The gas's particles sit on a grid of *sites*. A pixel is one square *block* of sites, and its value
is its *count*, the number of particles in it. An *example* is one block of one training frame, and
its *context* is a coarse description of the counts around it in the two frames before (see
`contexts.py`). To predict a block, the mosaic draws an example with the same context, and copies
its count.

The book labels this model V2, for "video model 2", and V2b when it is fitted to videos played
backward. In shapes, h and w are a frame's rows and columns of blocks.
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

FIRST_EXAMPLE_FRAME = 2  # an example needs two frames before it
INDEXING_WORK = 32  # indexing one example takes about as long as touching this many bytes


@dataclass(frozen=True)
class Attribution:
    """Where each predicted block came from. Every array is (runs, predicted frames, h, w).

    Attributes
    ----------
    video, frame, row, column : array of int
        The example whose count was copied.
    context : array of int
        The kind of context that found a match, from 0 for the most specific to 3 for the least.
    peers : array of int
        How many examples have the block's context. One of them was drawn.
    crowd : array of int
        How many of those peers also have the copied count, the drawn one included. Any of them
        would have given the same picture.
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

    It tries four kinds of context, from the most specific to the least, and uses the first that
    some example has. The `notes` of a run hold three numbers for each block: `context` is that
    kind, `group` identifies the examples that matched, and `example` is the one that was drawn.
    The note `cost` is the number of contexts that were looked up for each frame.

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
        # A context rounds each count to one of eight levels, which is `levels[count]`.
        self.levels = level_table(self.block)
        # Each example's count, (videos, frames - 2, h, w). Its flat position there is its number.
        self.outcomes = np.ascontiguousarray(self.videos[:, FIRST_EXAMPLE_FRAME:])
        self._indexes: dict[int, ContextIndex] = {}
        # Every run needs the first two kinds. The others wait until a block falls back to them.
        in_parallel(self._build_indexes, count=2, work=INDEXING_WORK * self.outcomes.size)

    def _build_indexes(self, kinds: slice) -> None:
        """Group the examples by their context, for each of these kinds of context."""
        for kind in range(kinds.start, kinds.stop):
            keys = np.empty(self.outcomes.shape, np.uint32)  # each context as one integer
            for i, video in enumerate(self.videos):
                keys[i] = CONTEXTS[kind](before=video[:-2], now=video[1:-1], levels=self.levels)
            self._indexes[kind] = ContextIndex(keys.ravel())

    def index(self, kind: int) -> ContextIndex:
        # The examples, grouped by one kind of context. The first call for a kind may build it.
        if kind not in self._indexes:
            self._build_indexes(slice(kind, kind + 1))
        return self._indexes[kind]

    def step(self, state: Pair, rng: np.random.Generator) -> tuple[Pair, Notes]:
        # The state is each run's last two frames, each (runs, h, w). See `Model.step`.
        previous, current = state
        # These five are flat, with an entry for each block of each run.
        uniforms = rng.random(current.size)  # a block's own, whichever kind of context matches
        kinds = np.empty(current.size, np.uint8)
        groups = np.empty(current.size, np.uint32)
        examples = np.empty(current.size, np.uint32)
        unmatched = np.arange(current.size)
        for kind, context_keys in enumerate(CONTEXTS):
            index = self.index(kind)
            keys = context_keys(previous, current, self.levels)
            found = index.find(keys.take(unmatched))  # -1 where no example has the context
            seen = found >= 0
            matched = unmatched[seen]
            kinds[matched] = kind
            groups[matched] = found[seen]
            examples[matched] = index.draw(found[seen], uniforms[matched])
            unmatched = unmatched[~seen]
            if not len(unmatched):
                break
        if len(unmatched):
            count = current.flat[unmatched[0]]
            raise InputError(f"No training example has a block at the level of count {count}.")

        flat_notes: Notes = {"context": kinds, "group": groups, "example": examples}
        notes = {name: values.reshape(current.shape) for name, values in flat_notes.items()}
        look_ups = notes["context"] + 1  # a match of kind k follows k misses
        notes["cost"] = look_ups.sum(axis=(1, 2))
        return (current, self.outcomes.take(notes["example"])), notes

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
        examples = run.note("example")
        kinds = run.note("context")
        outcomes = self.outcomes.ravel()
        peers = np.empty(examples.shape, np.uint32)
        crowd = np.empty_like(peers)
        for kind in range(kinds.max() + 1):
            index = self.index(kind)
            matched = kinds == kind
            groups = run.notes["group"][matched]
            copied = outcomes[examples[matched]]
            peers[matched] = index.sizes(groups)
            crowd[matched] = index.crowds(groups, copied, outcomes)
        place = np.unravel_index(examples.ravel(), self.outcomes.shape)
        video, frame, row, column = (values.reshape(examples.shape) for values in place)
        return Attribution(video, frame + FIRST_EXAMPLE_FRAME, row, column, kinds, peers, crowd)
