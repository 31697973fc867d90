"""Training a model from nothing: simulate the data, fit V, freeze it, and fit M."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import torch
from filelock import FileLock, Timeout

from wmlib import storage
from wmlib.ball.models.blind import repaint_red
from wmlib.ball.models.model import Model
from wmlib.ball.models.recipe import RECIPES, Recipe, recipe_for
from wmlib.ball.world.episodes import EPISODES, Episodes, Footage, split
from wmlib.errors import InputError
from wmlib.files import as_path, cache_folder, digest, make_folder, source_digest
from wmlib.formats import Record
from wmlib.parameters import Seed, validated
from wmlib.training import Stage, decaying_rate


def usable_device(name: str | torch.device) -> torch.device:
    """The torch device of this name, once it has been seen to work."""
    try:
        torch.ones(1, device=torch.device(name)).cpu()
    except Exception as error:  # torch raises a different type for each kind of absence
        cause = str(error).splitlines()[0]
        raise InputError(f"The device {name!r} cannot be used ({cause}). Try 'cpu'.") from None
    return torch.device(name)


def _footage(episodes: Episodes, blind: bool, contacts: bool = False) -> Footage:
    frames = episodes.footage().frames
    seen = (lambda e, t: repaint_red(frames(e, t))) if blind else frames
    return Footage(episodes.actions, seen, episodes.contacts if contacts else None)


@validated
def train(
    model: str | Recipe,
    seed: Seed = 0,
    device: str | torch.device = "cpu",
    checkpoints: str | os.PathLike[str] | None = None,
) -> Model:
    """Train a named model, or any recipe. With a `checkpoints` folder, a second call resumes."""
    recipe, where = recipe_for(model), usable_device(device)
    if folder := as_path(checkpoints) if checkpoints else None:
        make_folder(folder)

    def stage(part: str, rate: float, steps: int, depends_on: Record) -> Stage:
        key = digest(source_digest(type(recipe).__module__), str(where), seed, depends_on)
        file = folder and folder / f"{part}-{key}.safetensors"
        return Stage(
            part, recipe, decaying_rate(rate, steps, recipe.warm_up_steps), seed, where, file
        )

    name = next((name for name in RECIPES if RECIPES[name] == recipe), None)
    trained = Model(recipe, seed, f"wmlib train {name} --seed {seed}" if name else "ball.train")
    vision, dynamics = trained.to(where).vision, trained.dynamics
    data: Record = {"masses": recipe.masses, "without": recipe.without, "seed": seed}

    world = recipe.vision_world or recipe.world
    filtered = recipe.blind and world != "v1"  # world v1's balls are red already
    idle = {"vision_world", "episodes", "dynamics_steps", *recipe.only_for_dynamics}
    needs = recipe.model_dump(exclude=idle) | {"world": world, "blind": filtered}
    pictures = _footage(split("train", world=world, **data), filtered)
    usual = np.median(pictures.sample(np.random.default_rng(0), 16).reshape(-1, 3), axis=0)
    vision.background.copy_(torch.from_numpy(usual.round()))
    vision.fit(pictures, stage("V", recipe.vision_rate, recipe.vision_steps, needs))

    last = stage("M", recipe.dynamics_rate, recipe.dynamics_steps, recipe.model_dump())
    saved, done = last.saved()
    if done == recipe.dynamics_steps:  # which spares encoding the footage again
        dynamics.load_state_dict({name: saved[name] for name in dynamics.state_dict()})
    else:
        episodes = split("train", world=recipe.world, scale=recipe.episodes / EPISODES, **data)
        dynamics.fit(vision, _footage(episodes, recipe.blind, recipe.needs_contacts), last)
    trained.cpu().load_state_dict(trained.stored_state())  # so that saving changes nothing
    return trained.eval()


def train_once(model: str | Recipe, seed: int) -> Model:
    """`train`, with its checkpoints in the cache, so that no V or M is fitted twice."""
    return train(model, seed, checkpoints=cache_folder() / "ball-checkpoints")


@contextmanager
def reserved(file: Path, replace: bool) -> Iterator[Path]:
    """Keep the folder of `file` for one training, with a place for checkpoints until it ends."""
    folder = file.parent

    def check() -> None:
        storage.check_replaceable(file)
        if file.exists() and not replace:
            raise InputError(
                f"{folder} already holds a trained {file.stem}. Give another --out, or --force."
            )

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
            for path in checkpoints.glob(pattern):
                path.unlink()
        checkpoints.rmdir()
