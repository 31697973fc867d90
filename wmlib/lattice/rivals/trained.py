"""The rivals that are trained by gradient descent, and their shipped weights."""

from functools import partial
from pathlib import Path
from typing import Any

import torch

from wmlib import storage
from wmlib.errors import InputError
from wmlib.lattice.rivals import descent
from wmlib.lattice.rivals.designs import Descent, Design
from wmlib.lattice.rivals.network import Network
from wmlib.lattice.study import Study
from wmlib.sweeps import Record, Sweep

FOLDER = Path(__file__).parent
FILE = "lattice_rivals.safetensors"
NETWORKS = {
    "network": Design(),
    "one-frame network": Design(given=1),
    "sampling network": Design(output="sample"),
    "conserving network": Design(output="flux"),
}
RULE = "descent rule"
# A name that ends in "b" is the twin that is trained on the videos played backward.
CONFIGS = {
    name + suffix: design.model_dump() for name, design in NETWORKS.items() for suffix in ("", "b")
} | {RULE: Descent().model_dump()}


def fit(name: str, design: Record) -> Record:
    """Train one rival on the headline run's training set, and return its weights as lists."""
    study = Study()
    if name == RULE:
        module = descent.train(Descent(**design), study.training)
    else:
        videos = study.videos if name in NETWORKS else study.videos[:, ::-1]
        module = Network(Design(**design)).fit(videos).cell
    return {key: tensor.tolist() for key, tensor in module.state_dict().items()}


TRAINING = Sweep("lattice_rivals", fit, [{"name": n, "design": d} for n, d in CONFIGS.items()], 4)


def train_all(workers: int = -1) -> dict[str, torch.Tensor]:
    rows = TRAINING.run(workers)
    return {f"{r.config['name']}/{k}": torch.tensor(v) for r in rows for k, v in r.result.items()}


class Weights:
    """The part of `wmlib reproduce` that makes the shipped weights."""

    minutes = TRAINING.minutes

    def store(self, workers: int = -1, folder: Path = FOLDER) -> None:
        notes = {
            "configs": CONFIGS,
            "training_seed": 0,
            "command": f"wmlib reproduce {TRAINING.name}",
        }
        storage.write(folder / FILE, train_all(workers), notes)


def load(retrain: bool = False) -> dict[str, Any]:
    """Each trained rival by name, from the shipped weights or from a fresh training."""
    if retrain:
        tensors = train_all()
    else:
        tensors, notes = storage.read(FOLDER / FILE)
        if notes["configs"] != CONFIGS:
            raise InputError(
                f"The rivals' weights are stale: run `wmlib reproduce {TRAINING.name}`."
            )
    restore = partial(_restore, tensors)
    rivals: dict[str, Any] = {RULE: descent.as_rule(restore(RULE, descent.untrained(Descent())))}
    for name in CONFIGS.keys() - {RULE}:
        rivals[name] = Network(Design(**CONFIGS[name]))
        restore(name, rivals[name].cell)
    return rivals


def _restore(
    tensors: dict[str, torch.Tensor], name: str, module: torch.nn.Module
) -> torch.nn.Module:
    module.load_state_dict({key: tensors[f"{name}/{key}"] for key in module.state_dict()})
    return module
