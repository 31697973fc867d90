"""An agent, which plays the game of catching a ball with a paddle: frames in, actions out.

It has two parts. A world model encodes each frame as a vector, its latent, written z. A linear
controller picks an action from the last few latents. With no frame to see, the agent plays on from
latents that the model predicts, which are called dreamed. This file also saves and loads agents.
"""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional as F

from wmlib import storage
from wmlib.arrays import Integers
from wmlib.ball.models.agents import FILE, AgentRecipe
from wmlib.ball.models.interface import ModelState
from wmlib.ball.models.model import Model, load
from wmlib.ball.models.recipe import FILE as MODEL_FILE
from wmlib.ball.models.recipe import RECIPES, shipped_names, typed_folder
from wmlib.ball.world.arrays import as_frames
from wmlib.ball.world.box import STAY, Frames
from wmlib.errors import InputError, unknown
from wmlib.files import as_path, write_atomically

HISTORY_LENGTH = 4  # frames


class History(NamedTuple):
    """The latents of each game's last four frames, seen or dreamed, and the actions between."""

    z: Tensor  # (games, 4, latent size), oldest first
    actions: Tensor  # (games, 3)
    dream_state: ModelState | None = None  # the model's own state, if the last frame was dreamed

    @classmethod
    def from_first_frame(cls, z: Tensor) -> History:
        """Start from one latent (games, latent size), as if nothing had moved before it."""
        repeated = z[:, None].repeat(1, HISTORY_LENGTH, 1)
        return cls(repeated, torch.full((len(z), HISTORY_LENGTH - 1), STAY))

    def advance(self, action: Tensor, z: Tensor, dream_state: ModelState | None = None) -> History:
        """Add an action and the latent that followed it, and drop the oldest of each."""
        latents = torch.cat([self.z[:, 1:], z[:, None]], dim=1)
        actions = torch.column_stack([self.actions[:, 1:], action])
        return History(latents, actions, dream_state)

    def advance_in_dream(
        self,
        model: Model,
        action: Tensor,
        temperature: float = 0.0,
        generator: torch.Generator | None = None,
    ) -> History:
        """Add an action and the latent that the model predicts after it."""
        state = self.dream_state
        if state is None:
            state = model.dynamics.start(self.z, self.actions)
        state = model.dynamics.step(state, action, temperature, generator)
        return self.advance(action, state.z, state)

    def features(self, model: Model, memory: bool) -> Tensor:
        """The controller's input, (games, features + 1). The last column is 1, for the bias.

        With `memory` the model makes the features from all four latents. Without, they are the
        last latent.
        """
        features = model.dynamics.features(self.z, self.actions) if memory else self.z[:, -1]
        return F.pad(features, (0, 1), value=1.0)


