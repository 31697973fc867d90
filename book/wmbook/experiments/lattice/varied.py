"""Does a network that has seen walls and moving gas keep the one and follow the other?

Shown in the chapter "Walls and momentum".
"""

from typing import Any

import numpy as np

from wmbook.experiments.lattice.weights import shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Floats
from wmlib.formats import Record
from wmlib.lattice import measures, scenarios, trained
from wmlib.lattice.measures.inference import by_the_law, expected_film, fit_start
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.models.runner import run
from wmlib.lattice.models.world import World
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import Filming
from wmlib.statistics import mean

RUNS, SLITS = 200, 40
FIRST, AHEAD = 10, 9  # a moving start shows frames 10 and 11, and is scored nine frames later
TIMES = range(3, 30, 2)  # among which the law chooses, when it is not told


def at_the_wall(model: Any, scenes: list[Scene]) -> tuple[Floats, Floats]:
    """For each slit and frame: the size of the count in a wall block, and the gas that has left."""
    inside, left = [], []
    for scene in scenes:
        frames, walls = run(model, scene).frames[0], scene.walls[::4, ::4]  # type: ignore[index]
        inside.append(np.abs(frames[:, walls]).mean(axis=1))
        left.append(measures.escaped(frames, walls))
    return np.array(inside), np.array(left)


def _from_the_start(frames: Any, times: Any) -> Any:
    """Fit a start at the likeliest of `times`, and run it on past the frames."""
    films = {t: by_the_law(t, 2, frames.shape[1:]) for t in times}
    last = min(films, key=lambda t: fit_start(films[t], frames, steps=40)[1])
    return expected_film(fit_start(films[last], frames)[0], last + AHEAD)[-1]


def measure(label: str, recipe: Record | None) -> Record:
    """On scenes that no model was trained or tuned on."""
    settings = Filming()
    fresh = scenarios.held_out(settings, RUNS, "fresh")
    moving = fresh.from_frame(FIRST)
    if label.startswith("the law, "):
        times = [FIRST + 1] if label == "the law, told the time" else TIMES
        made = np.stack([_from_the_start(film[:2], times) for film in moving.truth])
        made = (made + run(Inferred(), moving).frames[:, 1 + AHEAD]) / 2  # better than either alone
        return as_record(
            {"moving": mean(measures.correlation(made, moving.truth[:, 1 + AHEAD]).values)}
        )
    model = shipped_or_trained(label, recipe) if recipe else Inferred()
    slits = [scenarios.slit(settings), *(scenarios.any_slit(settings, n) for n in range(SLITS))]
    flow = at_the_wall(model, slits)[1][:, -1] / at_the_wall(World(), slits)[1][:, -1]
    return as_record(
        {
            "held_out": mean(measures.accuracy(run(model, fresh), -1).values),
            "moving": mean(measures.accuracy(run(model, moving), 1 + AHEAD).values),
            "registered_flow": round(float(flow[0]), 4),
            "flow": mean(flow[1:]),
            "flow_range": [round(float(x), 4) for x in (flow[1:].min(), flow[1:].max())],
        }
    )


def _job(name: str, seed: int) -> Record:
    return {"label": name, "recipe": trained.RECIPES[name].but(seed=seed).model_dump(mode="json")}


SWEEP = Sweep(
    "lattice_moving",
    measure,
    [_job("varied network", seed) for seed in range(3)]
    + [_job("network", 0)]
    + [
        {"label": x, "recipe": None}
        for x in ("the law", "the law, told the time", "the law, fitting the time")
    ],
    minutes=8,
)
