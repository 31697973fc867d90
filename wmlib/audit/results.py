"""What an audit found. Showing it or saving it runs no model."""

import os
from dataclasses import dataclass, field
from typing import Any

from wmlib.arrays import Array
from wmlib.audit.checks import PROTOCOL
from wmlib.statistics import Estimate


@dataclass(frozen=True)
class Finding:
    """One check's `verdict`: pass, fail, unclear, or not run for some `reason`."""

    question: str
    figure: str  # what the value is
    needs: str
    threshold: float
    trained_on: str
    frames_shown: list[int]
    verdict: str = "not run"
    reason: str = ""
    value: float | None = None  # the mean of `values`, with its 95% interval
    low: float | None = None
    high: float | None = None
    values: list[float] = field(default_factory=list, repr=False)  # one for each episode
    best: dict[str, Any] | None = None  # each reference's name and value
    impostor: dict[str, Any] | None = None
    notes: list[str] = field(default_factory=list)  # likely slips and leaks
    film: dict[str, Array] = field(default_factory=dict, repr=False, compare=False)

    @property
    def estimate(self) -> Estimate | None:
        return None if self.value is None else Estimate(self.value, self.low or 0, self.high or 0)


@dataclass(frozen=True, repr=False)
class Audit:
    """Print it for a table. In a notebook it shows the whole report."""

    world: str
    model: str
    seed: int
    episodes: int
    checks: dict[str, Finding]

    def as_json(self) -> dict[str, Any]:
        """The figures, as `--json` prints them."""
        checks = {
            name: {k: x for k, x in vars(each).items() if k != "film"}
            for name, each in self.checks.items()
        }
        return {"protocol": PROTOCOL, **vars(self), "checks": checks}

    def as_record(self) -> dict[str, Any]:
        """The little that the book's stored tables keep."""
        return {
            name: {
                "verdict": x.verdict,
                "figure": [round(each, 4) for each in x.estimate or ()],
                "best": x.best and round(x.best["value"], 4),
            }
            for name, x in self.checks.items()
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write HTML, JSON, CSV, LaTeX, GIF or MP4, by the suffix. Only a result is replaced."""
        from wmlib.audit.writing import save

        save(self, path)

    def __str__(self) -> str:
        from wmlib.audit.writing import as_text

        return as_text(self)

    def __repr__(self) -> str:
        return f"<audit of {self.model}>"

    def _repr_html_(self) -> str:
        from wmlib.audit.report import report

        return report(self)
