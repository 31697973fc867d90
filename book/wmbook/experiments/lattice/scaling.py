"""Does more data close the gap? The models on more videos, and through other cameras."""

import numpy as np

from wmbook.experiments.sweeps import Sweep
from wmlib.formats import Record
from wmlib.lattice import measures, scenarios
from wmlib.lattice.models.linear import Linear
from wmlib.lattice.models.network import NetworkRecipe
from wmlib.lattice.models.simple import Ensemble
from wmlib.lattice.study import Study
from wmlib.lattice.world.settings import Filming

SCALING_RUNS = 50
VIDEOS = (25, 50, 100, 200, 400, 800, 1600, 3200)
SEEDS = range(3)


def _on_fresh_videos(study: Study, models: list[str]) -> Record:
    scene = scenarios.held_out(study.settings, SCALING_RUNS, "scaling")
    results = {}
    for name in models:
        run = study.run(name, scene)
        first, last = (measures.accuracy(run, frame).values.mean() for frame in (2, -1))
        drift = np.abs(measures.drift(run)[:, -1]).mean()
        results[name] = {"first": first, "last": last, "drift": drift}
        if name == "V2":
            results[name]["crowd"] = np.median(study.model(name).attribute(run).crowd)
    return results


def scale(**settings: int) -> Record:
    """Correlation at frame 2 and at the last frame, and the total's drift, on fresh videos."""
    study = Study(Filming(**settings))
    study.add("linear map", Linear(study.videos, study.settings.block))
    study.add("ensemble", Ensemble())
    return _on_fresh_videos(study, ["W′", "ensemble", "V1", "V2", "linear map"])


def scale_network(videos: int, seed: int, recipe: Record) -> Record:
    """The same for the network, with the same number of updates at every size."""
    study = Study(Filming(videos=videos, seed=seed))
    study.add("network", NetworkRecipe(**recipe).train(study.training))
    return _on_fresh_videos(study, ["network"])


def _filming(**changes: int) -> Record:
    return Filming(**changes).model_dump()


MORE_VIDEOS = Sweep(
    "lattice_videos", scale, [_filming(videos=n, seed=s) for n in VIDEOS for s in SEEDS], 1
)
BLOCKS = Sweep(
    "lattice_blocks", scale, [_filming(block=b, seed=s) for b in (1, 2, 4, 8) for s in SEEDS], 1
)
NETWORK = Sweep(
    "lattice_network",
    scale_network,
    [
        {"videos": n, "seed": s, "recipe": NetworkRecipe(seed=s).model_dump(mode="json")}
        for n in (25, 200, 3200)
        for s in SEEDS
    ],
    4,
)
