"""The whole study for one seed: twelve verdicts, the counted costs and the flat frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

from wmlib.errors import expect
from wmlib.lattice import measures
from wmlib.lattice.predictions import PREDICTIONS, WORLDS
from wmlib.lattice.settings import Filming
from wmlib.lattice.study import MODELS, SCENES, Study
from wmlib.lattice.threads import in_order, in_parallel
from wmlib.lattice.verdicts import Verdict, format_value

# Every run whose correlation with the truth, or with the letters, enters a clause.
CORRELATED = [(model, "held_out") for model in ("W′", "V1")]
CORRELATED += [("W′", "replay"), ("V2", "replay"), ("V1", "word"), ("V2", "word")]
BLOCKS_AT_ONCE = 2**24  # two registered studies, which together stay near a gigabyte


@dataclass(frozen=True)
class Scoreboard:
    settings: Filming
    verdicts: dict[str, Verdict]
    costs: dict[str, tuple[float, str]]  # model -> operations for one frame, and their unit
    flat_frames: int  # in the runs that a clause correlates

    def as_json(self) -> dict[str, Any]:
        return {
            "seed": self.settings.seed,
            "settings": self.settings.model_dump(exclude={"seed"}),
            "registered": self.settings.registered,
            "predictions": {name: verdict.as_json() for name, verdict in self.verdicts.items()},
            "cost_per_frame": {
                m: {"count": n, "unit": unit} for m, (n, unit) in self.costs.items()
            },
            "flat_frames": self.flat_frames,
        }

    def __str__(self) -> str:
        settings = ", ".join(f"{name} {value}" for name, value in self.settings)
        status = (
            "the registered settings"
            if self.settings.registered
            else "NOT the registered settings, so exploratory"
        )
        lines = [f"Lattice study: {settings} ({status})", ""]
        for name, verdict in self.verdicts.items():
            prediction, outcome = verdict.prediction, "held" if verdict.held else "FAILED"
            lines.append(f"{name:<4}{outcome:<8}{prediction.title} ({prediction.confidence:.0%})")
            lines += [
                f"{'':12}{key:<24}{format_value(reading.value):>8}  needs "
                f"{reading.clause.requirement(self.settings):<7}"
                f"{'' if reading.held else ' missed'}".rstrip()
                for key, reading in verdict.readings.items()
            ]
        held = sum(verdict.held for verdict in self.verdicts.values())
        lines += ["", f"{held} of {len(self.verdicts)} predictions held."]
        lines.append(f"Flat frames, whose correlation counts as 0: {self.flat_frames}.")
        lines += ["", "Counted cost of one frame"]
        lines += [f"  {m:<4}{count:>14,.0f} {unit}" for m, (count, unit) in self.costs.items()]
        return "\n".join(lines)


def _play_ahead(study: Study) -> None:
    """Fill the study's cache from two threads, in even halves that share no model."""
    forward = [name for name in SCENES if name != "reverse"]

    def mosaic() -> object:
        for scene in forward:
            if scene != "replay_hole":
                study.run("V2", scene)
        return study.attribution

    def the_rest() -> object:
        runs = [("V2b", "reverse"), ("V3", "held_out"), *product(WORLDS, SCENES)]
        return [study.run(*key) for key in (*runs, *product(["V1"], forward))]

    # The training videos and the scenes are made first, since both halves use them.
    work = study.videos.size * 64 + sum(study.scene(name).truth.size for name in SCENES)
    halves = [mosaic, the_rest]
    in_parallel(lambda part: [half() for half in halves[part]], 2, work)


def scoreboard(study: Study) -> Scoreboard:
    """Judge all twelve predictions."""
    expect("study", study, Study)
    _play_ahead(study)
    verdicts = {name: prediction.judge(study) for name, prediction in PREDICTIONS.items()}
    backward = [study.twin(name) for name in ("V1", "V2")]
    runs = {name: study.run(name, "reverse" if name in backward else "held_out") for name in MODELS}
    costs = {m: (measures.cost_per_frame(run), study.model(m).cost_unit) for m, run in runs.items()}
    flat = sum(measures.accuracy(study.run(*key)).flat for key in CORRELATED)
    flat += sum(measures.legibility(study.run(m, "reverse")).flat for m in (*backward, "W′"))
    return Scoreboard(study.settings, verdicts, costs, flat)


def scoreboards(studies: Sequence[Filming]) -> Iterator[Scoreboard]:
    """A scoreboard for each of `studies`, in order. Small studies run side by side."""
    blocks = max(settings.videos * settings.frames * settings.blocks**2 for settings in studies)
    at_once = max(1, BLOCKS_AT_ONCE // blocks)
    return in_order(lambda settings: scoreboard(Study(settings)), studies, at_once)
