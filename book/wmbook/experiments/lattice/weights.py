"""Making the shipped weights of the gas's networks again."""

from functools import partial
from typing import Any

from joblib import Parallel, delayed

from wmbook.experiments.sweeps import Weights
from wmlib.formats import Record
from wmlib.lattice import trained
from wmlib.lattice.study import Study


def shipped_or_trained(name: str, recipe: Record) -> Any:
    """A rival with this recipe, which is trained only if it is not the one that ships."""
    wanted = trained.RECIPES[name].but(**recipe)
    if wanted == trained.RECIPES[name]:
        return trained.load()[name]
    return wanted.train(Study().training)


def _tensors(name: str) -> Record:
    module = trained.RECIPES[name].train(Study().training).module
    return {f"{name}/{key}": tensor for key, tensor in module.state_dict().items()}


def _packed(file: str, workers: int) -> dict[str, bytes]:
    from wmlib import storage

    tensors: Record = {}
    for each in Parallel(workers)(map(delayed(_tensors), trained.FILES[file])):
        tensors |= each
    command = f"wmlib reproduce {file}"
    notes = {"recipes": trained.stated(file), "training_seed": 0, "command": command}
    return {f"{file}.safetensors": storage.pack(tensors, notes)}


RIVALS = Weights("lattice_rivals", partial(_packed, "lattice_rivals"), trained.FOLDER, minutes=4)
VARIED = Weights("lattice_varied", partial(_packed, "lattice_varied"), trained.FOLDER, minutes=4)
DIFFUSER = Weights(
    "lattice_diffuser", partial(_packed, "lattice_diffuser"), trained.FOLDER, minutes=5
)
