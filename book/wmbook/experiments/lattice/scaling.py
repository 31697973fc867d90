"""The models on more videos and through other cameras. See "Does more data close the gap?"."""

import numpy as np

from wmbook.experiments.sweeps import Sweep
from wmlib.formats import Record
from wmlib.lattice import Filming, Run, Study, measures, scenarios
from wmlib.lattice.models.network import NetworkRecipe
from wmlib.lattice.rivals import Ensemble, Linear

RUNS = 50
VIDEOS = (25, 50, 100, 200, 400, 800, 1600, 3200)
NETWORK_VIDEOS = (25, 200, 3200)
BLOCK_SIDES = (1, 2, 4, 8)
SEEDS = range(3)


def _scores(run: Run) -> Record:
    """The mean correlation at the first and last frames made, and the total's error at the last."""
    return {
        "first": measures.accuracy(run, 2).values.mean(),
        "last": measures.accuracy(run, -1).values.mean(),
        "drift": np.abs(measures.drift(run)[:, -1]).mean(),
    }


def scale(**settings: int) -> Record:
    """Score the models that need no gradient descent on fresh videos."""
    study = Study(Filming(**settings))
    study.add("linear map", Linear(study.videos, study.settings.block))
    study.add("ensemble", Ensemble())
    fresh = scenarios.held_out(study.settings, RUNS, "scaling")

    runs = {name: study.run(name, fresh) for name in ("W′", "ensemble", "V1", "V2", "linear map")}
    results = {name: _scores(run) for name, run in runs.items()}
    results["V2"]["crowd"] = np.median(study.model("V2").attribute(runs["V2"]).crowd)
    return results


def scale_network(videos: int, seed: int, recipe: Record) -> Record:
    """Train the plain network, with the same number of updates at every size, and score it."""
    study = Study(Filming(videos=videos, seed=seed))
    study.add("network", NetworkRecipe(**recipe).train(study.training))
    fresh = scenarios.held_out(study.settings, RUNS, "scaling")
    return {"network": _scores(study.run("network", fresh))}


MORE_VIDEOS = Sweep(
    "lattice_videos",
    scale,
    [Filming(videos=videos, seed=seed).model_dump() for videos in VIDEOS for seed in SEEDS],
    minutes=1,
)
BLOCKS = Sweep(
    "lattice_blocks",
    scale,
    [Filming(block=side, seed=seed).model_dump() for side in BLOCK_SIDES for seed in SEEDS],
    minutes=1,
)
NETWORK = Sweep(
    "lattice_network",
    scale_network,
    [
        {"videos": videos, "seed": seed, "recipe": NetworkRecipe(seed=seed).model_dump(mode="json")}
        for videos in NETWORK_VIDEOS
        for seed in SEEDS
    ],
    minutes=4,
)
