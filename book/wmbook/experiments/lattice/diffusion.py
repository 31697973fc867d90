"""Seeds, context and sampling steps. Shown in the chapter "A diffusion network"."""

from typing import Any

import numpy as np

from wmbook.experiments.lattice.weights import shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.formats import Record
from wmlib.lattice import measures, scenarios, trained
from wmlib.lattice.models.runner import run
from wmlib.lattice.models.world import WorldFromPicture
from wmlib.lattice.world.settings import Filming
from wmlib.statistics import bootstrap, mean, ratio

SHIPPED = trained.RECIPES["diffusion network"]
CONTEXTS, STEPS, SEEDS = (2, 4, 8, 20), (1, 3, 6, 12, 24), range(3)


def _figures(model: Any) -> Record:
    """At frame 29 of 200 fresh videos."""
    fresh = scenarios.held_out(Filming(), 200, "fresh")
    made, lawful = run(model, fresh), run(WorldFromPicture(), fresh)
    r, rough = measures.accuracy(made, -1).values, measures.roughness(made.frames[:, -1])
    return {
        "r": mean(r),
        "lead": mean(r - measures.accuracy(lawful, -1).values),
        "roughness": bootstrap(ratio, rough, measures.roughness(fresh.truth[:, -1])),
        "drift": mean(np.abs(measures.drift(made)[:, -1])),
    }


def measure(label: str, recipe: Record) -> Record:
    """One training run, sampled in each number of steps."""
    model = shipped_or_trained("diffusion network", recipe)
    found: Record = {}
    for steps in STEPS:
        model.recipe = model.recipe.but(sampling_steps=steps)
        found |= {f"{key}_{steps}": x for key, x in _figures(model).items()}
    return as_record(found)


SWEEP = Sweep(
    "lattice_diffusion",
    measure,
    [
        {
            "label": f"context {frames}",
            "recipe": SHIPPED.but(context=frames, seed=seed).model_dump(mode="json"),
        }
        for frames in CONTEXTS
        for seed in (SEEDS if frames == CONTEXTS[-1] else [0])
    ],
    minutes=14,
)
