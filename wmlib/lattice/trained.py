"""The shipped rivals: their recipes, their training on seed 0's videos, and their file."""

from typing import Any

from wmlib.errors import InputError
from wmlib.files import PACKAGE
from wmlib.formats import Record
from wmlib.lattice.models.descent import DescentRecipe
from wmlib.lattice.models.diffusion import DiffusionRecipe
from wmlib.lattice.models.network import NetworkRecipe
from wmlib.lattice.models.recipe import Recipe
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
FILES: dict[str, dict[str, Recipe]] = {
    "lattice_rivals": {**NETWORKS, "descent rule": DescentRecipe()}
    | {f"{name}b": recipe.but(backward=True) for name, recipe in NETWORKS.items()},
    "lattice_varied": {
        "varied network": VariedRecipe(),
        "speckle network": VariedRecipe(scenes="speckles", given=1, anywhere=0, updates=4000),
    },
    "lattice_diffuser": {
        "diffusion network": DiffusionRecipe(),
        "diffusion networkb": DiffusionRecipe(backward=True),
    },
}
RECIPES = {name: recipe for recipes in FILES.values() for name, recipe in recipes.items()}


def stated(file: str) -> Record:
    return {name: recipe.model_dump(mode="json") for name, recipe in FILES[file].items()}


def load(retrain: bool = False) -> dict[str, Any]:
    """Each trained rival by name, from the shipped weights or from a fresh training."""
    from wmlib import storage

    if retrain:
        training = Study().training
        return {name: recipe.train(training) for name, recipe in RECIPES.items()}
    weights: Record = {}
    for file in FILES:
        tensors, notes = storage.read(in_use(FOLDER, f"{file}.safetensors"))
        if notes["recipes"] != stated(file):
            raise InputError(f"The rivals' weights are stale: run `wmlib reproduce {file}`.")
        weights |= tensors
    models = {name: recipe.build() for name, recipe in RECIPES.items()}
    for name, model in models.items():
        model.module.load_state_dict({x: weights[f"{name}/{x}"] for x in model.module.state_dict()})
    return models
