"""The whole battery of tests for one model. See the chapter "The report card"."""

from dataclasses import dataclass

import numpy as np

from wmlib.lattice import measures
from wmlib.lattice.predictions.registered import WALL_FRAME
from wmlib.lattice.study import Study
from wmlib.lattice.world.settings import HEALED_FRAME, HOLE_FRAME
from wmlib.parameters import validated


@dataclass(frozen=True)
class Card:
    correlation: dict[str, list[float]]  # scenario -> mean over runs, for each frame
    flat_frames: int
    histogram_distance: float
    total_drift: float  # mean size of the held-out total's relative error, at the last frame
    wall_blocks: int
    slit_flow: float  # particles right of the wall at the last frame, over the truth's
    deficit_kept: float | None  # median of frame 20's over frame 10's; None if nothing was removed
    effect_correlation: float  # with the true effect, at frame 20
    letters: float


@validated
def card(study: Study, model: str) -> Card:
    """Put a model of `study`, registered or added, through every scenario."""
    runs = {scene: study.run(model, scene) for scene in ("replay", "held_out", "word", "slit")}
    scores = {scene: measures.accuracy(run) for scene, run in runs.items()}
    plain, slit = runs["held_out"], runs["slit"]
    holed = study.run(model, "held_out_hole")
    deficit = measures.deficit(holed, plain)
    deficit = deficit[deficit[:, HOLE_FRAME] != 0]
    kept = deficit[:, HEALED_FRAME] / deficit[:, HOLE_FRAME]
    true_effect = measures.effect(study.run("W", "held_out_hole"), study.run("W", "held_out"))
    effects = measures.effect(holed, plain)[:, HEALED_FRAME], true_effect[:, HEALED_FRAME]
    escaped, truly = (measures.beyond_wall(x[0, -1]) for x in (slit.frames, slit.scene.truth))
    return Card(
        correlation={scene: score.values.mean(axis=0).tolist() for scene, score in scores.items()},
        flat_frames=sum(score.flat for score in scores.values()),
        histogram_distance=measures.histogram_distance(plain),
        total_drift=float(np.abs(measures.drift(plain)[:, -1]).mean()),
        wall_blocks=int(measures.occupied_walls(slit)[0, WALL_FRAME]),
        slit_flow=float(escaped / truly),
        deficit_kept=float(np.median(kept)) if len(kept) else None,
        effect_correlation=float(measures.correlation(*effects).values.mean()),
        letters=float(measures.legibility(study.run(study.twin(model), "reverse")).values[0, -1]),
    )
