"""The trained networks of the gas that ship with the library: their recipes, and their weights.

They are among the *rivals* of `rivals.py`. A *recipe* holds every setting of a network's training,
and a final "b" in a name marks one that learned from videos played backward. All are trained on the
videos of the default study, whose seed is 0. Several models share a safetensors file, in which a
tensor is called "MODEL/PARAMETER".
"""

from typing import Any

import torch
from filelock import FileLock

from wmlib import storage
from wmlib.errors import InputError
from wmlib.files import PACKAGE, cache_folder, digest, make_folder, source_digest
from wmlib.lattice.models.descent import DescentRecipe
from wmlib.lattice.models.diffusion import DiffusionRecipe
from wmlib.lattice.models.network import NetworkRecipe
from wmlib.lattice.models.recipe import Recipe, TrainedModel
from wmlib.lattice.models.varied import VariedRecipe
from wmlib.lattice.study import Study
from wmlib.weights import in_use

FOLDER = PACKAGE / "lattice" / "weights"
NETWORKS = {
    "network": NetworkRecipe(),
    "one-frame network": NetworkRecipe(given=1),
    "sampling network": NetworkRecipe(output="sample"),
    "conserving network": NetworkRecipe(output="flux"),
}
FILES: dict[str, dict[str, Recipe]] = {  # file -> model's name -> recipe
    "lattice_rivals": {
        **NETWORKS,
        "descent rule": DescentRecipe(),
        **{f"{name}b": recipe.but(backward=True) for name, recipe in NETWORKS.items()},
    },
    "lattice_varied": {"varied network": VariedRecipe()},
    "lattice_diffuser": {
        "diffusion network": DiffusionRecipe(),
        "diffusion networkb": DiffusionRecipe(backward=True),
    },
}
RECIPES = {name: recipe for recipes in FILES.values() for name, recipe in recipes.items()}

Trained = TrainedModel[Any]  # whatever its state is


def read(file: str, recipes: dict[str, Recipe]) -> dict[str, Trained]:
    """The named models in one shipped file, which must have been trained with these recipes."""
    tensors, notes = storage.read(in_use(FOLDER, f"{file}.safetensors"))
    models = {}
    for name, recipe in recipes.items():
        if notes["recipes"].get(name) != recipe.model_dump(mode="json"):
            raise InputError(f"The rivals' weights are stale: run `wmlib reproduce {file}`.")
        model = recipe.build()
        keys = model.module.state_dict()
        model.module.load_state_dict({key: tensors[f"{name}/{key}"] for key in keys})
        models[name] = model
    return models


def train_once(recipe: Recipe) -> Trained:
    """Train a model on the default study's videos, unless the cache holds it already."""
    source = source_digest(*(kind.__module__ for kind in type(recipe).mro()))
    key = digest(source, torch.__version__, repr(recipe))  # its class, and every setting
    path = cache_folder() / "lattice-models" / f"{key}.safetensors"
    make_folder(path.parent)
    model = recipe.build()
    with FileLock(path.with_suffix(".lock")):  # so that chapters which run side by side share it
        try:
            tensors, _ = storage.read(path)
            model.module.load_state_dict(tensors)
        except InputError:  # the file is missing or damaged
            model.fit(Study().training)
            storage.write(path, model.module.state_dict(), notes={})
    return model


def load(retrain: bool = False) -> dict[str, Trained]:
    """Each trained rival by name, with the shipped weights or with ones trained on this machine."""
    if retrain:
        return {name: train_once(recipe) for name, recipe in RECIPES.items()}
    return {name: model for file in FILES for name, model in read(file, FILES[file]).items()}
