"""A reader's class, fitted to the interfaces that the book's own models have."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from wmlib.arrays import as_numpy
from wmlib.audit import foreign
from wmlib.errors import InputError
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import pixel_edit
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.scene import Scene


@dataclass(frozen=True, eq=False)
class History:
    scenario: str
    frames: tuple[Frames, ...]  # each (runs, h, w): int64 if the model gave integers, else float32


class LatticeAdapter:
    """Runs a class with `fit(videos)` and `predict(history, rng)`. It only ever gets copies."""

    given = 2

    def __init__(self, kind: Any, videos: Frames, seed: int, what: str) -> None:
        self.model = foreign.instance(kind, ("fit", "predict"), seed)
        with foreign.their_code(f"Fitting {what}"):
            self.model.fit(videos.copy())

    def start(self, scene: Scene, rng: np.random.Generator) -> History:
        foreign.seed_globals(int(rng.integers(2**32)))
        name = "reverse" if scene.backward else scene.name + "_hole" * (scene.hole is not None)
        return History(name, (scene.truth[:, 0], scene.truth[:, 1]))

    def step(self, state: History, rng: np.random.Generator) -> tuple[History, Notes]:
        where = f"In the scenario {state.scenario}, at frame {len(state.frames)}"
        history = np.stack(state.frames, axis=1).astype(np.float32, copy=False)
        with foreign.their_code(where):
            output = self.model.predict(history, rng)
            frame = as_numpy(output)
        expected = state.frames[0].shape
        if frame.dtype.kind not in "buif":
            raise InputError(f"{where}: predict must return numbers (got {type(output).__name__}).")
        if frame.shape != expected:
            raise InputError(f"{where}: predict must return shape {expected} (got {frame.shape}).")
        if not (usable := np.abs(frame.astype(np.float64)) < 1e12).all():
            value, run = frame[~usable][0], np.argwhere(~usable)[0, 0]
            raise InputError(
                f"{where}: predict returned {value} in run {run}. "
                "Counts must be under 1e12 in size, and never NaN or infinite."
            )
        kind = np.float32 if frame.dtype.kind == "f" else np.int64
        return replace(state, frames=(*state.frames, frame.astype(kind))), {}

    def edit(self, state: History, hole: Bits) -> History:
        return replace(state, frames=(*state.frames[:-1], pixel_edit(state.frames[-1], hole)))

    def picture(self, state: History) -> Frames:
        return state.frames[-1]


class BallAdapter:
    """Runs a class with `dream`."""

    def __init__(self, kind: Any, seed: int) -> None:
        self.model = foreign.instance(kind, ("dream",), seed)

    def dream(self, frames: Any, actions: Any, **options: Any) -> Any:
        with foreign.their_code(f"Dreaming after {frames.shape[1]} frames"):
            return as_numpy(self.model.dream(frames, actions, **options)).copy()  # it may reuse it
