"""Training a model from nothing: simulate the data, fit V, freeze it, and fit M."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout
from torch import Tensor

from wmlib import storage
from wmlib.ball import objects_training, rnn_training
from wmlib.ball.blind import repaint_red
from wmlib.ball.dynamics import MDNRNN
from wmlib.ball.episodes import Footage, Seed, split
from wmlib.ball.fitting import Stage
from wmlib.ball.keypoints import Keypoints
from wmlib.ball.models import FILE, Model
from wmlib.ball.motion import Motion
from wmlib.ball.recipes import RECIPES, Recipe, recipe_for
from wmlib.ball.vision import VAE
from wmlib.errors import InputError
from wmlib.files import as_path, cache_folder, make_folder, source_digest
from wmlib.parameters import checked


def usable_device(name: str | torch.device) -> torch.device:
    """The torch device of this name, once it has been seen to work."""
    try:
        torch.ones(1, device=torch.device(name)).cpu()
    except Exception as error:  # torch raises a different type for each kind of absence
        cause = str(error).splitlines()[0]
        raise InputError(f"The device {name!r} cannot be used ({cause}). Try 'cpu'.") from None
    return torch.device(name)


def _filmed(footage: Footage, blind: bool) -> Footage:
    if not blind:
        return footage
    return Footage(footage.actions, lambda e, t: repaint_red(footage.frames(e, t)))


def train(
    model: str | Recipe,
    seed: int = 0,
    device: str | torch.device = "cpu",
    checkpoints: str | os.PathLike[str] | None = None,
) -> Model:
    """Train a named model, or any recipe. With a `checkpoints` folder, a second call resumes."""
    recipe, seed, where = recipe_for(model), checked("seed", seed, Seed), usable_device(device)
    folder = as_path(checkpoints) if checkpoints else None
    if folder:
        make_folder(folder)

    def stage(part: str, depends_on: dict[str, Any]) -> Stage:
        key = json.dumps([source_digest(), str(where), seed, depends_on], sort_keys=True)
        file = f"{part}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.safetensors"
        return Stage(part, seed, where, folder / file if folder else None)

    data: dict[str, Any] = {"masses": recipe.masses, "without": recipe.without, "seed": seed}
    # V's stage names only what V depends on, so that models can share a finished one.
    seen: dict[str, Any] = data | {"world": recipe.vision_world or recipe.world}
    filtered = recipe.blind and seen["world"] != "v1"  # world v1's balls are red already
    vision_stage = stage("V", seen | {"is": [recipe.architecture, recipe.vision_steps, filtered]})
    dynamics_stage = stage("M", recipe.model_dump(exclude_defaults=True))
    pictures = _filmed(split("train", **seen).footage(), filtered)
    episodes = split("train", world=recipe.world, scale=recipe.episodes / Recipe().episodes, **data)
    footage = _filmed(episodes.footage(), recipe.blind)

    name = next((name for name in RECIPES if RECIPES[name] == recipe), None)
    trained = Model(recipe, seed, f"wmlib train {name} --seed {seed}" if name else "ball.train")
    vision, dynamics = trained.to(where).vision, trained.dynamics
    vision.background.copy_(_usual_colour(pictures))
    if isinstance(vision, VAE) and isinstance(dynamics, MDNRNN):
        rnn_training.fit_vision(vision, pictures, recipe, vision_stage)
        contacts = episodes.contacts  # the published contact head is the one supervised part
        rnn_training.fit_dynamics(dynamics, vision, footage, contacts, recipe, dynamics_stage)
    elif isinstance(vision, Keypoints) and isinstance(dynamics, Motion):
        objects_training.fit_vision(vision, pictures, recipe, vision_stage)
        objects_training.fit_dynamics(dynamics, vision, footage, recipe, dynamics_stage)
    trained.cpu().load_state_dict(trained.stored_state())  # so that saving changes nothing
    return trained.eval()


def train_once(model: str | Recipe, seed: int) -> Model:
    """`train`, with its checkpoints in the cache, so that no V or M is fitted twice."""
    return train(model, seed, checkpoints=cache_folder() / "ball-checkpoints")


@contextmanager
def reserved(folder: Path, replace: bool) -> Iterator[Path]:
    """Keep `folder` for one training, and give it a place for checkpoints until it succeeds."""

    def check() -> None:
        storage.check_replaceable(folder / FILE)
        if (folder / FILE).exists() and not replace:
            raise InputError(f"{folder} already holds a model. Give another --out, or --force.")

    check()
    checkpoints = folder / ".wmlib-checkpoints"
    make_folder(folder)
    make_folder(checkpoints)
    try:
        held = FileLock(checkpoints / "training.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another training is writing to {folder}. Give another --out.") from None
    with held:
        check()  # another training may have finished since
        yield checkpoints
    with suppress(OSError):  # what is not ours stays
        for pattern in ("[VM]-*", ".[VM]-*.tmp", "training.lock"):
            for file in checkpoints.glob(pattern):
                file.unlink()
        checkpoints.rmdir()


def _usual_colour(footage: Footage) -> Tensor:
    frames = footage.sample(np.random.default_rng(0), 16)
    return torch.from_numpy(np.median(frames.reshape(-1, 3), axis=0).round())
