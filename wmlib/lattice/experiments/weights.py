"""The shipped rivals: their recipes, their training on seed 0's videos, and their file."""

from functools import partial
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
from wmlib.sweeps import Sweep, Weights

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


def _fit(name: str, recipe: Record) -> Record:
    weights = RECIPES[name].but(**recipe).train(Study().training).module.state_dict()
    return {f"{name}/{key}": tensor.tolist() for key, tensor in weights.items()}


def _train(file: str, workers: int = -1) -> Record:
    import torch

    jobs = [{"name": name, "recipe": recipe} for name, recipe in stated(file).items()]
    rows = Sweep(file, _fit, jobs, 0).run(workers)
    return {key: torch.tensor(values) for row in rows for key, values in row.result.items()}


def _packed(file: str, workers: int) -> dict[str, bytes]:
    from wmlib import storage

    notes = {"recipes": stated(file), "training_seed": 0, "command": f"wmlib reproduce {file}"}
    return {f"{file}.safetensors": storage.pack(_train(file, workers), notes)}


def load(retrain: bool = False) -> dict[str, Any]:
    """Each trained rival by name, from the shipped weights or from a fresh training."""
    from wmlib import storage

    weights: Record = {}
    for file in FILES:
        tensors, notes = storage.read(FOLDER / f"{file}.safetensors")
        if not retrain and notes["recipes"] != stated(file):
            raise InputError(f"The rivals' weights are stale: run `wmlib reproduce {file}`.")
        weights |= _train(file) if retrain else tensors
    models = {name: recipe.build() for name, recipe in RECIPES.items()}
    for name, model in models.items():
        model.module.load_state_dict({x: weights[f"{name}/{x}"] for x in model.module.state_dict()})
    return models


def trained(name: str, recipe: Record) -> Any:
    """A rival with this recipe, which is trained only if it is not the one that ships."""
    wanted = RECIPES[name].but(**recipe)
    return load()[name] if wanted == RECIPES[name] else wanted.train(Study().training)


RIVALS = Weights("lattice_rivals", partial(_packed, "lattice_rivals"), FOLDER, minutes=4)
VARIED = Weights("lattice_varied", partial(_packed, "lattice_varied"), FOLDER, minutes=4)
DIFFUSER = Weights("lattice_diffuser", partial(_packed, "lattice_diffuser"), FOLDER, minutes=5)
