"""The one interface that every model has, and the one loop that runs it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from wmlib.arrays import Array
from wmlib.errors import InputError
from wmlib.lattice.world.arrays import Bits, Frames, as_generator
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import HOLE_FRAME, Filming
from wmlib.parameters import validated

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


@validated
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


class Rollouts:
    """A model that starts from pictures, with the `rollout` that an audit asks for.

    It starts from the frames that it is `given`, and is not told of walls. If the prompt's last
    frame has lost matter, the blocks that were emptied are a hole.
    """

    def __init__(self, model: Model[Any]) -> None:
        self.model = model

    def rollout(self, frames: Frames, steps: int, rng: np.random.Generator) -> Frames:
        # A stream for each run, so that twins share their random numbers.
        runs = zip(frames.astype(np.uint8), rng.spawn(len(frames)), strict=True)
        return np.stack([self._run(shown, steps, stream) for shown, stream in runs])

    def _run(self, shown: Frames, steps: int, rng: np.random.Generator) -> Frames:
        model, settings, made = self.model, Filming(), []
        truth = np.pad(shown, [(0, settings.frames - len(shown)), (0, 0), (0, 0)])[None]
        clip: Any = SimpleNamespace(truth=truth, settings=settings, walls=None, backward=False)
        state = model.start(clip, rng)
        for frame in range(model.given, len(shown) + steps):
            state = model.step(state, rng)[0]
            if frame == len(shown) - 1 and shown[-1].sum() < shown[-2].sum():
                state = model.edit(state, np.kron(shown[-1] == 0, np.ones((4, 4), bool)))
            made.append(model.picture(state)[0])
        return np.stack(made[-steps:])
