"""Training a model of the ball: simulate its data, and train its two networks in turn.

The *vision* network, V, learns to encode a frame as a few numbers, and the *dynamics* network, M,
then learns to predict those. A *recipe* holds every setting, among them the *world*: the variant of
the physics that is simulated. A *blind* model sees every ball repainted red. The loop itself is
`wmlib.training.Stage`, and the letters V and M name its progress bars and its checkpoints.
"""

from __future__ import annotations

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
from wmlib.ball.models.recipe import Recipe, recipe_for
from wmlib.ball.world.box import World
from wmlib.ball.world.episodes import EPISODES, Footage, split
from wmlib.errors import InputError
from wmlib.files import as_path, digest, make_folder, source_digest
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


def _footage(model: Model, world: World, blind: bool, scale: float = 1.0) -> Footage:
    """The model's training episodes in `world`, with their balls repainted red if `blind`.

    `scale` multiplies the usual number of episodes.
    """
    recipe = model.recipe
    episodes = split(
        "train",
        world=world,
        masses=recipe.masses,
        without=recipe.without,
        seed=model.seed,
        scale=scale,
    )
    draw = episodes.footage().frames
    frames = (lambda numbers, times: repaint_red(draw(numbers, times))) if blind else draw
    return Footage(episodes.actions, frames, episodes.contacts if recipe.needs_contacts else None)


def training_key(model: Model, device: str | torch.device) -> str:
    """A cache key for all that decides a model's trained weights, apart from its recipe's values.

    That is its seed, the device and its precision, the library's source, and the classes that make
    up the model together with their source files.
    """
    classes = [base for part in (model.recipe, *model.modules()) for base in type(part).__mro__]
    source = source_digest(*sorted({each.__module__ for each in classes}))
    precision = Stage(label="", recipe=model.recipe, rates=[], device=device).precision
    return digest(source, str(classes), str(device), str(precision), model.seed)


@validated
def train(
    model: str | Recipe,
    seed: Seed = 0,
    device: str | torch.device = "cpu",
    checkpoints: str | os.PathLike[str] | None = None,
) -> Model:
    """Train a model from random weights, which takes a few minutes.

    Parameters
    ----------
    model : str or Recipe
        A key of `RECIPES`, such as "rnn", or any recipe, such as `RECIPES["rnn"].but(window=32)`.
    seed : int
        Seeds the training data, the initial weights and the batches.
    device : str or torch.device
        Where to train, such as "cuda".
    checkpoints : str, path or None
        A folder in which to save progress. The same call then resumes from where it stopped.

    Returns
    -------
    Model
        The trained model, on the CPU.
    """
    recipe = recipe_for(model)
    device = usable_device(device)
    if checkpoints:
        make_folder(as_path(checkpoints))
    trained = Model(recipe, seed, command="ball.train").to(device)

    def stage(label: str, rate: float, steps: int, settings: Record) -> Stage:
        """One network's training. Its checkpoint is named after all that decides its weights."""
        key = digest(training_key(trained, device), settings)
        file = as_path(checkpoints) / f"{label}-{key}.safetensors" if checkpoints else None
        rates = decaying_rate(rate, steps, recipe.warm_up_steps)
        return Stage(label, recipe, rates, seed, device, file)

    world = recipe.vision_world or recipe.world
    blind = recipe.blind and world != "v1"  # world v1's balls are red already
    footage = _footage(trained, world, blind)
    # Most pixels are background, so the median of a few frames is its colour.
    pixels = footage.sample(np.random.default_rng(0), count=16).reshape(-1, 3)
    background = np.median(pixels, axis=0).round()
    trained.vision.background.copy_(torch.from_numpy(background))
    # Leaving out what the vision network ignores lets several models share its checkpoint.
    ignored = {"vision_world", "episodes", "dynamics_steps", *recipe.only_for_dynamics}
    settings = recipe.model_dump(exclude=ignored) | {"world": world, "blind": blind}
    vision_stage = stage("V", recipe.vision_rate, recipe.vision_steps, settings)
    trained.vision.fit(footage, vision_stage)

    footage = _footage(trained, recipe.world, recipe.blind, scale=recipe.episodes / EPISODES)
    dynamics_stage = stage("M", recipe.dynamics_rate, recipe.dynamics_steps, recipe.model_dump())
    trained.dynamics.fit(trained.vision, footage, dynamics_stage)

    # Round the weights as saving does, so that the model scores the same once it is loaded.
    trained.cpu().load_state_dict(trained.stored_state())
    return trained.eval()


@contextmanager
def reserved(file: Path, replace: bool) -> Iterator[Path]:
    """Lock the folder of `file` for one run of `wmlib train`, and yield a folder for checkpoints.

    An existing `file` is refused unless `replace` is set. The checkpoints are deleted if the run
    finishes, and are otherwise kept so that it can resume.
    """
    folder = file.parent

    def check_file() -> None:
        storage.check_replaceable(file)
        if file.exists() and not replace:
            raise InputError(
                f"{folder} already holds a trained {file.stem}. Give another --out, or --force."
            )

    check_file()
    checkpoints = folder / ".wmlib-checkpoints"
    make_folder(folder)
    make_folder(checkpoints)
    try:
        lock = FileLock(checkpoints / "training.lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another training is writing to {folder}. Give another --out.") from None
    with lock:
        check_file()  # another training may have finished since
        yield checkpoints
    with suppress(OSError):  # a file that is not ours stays, and so does its folder
        for pattern in ("[VM]-*", ".[VM]-*.tmp", "training.lock"):
            for path in checkpoints.glob(pattern):
                path.unlink()
        checkpoints.rmdir()
