"""The interface that every model of the gas has, and the loop that runs a model on a scene.

A *scene* is a batch of *runs* of the true gas, each from its own start, with their true video. A
model is given the first frames, and predicts the rest. A frame is h x w *blocks*, or pixels, each
of which counts the particles on a square of the gas's H x W grid *sites*. A scene may have a
*hole*: some sites that are emptied part of the way through, to see whether the model responds.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, runtime_checkable

import numpy as np

from wmlib.arrays import Array
from wmlib.errors import InputError
from wmlib.lattice.world.arrays import Bits, Frames, as_generator
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import HOLE_FRAME, Filming
from wmlib.parameters import validated

State = TypeVar("State")
Notes = dict[str, Array]  # what a model records about one step: arrays with one row for each run


@runtime_checkable
class Model(Protocol[State]):
    """What a model of the gas provides. Any object with these five members will do.

    The model chooses its own state: it may be particles, recent frames or a network's memory.
    Every state holds a whole batch of runs.

    Attributes
    ----------
    given : int
        How many true frames come before the model's first prediction.
    """

    given: int

    def start(self, scene: Scene, rng: np.random.Generator) -> State:
        """Make the first state, from only what this model is allowed to see.

        Parameters
        ----------
        scene : Scene
            The runs to predict. A model of pictures reads only `scene.truth[:, :given]`.
        rng : Generator
            The source of any random numbers.

        Returns
        -------
        State
            The state at frame `given` - 1.
        """

    def step(self, state: State, rng: np.random.Generator) -> tuple[State, Notes]:
        """Advance by one frame.

        Parameters
        ----------
        state : State
            The current state, which must be left unchanged.
        rng : Generator
            The source of any random numbers.

        Returns
        -------
        state : State
            The state one frame later.
        notes : dict
            Anything to record about this step, as arrays with one row for each run. It may be
            empty.
        """

    def edit(self, state: State, hole: Bits) -> State:
        """Remove the gas from some sites, as well as this model can.

        Parameters
        ----------
        state : State
            The current state, which must be left unchanged.
        hole : array of bool
            (H, W), true at the sites to empty.

        Returns
        -------
        State
            The edited state, at the same frame.
        """

    def picture(self, state: State) -> Frames:
        """Show a state.

        Parameters
        ----------
        state : State
            The current state.

        Returns
        -------
        array
            The particle count of each block, (runs, h, w).
        """


AnyModel = Model[Any]  # a model, whatever its state is


@dataclass(frozen=True, eq=False)
class Run:
    """What a model made of a scene.

    Attributes
    ----------
    scene : Scene
        The scene. Its `truth` is the video that the model was trying to predict.
    frames : array
        The model's video, (runs, frames, h, w). It starts with the true frames that it was given.
    notes : dict
        What the model recorded at each step, as arrays (runs, predicted frames, ...).
    last : State
        The model's own state at the last frame.
    """

    scene: Scene
    frames: Frames
    notes: Notes
    last: object

    def note(self, name: str) -> Array:
        """One of the notes, or an error if this model keeps none of that name."""
        if name not in self.notes:
            raise InputError(f"This run's model keeps no note called {name!r}.")
        return self.notes[name]

    def __repr__(self) -> str:
        return f"Run({self.scene.name!r}: frames {self.frames.shape}, notes {list(self.notes)})"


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
    """Give a model the start of a scene, and let it predict the rest.

    Parameters
    ----------
    model : Model
        An object with `given`, `start`, `step`, `edit` and `picture`.
    scene : Scene
        The runs to predict. If it has a hole, the model's state is edited at frame 10.
    rng : Generator or int
        The model's random numbers, or a seed for them.

    Returns
    -------
    Run
        The model's `frames`, (runs, frames, h, w), with the `scene`, its `notes` and its `last`
        state.
    """
    if isinstance(model, type) or not isinstance(model, Model):
        raise InputError(
            f"model must be an object with given, start, step, edit and picture (got {model!r}). "
            "For a class with fit and predict, use wmlib.audit."
        )
    frames = [scene.truth[:, frame] for frame in range(model.given - 1)]
    notes_so_far = defaultdict(list)
    for state, notes in unroll(model, scene, as_generator(rng)):
        frames.append(model.picture(state))
        for name, value in notes.items():
            notes_so_far[name].append(value)
    stacked = {name: np.stack(values, axis=1) for name, values in notes_so_far.items()}
    return Run(scene, np.stack(frames, axis=1), stacked, state)


class Recording(Scene):
    """A scene of which only the first frames are known, (K, h, w). The rest are left blank."""

    def __init__(self, frames: Frames) -> None:
        settings = Filming()
        video = np.pad(frames, [(0, settings.frames - len(frames)), (0, 0), (0, 0)])
        # A `Scene` is frozen, so its attributes cannot be assigned in the usual way.
        vars(self).update(name="recording", settings=settings, truth=video[None])

    @property
    def states(self) -> Bits:
        raise InputError("An audit gives a model pictures only, and never the true state.")


@dataclass(frozen=True)
class Rollouts:
    """Gives a `Model` the `rollout` method that an audit calls.

    A *prompt* is the K true frames that an audit shows of each of B runs. The model starts from as
    many of them as it is `given`, and is not told of walls. If the prompt's last frame has lost
    gas, its empty blocks are edited in as a hole.
    """

    model: AnyModel

    def rollout(self, frames: Frames, steps: int, rng: np.random.Generator) -> Frames:
        """The `steps` frames that follow each prompt in `frames`, (B, K, h, w)."""
        # Each run has its own stream, so a run with a hole draws the same numbers as without it.
        runs = zip(frames.astype(np.uint8), rng.spawn(len(frames)), strict=True)
        return np.stack([self._continue(prompt, steps, stream) for prompt, stream in runs])

    def _continue(self, prompt: Frames, steps: int, rng: np.random.Generator) -> Frames:
        """The `steps` frames that follow one prompt, (K, h, w)."""
        state = self.model.start(Recording(prompt), rng)
        predicted = []
        for frame in range(self.model.given, len(prompt) + steps):
            state, _ = self.model.step(state, rng)
            if frame == len(prompt) - 1 and prompt[-1].sum() < prompt[-2].sum():
                hole = np.kron(prompt[-1] == 0, np.ones((4, 4), bool))  # a block is 4 x 4 sites
                state = self.model.edit(state, hole)
            predicted.append(self.model.picture(state)[0])
        return np.stack(predicted[-steps:])
