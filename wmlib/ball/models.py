"""A trained model, V and M together: pixels and actions in, pixels out."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from wmlib import storage
from wmlib.ball.blind import repaint_red
from wmlib.ball.box import SIZE, Floats, Frames
from wmlib.ball.dynamics import MDNRNN
from wmlib.ball.episodes import Seed
from wmlib.ball.inputs import FRAME, Temperature, as_actions, as_frames, as_latents, as_prompt
from wmlib.ball.keypoints import LOOKS, PLACES, Keypoints
from wmlib.ball.motion import Motion
from wmlib.ball.recipes import RECIPES, WEIGHTS, Recipe
from wmlib.ball.vision import LATENTS, VAE
from wmlib.errors import InputError, unknown
from wmlib.files import as_path, make_folder, write_atomically
from wmlib.parameters import checked

FILE = "model.safetensors"
CHUNK = 64  # frames at a time: their activations stay in the processor's cache


class Model(nn.Module):
    """V encodes frames, M imagines their future, and V decodes it. All in float32, on the CPU."""

    def __init__(self, recipe: Recipe, seed: int = 0, command: str = "") -> None:
        super().__init__()
        self.recipe, self.seed, self.command = recipe, seed, command
        rnn = recipe.architecture == "rnn"
        self.latents = LATENTS if rnn else PLACES + LOOKS
        with torch.random.fork_rng(devices=[]):  # the caller's random numbers are not disturbed
            torch.default_generator.manual_seed(seed)
            self.vision: VAE | Keypoints = VAE() if rnn else Keypoints(SIZE)
            self.dynamics: MDNRNN | Motion = (
                MDNRNN(recipe.components, recipe.window, recipe.kept) if rnn else Motion()
            )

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

    @torch.no_grad()
    def imagine(self, z: Any, actions: Any, temperature: float = 0.0, seed: int = 0) -> Floats:
        """`dream` without the pixels: latents (B, K, D) and actions -> the next H latents."""
        z = as_latents(z, self.latents)
        actions = as_actions(actions, z.shape[:-1])
        temperature = checked("temperature", temperature, Temperature)
        generator = torch.Generator().manual_seed(checked("seed", seed, Seed))
        if len(z) == 0:
            return np.empty((0, actions.shape[1] - z.shape[1] + 1, self.latents), np.float32)
        seen = torch.from_numpy(z), torch.from_numpy(actions)
        return self.dynamics.imagine(*seen, temperature, generator).numpy()

    @torch.no_grad()
    def watch(self, z: Any, actions: Any) -> tuple[Floats, Floats]:
        """After each latent (B, T, D) and action (B, T): h (B, T, 256), and the contact logit."""
        if not isinstance(self.dynamics, MDNRNN):
            raise InputError("Only the rnn models have a recurrent state h and a contact head.")
        z = as_latents(z, self.latents)
        actions = as_actions(actions, z.shape[:-1])
        if actions.shape != z.shape[:-1]:
            raise InputError(f"actions must be {z.shape[:-1]} for these z (got {actions.shape})")
        h, _ = self.dynamics.observe(torch.from_numpy(z), torch.from_numpy(actions))
        return h.numpy(), self.dynamics.contact(h).squeeze(-1).numpy()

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
    for start in range(0, len(flat), CHUNK):
        outputs[start : start + CHUNK] = function(flat[start : start + CHUNK]).numpy()
    return outputs.reshape(*inputs.shape[: -len(item)], *like.shape)


def load(name: str | os.PathLike[str]) -> Model:
    """A model that ships with the book, by name, or the one in a folder from `wmlib train`."""
    if not isinstance(name, str | os.PathLike):
        raise unknown("model", name, RECIPES)
    path = WEIGHTS / name if isinstance(name, str) and name in RECIPES else as_path(name)
    if path.is_dir():
        path /= FILE
        if not path.exists():
            raise InputError(f"{path.parent} holds no {FILE}: `wmlib train` writes one.")
    elif not path.exists():
        if name != path.name:
            raise InputError(f"There is no model at {path}.")
        raise unknown("model", name, RECIPES)
    tensors, notes = storage.read(path)
    try:
        model = Model(Recipe(**notes["recipe"]), notes["seed"], notes["command"])
        model.load_state_dict(tensors)
    except (KeyError, TypeError, RuntimeError, InputError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"The weights {path} fit no model of this wmlib ({cause}).") from None
    return model.eval()
