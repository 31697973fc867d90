"""The scoreboard: all twelve predictions judged on one study, as text or as JSON.

The predictions, P1 to P12, say how some models of a lattice gas will do. They were *registered*, or
written down in advance, and each is a few *clauses*, or conditions: see `registered.py`. A *study*
holds one seed's models and test scenes, and `Study.model` and `Study.scene` explain their names.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import cast

from wmlib.formats import Record
from wmlib.lattice import measures
from wmlib.lattice.models import Mosaic, Recall, World
from wmlib.lattice.predictions.registered import PREDICTIONS, WORLDS
from wmlib.lattice.predictions.verdicts import Verdict
from wmlib.lattice.study import MODELS, SCENES, TWINS, Study
from wmlib.lattice.world.settings import Filming
from wmlib.parameters import validated
from wmlib.threads import in_order, in_parallel

# The runs, as (model, scene), whose correlation with the truth enters a clause.
CORRELATED = [
    ("W′", "held_out"),
    ("V1", "held_out"),
    ("W′", "replay"),
    ("V2", "replay"),
    ("V1", "word"),
    ("V2", "word"),
]
BLOCKS_AT_ONCE = 2**24  # training pixels in memory: two default studies, or about a gigabyte


@dataclass(frozen=True)
class Scoreboard:
    """How all twelve predictions fared on one study.

    Attributes
    ----------
    settings : Filming
        The study's settings.
    verdicts : dict of Verdict
        The verdicts, from "P1" to "P12".
    costs : dict
        For each registered model, the operations that one frame takes, and their unit.
    flat_frames : int
        How many of the correlations that enter a clause had a frame whose counts were all equal.
        Such a correlation is undefined, and counts as 0.
    """

    settings: Filming
    verdicts: dict[str, Verdict]
    costs: dict[str, tuple[float, str]]
    flat_frames: int

    def as_json(self) -> Record:
        """The scoreboard as plain values, which `wmlib lattice --json` prints.

        Returns
        -------
        dict
            The `seed`, the other `settings`, whether they are the `registered` ones, the verdicts
            under `predictions`, each model's `cost_per_frame`, and the number of `flat_frames`.
        """
        costs = {name: {"count": n, "unit": unit} for name, (n, unit) in self.costs.items()}
        return {
            "seed": self.settings.seed,
            "settings": self.settings.model_dump(exclude={"seed"}),
            "registered": self.settings.registered,
            "predictions": {name: verdict.as_json() for name, verdict in self.verdicts.items()},
            "cost_per_frame": costs,
            "flat_frames": self.flat_frames,
        }

    def __repr__(self) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in self.settings)
        status = (
            "the registered settings"
            if self.settings.registered
            else "NOT the registered settings, so exploratory"
        )
        held = sum(verdict.held for verdict in self.verdicts.values())
        lines = [
            f"Lattice study: {settings} ({status})\n",
            *map(str, self.verdicts.values()),
            f"\n{held} of {len(self.verdicts)} predictions held.",
            f"Flat frames, whose correlation counts as 0: {self.flat_frames}.",
            "\nCounted cost of one frame",
            *(f"  {name:<4}{n:>14,.0f} {unit}" for name, (n, unit) in self.costs.items()),
        ]
        return "\n".join(lines)


def _run_in_two_threads(study: Study) -> None:
    """Make the runs that the predictions will ask for, which the study then remembers.

    This is only for speed. The two halves take about as long, and share no model.
    """

    def mosaic_half() -> object:
        for scene in SCENES.keys() - {"reverse", "replay_hole"}:
            study.run("V2", scene)
        return study.attribution

    def other_half() -> None:
        study.run("V2b", "reverse")
        study.run("V3", "held_out")
        for model, scene in product(WORLDS, SCENES):
            study.run(model, scene)
        for scene in SCENES.keys() - {"reverse"}:
            study.run("V1", scene)

    # Measuring the work also makes the videos and the scenes, before both halves can ask for them.
    # Fitting the models takes about as long as touching 64 bytes for each training pixel.
    work = study.videos.size * 64 + sum(study.scene(name).truth.size for name in SCENES)
    halves = [mosaic_half, other_half]
    in_parallel(lambda part: [half() for half in halves[part]], len(halves), work)


@validated
def scoreboard(study: Study) -> Scoreboard:
    """Judge all twelve predictions.

    Parameters
    ----------
    study : Study
        The study whose models and scenes are measured.

    Returns
    -------
    Scoreboard
        Its `verdicts` run from "P1" to "P12". It prints as a table, and has `as_json()`.
    """
    _run_in_two_threads(study)
    verdicts = {name: prediction.judge(study) for name, prediction in PREDICTIONS.items()}
    costs = {}
    for name in MODELS:
        run = study.run(name, "reverse" if name in TWINS.values() else "held_out")
        model = cast("World | Recall | Mosaic", study.model(name))
        costs[name] = (measures.cost_per_frame(run), model.cost_unit)
    flat = sum(measures.accuracy(study.run(model, scene)).flat for model, scene in CORRELATED)
    for name in ("V1b", "V2b", "W′"):  # P9 correlates these with the letters
        flat += measures.legibility(study.run(name, "reverse")).flat
    return Scoreboard(study.settings, verdicts, costs, flat)


def scoreboards(studies: Sequence[Filming]) -> Iterator[Scoreboard]:
    """A scoreboard for each of these settings, in order. Small studies run side by side."""
    blocks = max(settings.videos * settings.frames * settings.blocks**2 for settings in studies)
    at_once = max(1, BLOCKS_AT_ONCE // blocks)
    return in_order(lambda settings: scoreboard(Study(settings)), studies, at_once)
