"""V2, mosaic: each block's next count is drawn from training examples that share its context."""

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
    """Where each predicted block came from. Every field is (runs, predicted frames, h, w)."""

    video: Integers
    frame: Integers  # the training frame whose count was copied
    row: Integers
    column: Integers
    context: Integers  # an index into CONTEXTS
    peers: Integers  # the examples with that context
    crowd: Integers  # those of them with that count too, the drawn one included


class Mosaic(TwoFrameModel):
    """V2, and V2b when its videos are played backward.

    Its notes, for each block: the `context` that answered, its `group` and the `example` drawn.
    `cost` counts the contexts that were looked up.
    """

    cost_unit = "context look-ups"

    def __init__(self, videos: ArrayLike, block: int = 4) -> None:
        super().__init__(videos, block)
        self.levels = level_table(self.block)
        self.outcomes = np.ascontiguousarray(self.videos[:, 2:])  # one for each example
        self._indexes: dict[int, ContextIndex] = {}
        # Every run needs the first two. The coarser ones wait until a block falls back to them.
        in_parallel(lambda part: [*map(self.index, range(2)[part])], 2, 32 * self.outcomes.size)

    def index(self, kind: int) -> ContextIndex:
        """The training examples, grouped by their context of one kind."""
        if kind not in self._indexes:
            keys = np.empty(self.outcomes.shape, np.uint32)
            for video, out in zip(self.videos, keys, strict=True):
                out[:] = CONTEXTS[kind](video[:-2], video[1:-1], self.levels)
            self._indexes[kind] = ContextIndex(keys.reshape(-1))
        return self._indexes[kind]

    def step(self, state: Pair, rng: np.random.Generator) -> tuple[Pair, Notes]:
        shape, blocks = state[1].shape, state[1].size
        uniforms = rng.random(blocks)  # one a block, whichever context answers
        context = np.empty(blocks, np.uint8)
        group, example = np.empty((2, blocks), np.uint32)
        waiting = np.arange(blocks)
        for kind, read in enumerate(CONTEXTS):
            index = self.index(kind)
            groups = index.find(read(*state, self.levels).take(waiting))
            seen = groups >= 0
            answered, waiting = waiting[seen], waiting[~seen]
            context[answered], group[answered] = kind, groups[seen]
            example[answered] = index.draw(groups[seen], uniforms[answered])
            if not len(waiting):
                break
        else:
            count = state[1].flat[waiting[0]]
            raise InputError(f"No training example has a block at the level of count {count}.")
        drawn: Notes = {"context": context, "group": group, "example": example}
        notes = {name: values.reshape(shape) for name, values in drawn.items()}
        notes["cost"] = (notes["context"] + 1).sum(axis=(1, 2))
        return (state[1], self.outcomes.take(notes["example"])), notes

    def attribute(self, run: Run) -> Attribution:
        """The training example behind each block of a run that this model made."""
        example, context = run.note("example"), run.note("context")
        outcomes = self.outcomes.reshape(-1)
        peers, crowd = np.empty((2, *example.shape), np.uint32)
        for kind in range(context.max() + 1):
            index, answered = self.index(kind), context == kind
            groups = run.notes["group"][answered]
            peers[answered] = index.sizes(groups)
            crowd[answered] = index.crowds(groups, outcomes[example[answered]], outcomes)
        place = np.unravel_index(example.ravel(), self.outcomes.shape)
        video, frame, row, column = (values.reshape(example.shape) for values in place)
        return Attribution(video, frame + 2, row, column, context, peers, crowd)