@dataclass(eq=False, repr=False)
class Agent:
    """A world model and a linear controller, which play a batch of games from their frames.

    The controller gives each of the three actions a score, and the highest is taken.

    Attributes
    ----------
    model : Model
        The world model. It turns frames into the controller's features.
    weights : Tensor
        The controller, (features + 1, 3). The last row is the bias.
    recipe : AgentRecipe
        The settings with which the controller was trained.
    seed : int
        The seed of that training.
    command : str
        The command or call that ran it.
    """

    model: Model
    weights: Tensor
    recipe: AgentRecipe
    seed: int = 0
    command: str = ""
    _history: History | None = field(default=None, init=False)

    def __repr__(self) -> str:
        return f"<Agent in a model of architecture {self.model.recipe.architecture!r}>"

    def reset(self) -> None:
        """Forget the frames seen so far. Call this before each new batch of games."""
        self._history = None

    @torch.no_grad()
    def act(self, frames: ArrayLike | None) -> Integers:
        """Choose the next action in each game.

        Parameters
        ----------
        frames : array or None
            The latest frame of each game, (games, 64, 64, 3). Given None, the agent plays on
            without seeing, from the frames that its model predicts.

        Returns
        -------
        ndarray
            One action for each game: 0 for left, 1 to stay, or 2 for right.
        """
        if frames is None:
            self._history = self._started().advance_in_dream(self.model, self._action)
        else:
            self._history = self._after_seeing(as_frames(frames))
        scores = self._history.features(self.model, self.recipe.memory) @ self.weights
        self._action: Tensor = scores.argmax(dim=1)
        return self._action.numpy().copy()

    def _after_seeing(self, frames: Frames) -> History:
        if frames.ndim != 4:
            raise InputError(
                f"frames must be (games, 64, 64, 3), one for each game (got {frames.shape})."
            )
        z = torch.from_numpy(self.model.encode(frames))
        if self._history is None:
            return History.from_first_frame(z)
        if len(z) != len(self._action):
            raise InputError(f"It is playing {len(self._action)} games: call reset for {len(z)}.")
        return self._history.advance(self._action, z)

    def imagined(self) -> Frames:
        """Draw what the agent takes to be the present frame of each game.

        Returns
        -------
        ndarray
            The latest latents, seen or dreamed, as uint8 frames (games, 64, 64, 3).
        """
        return self.model.decode(self._started().z[:, -1])

    def _started(self) -> History:
        """The history, once there is one."""
        if self._history is None:
            raise InputError("It has seen no frame yet.")
        return self._history

    def packed(self) -> bytes:
        """The contents of the controller's file."""
        notes = {
            "recipe": self.recipe.model_dump(),
            "seed": self.seed,
            "command": self.command,
            "model": _checksum(self.model),
        }
        return storage.pack({"weights": self.weights}, notes)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the controller, and its model beside it.

        Parameters
        ----------
        folder : str or path
            Where to write. An earlier agent there is replaced. A folder that holds another model
            is refused, since that model would be lost.

        Returns
        -------
        Path
            The controller's file, `folder`/agent.safetensors.
        """
        path = as_path(folder) / FILE
        storage.check_replaceable(path)
        if not holds(path.parent, self.model):
            if path.with_name(MODEL_FILE).exists():
                raise InputError(
                    f"{folder} holds another model, which this agent's would replace. Use another"
                    " folder, or replace that model first with `agent.model.save`."
                )
            self.model.save(folder)
        write_atomically(path, self.packed())
        return path


def _checksum(model: Model) -> str:
    """Identifies a model's weights, so that a controller is never paired with another's."""
    return storage.checksum(model.stored_state(), {})


def holds(folder: Path, model: Model) -> bool:
    """Whether the model that is saved in `folder` is this one."""
    try:
        saved = load(folder)
    except InputError:
        return False
    return saved.recipe == model.recipe and _checksum(saved) == _checksum(model)


def load_agent(name: str | os.PathLike[str]) -> Agent:
    """Load a trained agent, with its model.

    Parameters
    ----------
    name : str or path
        "objects", "rnn" or "rnn-blind" for an agent that ships with the book, or a folder from
        `wmlib train --agent`. A name that could mean either is refused, as in `load`.

    Returns
    -------
    Agent
        The agent, ready for a new game.
    """
    shipped = shipped_names(FILE)
    if not isinstance(name, str | os.PathLike):
        raise unknown("agent", name, shipped)
    folder = typed_folder(str(name)) if name in shipped else as_path(name)
    if folder.name == FILE:
        folder = folder.parent
    path = folder / FILE
    if not path.exists():
        is_a_path = name != folder.name
        if is_a_path or folder.exists() or name in RECIPES:
            raise InputError(f"{name} has no agent: `wmlib train {name} --agent` makes one.")
        raise unknown("agent", name, shipped)

    model = load(folder)
    tensors, notes = storage.read(path)
    if notes.get("model") != _checksum(model):
        raise InputError(f"{path} was not trained in the model that lies beside it.")
    recipe = AgentRecipe(**notes["recipe"])
    return Agent(model, tensors["weights"], recipe, notes["seed"], notes["command"])
