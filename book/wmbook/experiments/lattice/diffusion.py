"""The stored experiments of the chapter "A diffusion network"."""

import numpy as np

from wmbook.experiments.lattice.weights import shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.formats import Record
from wmlib.lattice import Filming, measures, run, scenarios, trained
from wmlib.lattice.models import WorldFromPicture
from wmlib.statistics import bootstrap, mean, ratio

NAME = "diffusion network"
CONTEXTS = (2, 4, 8, 20)  # frames that the network reads
STEPS = (1, 3, 6, 12, 24)  # sampling steps for each frame
SEEDS = range(3)
RUNS = 200


def measure(label: str, recipe: Record) -> Record:
    """Score one training run at the last frame of fresh videos, with each number of steps."""
    model = shipped_or_trained(NAME, recipe)
    fresh = scenarios.held_out(Filming(), RUNS, "fresh")
    guessed_world = measures.accuracy(run(WorldFromPicture(), fresh), -1).values
    true_roughness = measures.roughness(fresh.truth[:, -1])

    results = {}
    for steps in STEPS:
        model.recipe = model.recipe.but(sampling_steps=steps)
        made = run(model, fresh)
        correlations = measures.accuracy(made, -1).values
        roughness = measures.roughness(made.frames[:, -1])
        results[f"r_{steps}"] = mean(correlations)
        results[f"lead_{steps}"] = mean(correlations - guessed_world)
        results[f"roughness_{steps}"] = bootstrap(ratio, roughness, true_roughness)
        results[f"drift_{steps}"] = mean(np.abs(measures.drift(made)[:, -1]))
    return as_record(results)


def _config(context: int, seed: int) -> Record:
    recipe = trained.RECIPES[NAME].but(context=context, seed=seed)
    return {"label": f"context {context}", "recipe": recipe.model_dump(mode="json")}


_SHORTER_CONTEXTS = [_config(context, seed=0) for context in CONTEXTS[:-1]]
_FULL_CONTEXT = [_config(CONTEXTS[-1], seed) for seed in SEEDS]
SWEEP = Sweep("lattice_diffusion", measure, _SHORTER_CONTEXTS + _FULL_CONTEXT, minutes=14)
