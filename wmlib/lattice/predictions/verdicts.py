"""What a prediction is, and how it is judged."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Array
from wmlib.lattice.study import Study
from wmlib.lattice.world.settings import Filming
from wmlib.parameters import validated

Value = bool | int | float
Relation = Literal["<", "≤", ">", "≥", "="]
RELATIONS: dict[Relation, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "≤": operator.le,
    ">": operator.gt,
    "≥": operator.ge,
    "=": operator.eq,
}


def format_value(value: Value) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return (
        f"{value:,.0f}"
        if isinstance(value, int) or (value > 1 and not value % 1)
        else f"{value:.3f}"
    )


@dataclass(frozen=True)
class Clause:
    """One registered inequality. `measure` gives a value, or one per run, which are averaged."""

    key: str
    description: str
    measure: Callable[[Study], ArrayLike]
    relation: Relation = "="
    threshold: Value | Callable[[Filming], Value] = True

    def bound(self, settings: Filming) -> Value:
        return self.threshold(settings) if callable(self.threshold) else self.threshold

    def requirement(self, settings: Filming) -> str:
        bound = self.bound(settings)
        return format_value(bound) if isinstance(bound, bool) else f"{self.relation} {bound:g}"

    def holds(self, value: Any, settings: Filming) -> Any:
        """Whether a value, or each of an array of them, meets the threshold."""
        return RELATIONS[self.relation](value, self.bound(settings))

    def read(self, study: Study) -> "Reading":
        measured = np.asarray(self.measure(study))
        value = (measured.mean() if measured.ndim else measured).item()
        held = self.holds(value, study.settings)
        return Reading(self, value, held, measured if measured.ndim else None)


@dataclass(frozen=True)
class Reading:
    clause: Clause
    value: Value
    held: bool
    per_run: Array | None  # the values behind a mean or a share


@dataclass(frozen=True)
class Prediction:
    """A registered prediction. It holds when all its clauses do."""

    id: str
    title: str
    confidence: float
    clauses: tuple[Clause, ...]

    @validated
    def judge(self, study: Study) -> "Verdict":
        readings = {clause.key: clause.read(study) for clause in self.clauses}
        return Verdict(self, study.settings, readings)


@dataclass(frozen=True)
class Verdict:
    prediction: Prediction
    settings: Filming
    readings: dict[str, Reading]

    @property
    def held(self) -> bool:
        return all(reading.held for reading in self.readings.values())

    def as_json(self) -> dict[str, Any]:
        clauses = {
            key: {
                "value": reading.value,
                "held": reading.held,
                "relation": reading.clause.relation,
                "threshold": reading.clause.bound(self.settings),
            }
            for key, reading in self.readings.items()
        }
        return {"held": self.held, "confidence": self.prediction.confidence, "clauses": clauses}
