"""The one interface that every model has, and the one loop that runs it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from wmlib.arrays import Array
from wmlib.errors import InputError
from wmlib.lattice.world.arrays import Bits, Frames, as_generator
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import HOLE_FRAME
from wmlib.parameters import door

State = TypeVar("State")
Notes = dict[str, Any]  # what a model records about one step: arrays with one row a run


@runtime_checkable
class Model(Protocol[State]):
    """A predictor with explicit state: a microstate for a world model, frames for a video model."""

    given: int  # how many true frames come before its first prediction

    def start(self, scene: Scene, rng: np.random.Generator) -> State:
        """The state at frame `given` - 1, from only what this model is allowed to see."""

    def step(self, state: State, rng: np.random.Generator) -> tuple[State, Notes]:
        """The state one frame later."""

    def edit(self, state: State, hole: Bits) -> State:
        """The state with the sites in `hole`, (H, W), emptied as best the model can."""

    def picture(self, state: State) -> Frames:
        """The state's frames, (runs, h, w)."""


@dataclass(frozen=True, eq=False)
class Run:
    """What a model made of a scene."""

    scene: Scene
    frames: Frames  # (runs, frames, h, w), starting with the true frames that it was given
    notes: Notes  # name -> (runs, predicted frames, ...)
    last: Any  # the model's state at the last frame

    def note(self, name: str) -> Array:
        """One of the notes, which only some models keep."""
        if name not in self.notes:
            raise InputError(f"This run's model keeps no note called {name!r}.")
        return self.notes[name]


def unroll(
    model: Model[State], scene: Scene, rng: np.random.Generator
) -> Iterator[tuple[State, Notes]]:
    """The model's state and notes at each frame, from the last one that it is given."""
    state = model.start(scene, rng)
    yield state, {}
    for frame in range(model.given, scene.settings.frames):
        state, notes = model.step(state, rng)
        if scene.hole is not None and frame == HOLE_FRAME:
            state = model.edit(state, scene.hole)
        yield state, notes


@door
def run(model: Model[State], scene: Scene, rng: np.random.Generator | int = 0) -> Run:
    """Play `scene` with `model`."""
    if isinstance(model, type) or not isinstance(model, Model):
        raise InputError(
            f"model must be an object with given, start, step, edit and picture (got {model!r}). "
            "For a class with fit and predict, use wmlib.audit."
        )
    frames = [scene.truth[:, frame] for frame in range(model.given - 1)]
    history = defaultdict(list)
    for state, notes in unroll(model, scene, as_generator(rng)):
        frames.append(model.picture(state))
        for name, value in notes.items():
            history[name].append(value)
    stacked = {name: np.stack(values, axis=1) for name, values in history.items()}
    return Run(scene, np.stack(frames, axis=1), stacked, state)
