"""A trained model of a ball and a paddle, which takes frames and actions and predicts more frames.

Its *vision* network encodes a frame as a *latent* of D numbers, its *dynamics* network predicts the
next latent, and a predicted film is a *dream*. A *recipe* holds the architecture and the settings
of training. `Model` wraps the two torch networks in methods that take and return NumPy arrays, and
`load` reads one from disk.

In shapes, B counts episodes, K the frames shown of each, and H the frames predicted.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from wmlib import storage
from wmlib.arrays import Array, Floats, as_numpy
from wmlib.ball.models.blind import repaint_red
from wmlib.ball.models.interface import LatentModel, ModelState
from wmlib.ball.models.recipe import FILE, RECIPES, Recipe, recipe_from, shipped_names, typed_folder
from wmlib.ball.world.arrays import FRAME, Temperature, as_actions, as_frames, as_latents
from wmlib.ball.world.box import Frames
from wmlib.errors import InputError, unknown
from wmlib.files import as_path, make_folder, write_atomically
from wmlib.parameters import Seed, validated
from wmlib.training import Seeded

LARGE_TENSOR = 20_000  # a tensor of more weights than this is stored in float16
CHUNK = 32  # frames at a time for each thread, so that their activations stay in its cache


class Model(nn.Module, LatentModel):
    """A vision network and a dynamics network together, evaluated in float32 on the CPU.

    `load` and `train` give trained ones. `dream` predicts a whole film in one call, and `start`,
    `step` and `picture` do the same one step at a time.

    Parameters
    ----------
    recipe : Recipe
        The architecture and its settings. The networks start untrained.
    seed : int
        Seeds the initial weights.
    command : str
        The command that trained it, which is saved with the weights.

    Attributes
    ----------
    vision : torch.nn.Module
        Encodes a frame as a latent, and decodes it again.
    dynamics : torch.nn.Module
        Predicts the next latent.
    latents : int
        D, the size of a latent.
    """

    def __init__(self, recipe: Recipe, seed: int = 0, command: str = "") -> None:
        super().__init__()
        self.recipe = recipe
        self.seed = seed
        self.command = command
        with Seeded(seed):
            self.vision, self.dynamics = recipe.networks()
        self.latents = self.vision.latents

    def start(self, frames: ArrayLike, actions: ArrayLike | None = None) -> ModelState:
        """Show the model some true frames, to begin a dream.

        Parameters
        ----------
        frames : array of shape (B, K, 64, 64, 3)
            The first K frames of each episode.
        actions : array of shape (B, K - 1) or None
            The actions between them. With one frame there are none to give.

        Returns
        -------
        ModelState
            The state at the last frame, for `step` and `picture`.
        """
        z = self.encode(frames)
        if actions is None:
            actions = np.empty((len(z), 0))
        actions = as_actions(actions, z.shape[:-1], steps=0)
        return self.dynamics.start(torch.from_numpy(z), torch.from_numpy(actions))

    @torch.no_grad()
    @validated
    def step(
        self,
        state: ModelState,
        actions: ArrayLike,
        temperature: Temperature = 0.0,
        generator: torch.Generator | None = None,
    ) -> ModelState:
        """Predict one step ahead.

        Parameters
        ----------
        state : ModelState
            From `start`, or from an earlier step. It is left as it was.
        actions : array of shape (B,)
            One action for each episode: 0 is left, 1 is stay and 2 is right.
        temperature : float
            At 0 the step is the likeliest one. At 1 it is sampled from the model's distribution.
        generator : torch.Generator or None
            What a sample draws from. By default it is torch's global generator.

        Returns
        -------
        ModelState
            The state one frame later.
        """
        # Check the actions as those of a dream of one step from one frame, (B, 1).
        column = as_actions(as_numpy(actions)[..., None], shown=(len(state.z), 1), steps=1)
        return self.dynamics.step(state, torch.from_numpy(column[:, 0]), temperature, generator)

    def picture(self, state: ModelState) -> Frames:
        """Draw a state.

        Parameters
        ----------
        state : ModelState
            From `start` or `step`.

        Returns
        -------
        uint8 array of shape (B, 64, 64, 3)
            The present frame of each episode.
        """
        return self.decode(state.z)

    def encode(self, frames: ArrayLike) -> Floats:
        """Turn frames into latents. If the recipe says `blind`, every ball is first made red.

        Parameters
        ----------
        frames : array of shape (..., 64, 64, 3)
            Whole numbers from 0 to 255.

        Returns
        -------
        float32 array of shape (..., D)
            The latent of each frame.
        """

        def encode_chunk(chunk: Frames) -> Tensor:
            seen = repaint_red(chunk) if self.recipe.blind else chunk.copy()
            return self.vision.encode(torch.from_numpy(seen))

        frames = as_frames(frames)
        z = np.empty((*frames.shape[:-3], self.latents), np.float32)
        _in_chunks(encode_chunk, frames.reshape(-1, *FRAME), z.reshape(-1, self.latents))
        return z

    def decode(self, z: ArrayLike) -> Frames:
        """Turn latents into frames.

        Parameters
        ----------
        z : array of shape (..., D)
            Latents, as from `encode` or `imagine`.

        Returns
        -------
        uint8 array of shape (..., 64, 64, 3)
            The frame of each latent.
        """

        def decode_chunk(chunk: Floats) -> Tensor:
            return self.vision.frames(self.vision.decode(torch.from_numpy(chunk)))

        z = as_latents(z, self.latents)
        frames = np.empty(z.shape[:-1] + FRAME, np.uint8)
        _in_chunks(decode_chunk, z.reshape(-1, self.latents), frames.reshape(-1, *FRAME))
        return frames

    @torch.no_grad()
    @validated
    def imagine(
        self, z: ArrayLike, actions: ArrayLike, temperature: Temperature = 0.0, seed: Seed = 0
    ) -> Floats:
        """Predict latents from latents: `dream` without the encoding and the decoding.

        Parameters
        ----------
        z : array of shape (B, K, D)
            The latents of the frames that are shown.
        actions : array of shape (B, K - 1 + H)
            The actions between those frames, and then one for each step to predict.
        temperature, seed
            As in `dream`.

        Returns
        -------
        float32 array of shape (B, H, D)
            The next H latents of each episode.
        """
        z = as_latents(z, self.latents)
        all_actions = torch.from_numpy(as_actions(actions, z.shape[:-1]))
        past_actions, future_actions = all_actions.tensor_split([z.shape[1] - 1], dim=1)
        future = np.empty((*future_actions.shape, self.latents), np.float32)
        if len(z) == 0:
            return future
        state = self.dynamics.start(torch.from_numpy(z), past_actions)
        generator = torch.Generator().manual_seed(seed)
        for t, action in enumerate(future_actions.T):
            state = self.dynamics.step(state, action, temperature, generator)
            future[:, t] = state.z.numpy()
        return future

    def stored_state(self) -> dict[str, Tensor]:
        """The weights as they are saved: large matrices in float16, which halves the file."""
        return {
            name: weights.half() if weights.numel() > LARGE_TENSOR else weights
            for name, weights in self.state_dict().items()
        }

    def packed(self) -> bytes:
        """The contents of this model's file."""
        notes = {"recipe": self.recipe.model_dump(), "seed": self.seed, "command": self.command}
        return storage.pack(self.stored_state(), notes)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the model to disk, for `load`.

        Parameters
        ----------
        folder : str or path
            Where to write. An earlier model of wmlib's there is replaced, and nothing else is.

        Returns
        -------
        Path
            The file, `folder`/model.safetensors.
        """
        path = as_path(folder) / FILE
        make_folder(path.parent)
        storage.check_replaceable(path)
        write_atomically(path, self.packed())
        return path


@torch.no_grad()
def _in_chunks(function: Callable[[Array], Tensor], inputs: Array, outputs: Array) -> None:
    """Fill `outputs` with `function` of `inputs`, a few rows at a time."""
    size = CHUNK * torch.get_num_threads()
    for start in range(0, len(inputs), size):
        rows = slice(start, start + size)
        outputs[rows] = function(inputs[rows]).numpy()


def load(name: str | os.PathLike[str]) -> Model:
    """Load a trained model.

    Parameters
    ----------
    name : str or path
        The name of a model that ships with the book, or a folder from `wmlib train`. A name is
        refused if a folder of that name here holds a model too: give "./rnn" for the folder, or
        `ball.shipped("rnn")` for the shipped model.

    Returns
    -------
    Model
        The model, ready to dream.
    """
    if not isinstance(name, str | os.PathLike):
        raise unknown("model", name, RECIPES)
    path = typed_folder(str(name)) if name in shipped_names() else as_path(name)
    if path.is_dir():
        path /= FILE
        if not path.exists():
            raise InputError(f"{path.parent} holds no {FILE}: `wmlib train` writes one.")
    elif not path.exists():
        if name == path.name and name not in RECIPES:  # a bare word is likely a misspelt name
            raise unknown("model", name, RECIPES)
        raise InputError(f"There is no model at {path}: `ball.train` makes one.")
    tensors, notes = storage.read(path)
    try:
        model = Model(recipe_from(notes["recipe"]), notes["seed"], notes["command"])
        model.load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError, InputError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The weights {path} fit no model of this wmlib ({cause}).") from None
    return model.eval()
