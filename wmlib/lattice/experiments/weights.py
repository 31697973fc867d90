"""The shipped rivals: their recipes, their training on seed 0's videos, and their file."""

from typing import Any

from wmlib.errors import InputError
from wmlib.files import PACKAGE
from wmlib.formats import Record
from wmlib.lattice.models.descent import DescentRecipe
from wmlib.lattice.models.network import NetworkRecipe
from wmlib.lattice.models.recipe import Recipe
from wmlib.lattice.study import Study
from wmlib.sweeps import Sweep, Weights

NAME, FOLDER = "lattice_rivals", PACKAGE / "lattice" / "weights"
NETWORKS = {
    "network": NetworkRecipe(),
    "one-frame network": NetworkRecipe(given=1),
    "sampling network": NetworkRecipe(output="sample"),
    "conserving network": NetworkRecipe(output="flux"),
}
RECIPES: dict[str, Recipe] = {**NETWORKS, "descent rule": DescentRecipe()}
RECIPES |= {f"{name}b": recipe.but(backward=True) for name, recipe in NETWORKS.items()}
CONFIGS = {name: recipe.model_dump(mode="json") for name, recipe in RECIPES.items()}


def _fit(name: str, recipe: Record) -> Record:
    weights = RECIPES[name].but(**recipe).train(Study().training).module.state_dict()
    return {f"{name}/{key}": tensor.tolist() for key, tensor in weights.items()}


def _train(workers: int = -1) -> Record:
    import torch

    rows = Sweep(NAME, _fit, [{"name": n, "recipe": r} for n, r in CONFIGS.items()], 0).run(workers)
    return {key: torch.tensor(values) for row in rows for key, values in row.result.items()}


def _files(workers: int) -> dict[str, bytes]:
    from wmlib import storage

    notes = {"recipes": CONFIGS, "training_seed": 0, "command": f"wmlib reproduce {NAME}"}
    return {f"{NAME}.safetensors": storage.pack(_train(workers), notes)}


def load(retrain: bool = False) -> dict[str, Any]:
    """Each trained rival by name, from the shipped weights or from a fresh training."""
    from wmlib import storage

    tensors, notes = storage.read(FOLDER / f"{NAME}.safetensors")
    if retrain:
        tensors = _train()
    elif notes["recipes"] != CONFIGS:
        raise InputError(f"The rivals' weights are stale: run `wmlib reproduce {NAME}`.")
    models = {name: recipe.build() for name, recipe in RECIPES.items()}
    for name, model in models.items():
        model.module.load_state_dict({x: tensors[f"{name}/{x}"] for x in model.module.state_dict()})
    return models


SHIPPED = Weights(NAME, _files, FOLDER, minutes=4)
