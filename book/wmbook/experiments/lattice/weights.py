"""The shipped weights of the gas's networks: using them in sweeps, and making them again.

The library's own networks are listed in `wmlib.lattice.trained`. This module adds the "speckle
network", which only the book uses: a network that has been shown fine detail, but never a letter.
"""

from functools import partial
from typing import Literal

import numpy as np
from joblib import Parallel, delayed
from torch import Tensor

from wmbook.experiments.sweeps import Weights
from wmlib import storage
from wmlib.formats import Record
from wmlib.lattice import Filming, Scene, Study, scenarios, trained
from wmlib.lattice.models.varied import VariedRecipe


def speckles(settings: Filming, index: int) -> Scene:
    """One run that starts with dense blocks scattered at random inside the usual blobs."""
    rng = settings.stream("speckles", index)
    blobs = scenarios.blob_density(settings.size, rng)[:: settings.block, :: settings.block]
    neighbours = [np.roll(blobs, shift, axis) for shift in (1, -1) for axis in (0, 1)]
    inside = np.any(np.array(neighbours) > scenarios.BLOB_THRESHOLD, axis=0)
    dense = inside & (rng.random(blobs.shape) < rng.uniform(0.2, 0.7))
    density = scenarios.on_sites(np.where(dense, rng.uniform(0.6, 0.9), blobs.min()), settings)
    return scenarios.placed_at_random(f"speckles {index}", settings, density, None, rng)


class SpeckleRecipe(VariedRecipe):
    """The varied network, with speckles in place of walls in its extra videos."""

    scenes: Literal["speckles"] = "speckles"  # type: ignore[assignment]

    def extra_scene(self, settings: Filming, index: int) -> Scene:
        return speckles(settings, index)


SPECKLE = {"speckle network": SpeckleRecipe(given=1, anywhere=0, updates=4000)}
FILES = trained.FILES | {"lattice_varied": trained.FILES["lattice_varied"] | SPECKLE}
RECIPES = trained.RECIPES | SPECKLE


def shipped_or_trained(name: str, recipe: Record) -> trained.Trained:
    """The named network with these settings, which is trained only if it does not ship.

    Parameters
    ----------
    name : str
        A key of `RECIPES`, such as "speckle network".
    recipe : dict
        The settings that differ from that network's own, such as its seed.

    Returns
    -------
    TrainedModel
        The network, ready to run.
    """
    wanted = RECIPES[name].but(**recipe)
    if wanted != RECIPES[name]:
        return trained.train_once(wanted)
    file = next(file for file in FILES if name in FILES[file])
    return trained.read(file, {name: wanted})[name]


def _fresh_tensors(name: str) -> dict[str, Tensor]:
    module = RECIPES[name].train(Study().training).module
    return {f"{name}/{key}": tensor for key, tensor in module.state_dict().items()}


def _train_file(file: str, workers: int) -> dict[str, bytes]:
    """Train every network of one file, and return the file's name and contents."""
    tensors: dict[str, Tensor] = {}
    for of_one_model in Parallel(workers)(map(delayed(_fresh_tensors), FILES[file])):
        tensors |= of_one_model
    notes = {
        "recipes": {name: recipe.model_dump(mode="json") for name, recipe in FILES[file].items()},
        "training_seed": 0,
        "command": f"wmlib reproduce {file}",
    }
    return {f"{file}.safetensors": storage.pack(tensors, notes)}


def _part(file: str, minutes: float) -> Weights:
    return Weights(file, partial(_train_file, file), trained.FOLDER, minutes)


RIVALS = _part("lattice_rivals", minutes=4)
VARIED = _part("lattice_varied", minutes=4)
DIFFUSER = _part("lattice_diffuser", minutes=5)
