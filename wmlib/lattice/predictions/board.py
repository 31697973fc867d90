"""The scoreboard of one seed, as JSON and as text."""

from dataclasses import dataclass
from typing import Any

from wmlib.lattice.predictions.verdicts import Verdict, format_value
from wmlib.lattice.world.settings import Filming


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
