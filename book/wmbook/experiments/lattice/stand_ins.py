"""Which stand-in predicts what a trained network does? Shown in "Recall, mosaic or law?"."""

from typing import Any

import numpy as np

from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Floats
from wmlib.formats import Record
from wmlib.lattice import measures, scenarios
from wmlib.lattice.models.diffusion import DiffusionRecipe
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.models.mosaic import Mosaic
from wmlib.lattice.models.recall import Recall
from wmlib.lattice.models.runner import run
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import Filming
from wmlib.statistics import mean

SMALL = Filming(size=48, frames=12)  # frames of 12 x 12 blocks
VIDEOS, SEEDS = (3, 12, 50, 200), range(3)
# Two frames of context, as recall and the mosaic have, and no turned copies, as they have none.
RECIPE = DiffusionRecipe(context=2, width=48, turned=False, updates=5000)
SIGHTS = {
    "3 × 3": RECIPE.but(dilations=(1, 0, 0)),
    "7 × 7": RECIPE.but(dilations=(1, 1, 1)),
    "all": RECIPE.but(dilations=(1, 2, 3)),
    "all, and where": RECIPE.but(dilations=(1, 2, 3), places=SMALL.blocks),
}
DRAWS, LATER = 8, 8


def expected(model: Any, scene: Scene) -> Floats:
    """The mean of some samples, (runs, frames, h, w)."""
    return np.mean([run(model, scene, draw).frames for draw in range(DRAWS)], axis=0)


def agreement(frames: Floats, others: Floats, *known: Floats) -> Floats:
    """Each run's correlation of two frames (runs, h, w), once the `known` ones are fitted away."""
    basis = np.stack([np.ones_like(frames), *known], axis=-1).reshape(
        len(frames), -1, len(known) + 1
    )
    flat = (x.reshape(len(x), -1, 1) for x in (frames, others))
    return measures.correlation(*(x - basis @ (np.linalg.pinv(basis) @ x) for x in flat)).values


def measure(label: str, videos: int, recipe: Record) -> Record:
    """How well each stand-in predicts the network, beyond what the last frame shown does."""
    settings = SMALL.but(videos=videos, seed=recipe["seed"])
    training, fresh = scenarios.training(settings), scenarios.held_out(settings, 60, "fresh")
    known, found = Scene("known", training.states[:20], settings), {}
    models = {
        "network": DiffusionRecipe(**recipe).train(training),
        "recall": Recall(training.truth),
        "mosaic": Mosaic(training.truth),
        "law": Inferred(),
    }
    for where, scene in {"new": fresh, "seen": known}.items():
        made = {name: expected(model, scene) for name, model in models.items()}
        for when, frame in {"": 2, ", later": 1 + LATER}.items():
            network, *others, law = (x[:, frame] for x in made.values())
            for name, theirs in zip(list(made)[1:], (*others, law), strict=True):
                found[f"{name}, {where}{when}"] = mean(
                    agreement(network, theirs, scene.truth[:, 1])
                )
            for name, theirs in zip(list(made)[1:], others, strict=False):
                beyond = agreement(network, theirs, scene.truth[:, 1], law)
                found[f"{name} beyond the law, {where}{when}"] = mean(beyond)
    return as_record(found)


SWEEP = Sweep(
    "lattice_stand_ins",
    measure,
    [
        {"label": label, "videos": videos, "recipe": recipe.but(seed=seed).model_dump(mode="json")}
        for label, recipe in SIGHTS.items()
        for videos in VIDEOS
        for seed in SEEDS
    ],
    minutes=16,
)
