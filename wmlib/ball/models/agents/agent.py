"""A world model with a controller on top: frames in, actions out."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from wmlib import storage
from wmlib.arrays import Integers
from wmlib.ball.models.agents import FILE, AgentRecipe
from wmlib.ball.models.model import Model, load
from wmlib.ball.models.recipe import FILE as MODEL_FILE
from wmlib.ball.models.recipe import RECIPES, shipped_names, typed_folder
from wmlib.ball.world.arrays import as_frames
from wmlib.ball.world.box import STAY, Frames
from wmlib.errors import InputError, unknown
from wmlib.files import as_path, make_folder, write_atomically

RECENT = 4  # latents that a controller's features come from


class Mind(NamedTuple):
    """The last few latents, seen or dreamed, and the actions between them."""

    z: Tensor  # (B, 4, D)
    actions: Tensor  # (B, 3)
    dream: Any = None  # M's own state, while it dreams

    @classmethod
    def waking(cls, z: Tensor) -> "Mind":
        """From one latent (B, D), as if nothing had moved before it."""
        return cls(z[:, None].repeat(1, RECENT, 1), torch.full((len(z), RECENT - 1), STAY))

    def seeing(self, action: Tensor, z: Tensor, dream: Any = None) -> "Mind":
        pairs = (self.z, z), (self.actions, action)
        latents, actions = (torch.cat([old[:, 1:], new[:, None]], dim=1) for old, new in pairs)
        return Mind(latents, actions, dream)

    def dreaming(
        self, model: Model, action: Tensor, temperature: float = 0.0, generator: Any = None
    ) -> "Mind":
        state = model.dynamics.start(self.z, self.actions) if self.dream is None else self.dream
        state = model.dynamics.step(state, action, temperature, generator)
        return self.seeing(action, state.z, state)

    def features(self, model: Model, memory: bool) -> Tensor:
        """What a controller reads, and then a 1: (B, F + 1)."""
        shown = model.dynamics.features(self.z, self.actions) if memory else self.z[:, -1]
        return F.pad(shown, (0, 1), value=1.0)


class Agent:
    """It takes the action whose affine function of the features is the largest of three."""

    def __init__(
        self, model: Model, weights: Tensor, recipe: AgentRecipe, seed: int = 0, command: str = ""
    ) -> None:
        self.model, self.weights, self.recipe = model, weights, recipe
        self.seed, self.command = seed, command
        self.reset()

    def reset(self) -> None:
        """Forget the games so far."""
        self.mind: Any = None
        self.action: Any = None

    @torch.no_grad()
    def act(self, frames: Any) -> Integers:
        """One frame for each game, (B, 64, 64, 3) -> actions (B,). Given None, it dreams one."""
        if frames is None:
            self.mind = self._awake().dreaming(self.model, self.action)
        elif (shown := as_frames(frames)).ndim != 4:
            raise InputError(
                f"frames must be (B, 64, 64, 3), one for each game (got {shown.shape})."
            )
        elif self.mind and len(shown) != len(self.action):
            raise InputError(
                f"It is playing {len(self.action)} games: call reset for {len(shown)}."
            )
        else:
            z = torch.from_numpy(self.model.encode(shown))
            self.mind = self.mind.seeing(self.action, z) if self.mind else Mind.waking(z)
        self.action = (self.mind.features(self.model, self.recipe.memory) @ self.weights).argmax(1)
        return np.array(self.action.numpy())

    def imagined(self) -> Frames:
        """The frames that it takes to be the present ones, (B, 64, 64, 3)."""
        return self.model.decode(self._awake().z[:, -1])

    def _awake(self) -> Mind:
        if not self.mind:
            raise InputError("It has seen no frame yet.")
        return self.mind

    def packed(self) -> bytes:
        """The contents of the controller's file."""
        notes = {"recipe": self.recipe.model_dump(), "seed": self.seed, "command": self.command}
        return storage.pack({"weights": self.weights}, notes | {"model": _mark(self.model)})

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
        make_folder(path.parent)
        write_atomically(path, self.packed())
        return path


def _mark(model: Model) -> str:
    return storage.checksum(model.stored_state(), {})


def holds(folder: Path, model: Model) -> bool:
    """Whether the model that is saved in `folder` is this one."""
    try:
        saved = load(folder)
    except InputError:
        return False
    return saved.recipe == model.recipe and _mark(saved) == _mark(model)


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
    folder = folder.parent if folder.name == FILE else folder
    if not (folder / FILE).exists():
        if folder.exists() or name in RECIPES or name != folder.name:
            raise InputError(f"{name} has no agent: `wmlib train {name} --agent` makes one.")
        raise unknown("agent", name, shipped)
    model, (tensors, notes) = load(folder), storage.read(folder / FILE)
    if notes.get("model") != _mark(model):
        raise InputError(f"{folder / FILE} was not trained in the model that lies beside it.")
    recipe = AgentRecipe(**notes["recipe"])
    return Agent(model, tensors["weights"], recipe, notes["seed"], notes["command"])
