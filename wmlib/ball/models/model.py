"""A trained model, V and M together: pixels and actions in, pixels out."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wmlib import storage
from wmlib.arrays import Floats, as_numpy
from wmlib.ball.models.blind import repaint_red
from wmlib.ball.models.recipe import FILE, RECIPES, Recipe, recipe_from, shipped_names, typed_folder
from wmlib.ball.world.arrays import FRAME, Temperature, as_actions, as_frames, as_latents, as_prompt
from wmlib.ball.world.box import Frames
from wmlib.errors import InputError, unknown
from wmlib.files import as_path, make_folder, write_atomically
from wmlib.parameters import Seed, validated
from wmlib.training import Seeded

CHUNK = 32  # frames for each thread: their activations stay in the processor's cache


class Model(nn.Module):
    """V encodes frames, M imagines their future, and V decodes it. All in float32, on the CPU."""

    def __init__(self, recipe: Recipe, seed: int = 0, command: str = "") -> None:
        super().__init__()
        self.recipe, self.seed, self.command = recipe, seed, command
        with Seeded(seed):
            self.vision, self.dynamics = recipe.networks()
        self.latents: int = self.vision.latents

    def start(self, frames: Any, actions: Any = None) -> Any:
        """The state after frames (B, K, 64, 64, 3), and the actions (B, K - 1) between them."""
        z = self.encode(frames)
        taken = as_actions(np.empty((len(z), 0)) if actions is None else actions, z.shape[:-1], 0)
        return self.dynamics.start(torch.from_numpy(z), torch.from_numpy(taken))

    @validated
    @torch.no_grad()
    def step(
        self, state: Any, actions: Any, temperature: Temperature = 0.0, generator: Any = None
    ) -> Any:
        """A new state, after one action (B,) each. A sample draws from the torch `generator`."""
        taken = as_actions(as_numpy(actions)[..., None], (len(state.z), 1), 1)
        return self.dynamics.step(state, torch.from_numpy(taken[:, 0]), temperature, generator)

    def picture(self, state: Any) -> Frames:
        """The state's frames, (B, 64, 64, 3)."""
        return self.decode(state.z)

    def dream(self, frames: Any, actions: Any, temperature: float = 0.0, seed: int = 0) -> Frames:
        """uint8 frames (B, K, 64, 64, 3) and actions (B, K - 1 + H) -> the next H frames."""
        frames, actions = as_prompt(frames, actions)
        return self.decode(self.imagine(self.encode(frames), actions, temperature, seed))

    def encode(self, frames: Any) -> Floats:
        """Frames (..., 64, 64, 3) as latents (..., D)."""
        see = repaint_red if self.recipe.blind else np.array
        return _in_chunks(
            lambda x: self.vision.encode(torch.from_numpy(see(x)).contiguous()),
            as_frames(frames),
            FRAME,
            np.empty(self.latents, np.float32),
        )

    def decode(self, z: Any) -> Frames:
        """Latents (..., D) as frames (..., 64, 64, 3)."""
        return _in_chunks(
            lambda x: self.vision.frames(self.vision.decode(torch.from_numpy(x))),
            as_latents(z, self.latents),
            (self.latents,),
            np.empty(FRAME, np.uint8),
        )

    @validated
    @torch.no_grad()
    def imagine(
        self, z: Any, actions: Any, temperature: Temperature = 0.0, seed: Seed = 0
    ) -> Floats:
        """`dream` without the pixels: latents (B, K, D) and actions -> the next H latents."""
        z = as_latents(z, self.latents)
        taken, seen = torch.from_numpy(as_actions(actions, z.shape[:-1])), z.shape[1]
        future = np.empty((len(z), taken.shape[1] - seen + 1, self.latents), np.float32)
        state = self.dynamics.start(torch.from_numpy(z), taken[:, : seen - 1])
        generator = torch.Generator().manual_seed(seed)
        for t, action in enumerate(taken[:, seen - 1 :].T if len(z) else ()):
            state = self.dynamics.step(state, action, temperature, generator)
            future[:, t] = state.z.numpy()
        return future

    def stored_state(self) -> dict[str, Tensor]:
        """The weights as they are saved: large matrices in float16, which halves the file."""
        state = self.state_dict()
        return {name: x.half() if x.numel() > 20_000 else x for name, x in state.items()}

    def packed(self) -> bytes:
        """The contents of this model's file."""
        notes = {"recipe": self.recipe.model_dump(), "seed": self.seed, "command": self.command}
        return storage.pack(self.stored_state(), notes)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write `folder`/model.safetensors. Only an earlier model of wmlib's is ever replaced."""
        path = as_path(folder) / FILE
        make_folder(path.parent)
        storage.check_replaceable(path)
        write_atomically(path, self.packed())
        return path


@torch.no_grad()
def _in_chunks(
    function: Callable[[Any], Tensor], inputs: np.ndarray, item: tuple[int, ...], like: np.ndarray
) -> np.ndarray:
    """Apply a batched `function` to inputs (..., *item), each of whose results is `like`."""
    flat = inputs.reshape(-1, *item)
    outputs = np.empty((len(flat), *like.shape), like.dtype)
    for start in range(0, len(flat), size := CHUNK * torch.get_num_threads()):
        outputs[start : start + size] = function(flat[start : start + size]).numpy()
    return outputs.reshape(*inputs.shape[: -len(item)], *like.shape)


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
        if name != path.name or name in RECIPES:
            raise InputError(f"There is no model at {path}: `ball.train` makes one.")
        raise unknown("model", name, RECIPES)
    tensors, notes = storage.read(path)
    try:
        model = Model(recipe_from(notes["recipe"]), notes["seed"], notes["command"])
        model.load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError, InputError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The weights {path} fit no model of this wmlib ({cause}).") from None
    return model.eval()
