"""The form of a prediction about models of the gas, and of the verdict on it.

A `Prediction` is a few `Clause`s, each of which compares one measurement with a threshold. They are
*registered*: written down in advance, in `registered.py`. Judging one on a `Study`, which holds one
seed's models and their runs, gives a `Verdict`, with a `Reading` for each clause.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Array, Booleans
from wmlib.formats import Record
from wmlib.lattice.study import Study
from wmlib.lattice.world.settings import Filming
from wmlib.parameters import validated

Value = bool | int | float
Relation = Literal["<", "≤", ">", "≥", "="]
RELATIONS = {
    "<": np.less,
    "≤": np.less_equal,
    ">": np.greater,
    "≥": np.greater_equal,
    "=": np.equal,
}


def format_value(value: Value) -> str:
    """A measurement as text: yes or no, a whole number, or three decimals."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    is_count = isinstance(value, int) or (value > 1 and value.is_integer())
    return f"{value:,.0f}" if is_count else f"{value:.3f}"


@dataclass(frozen=True)
class Clause:
    """One registered condition: a measurement, and the threshold that it must meet.

    Attributes
    ----------
    key : str
        The clause's name in `Verdict.readings` and in JSON.
    description : str
        What is measured, in words.
    measure : callable
        Takes a study and returns one value, or one for each run, which are then averaged.
    relation : str
        How the value must compare with the threshold.
    threshold : number or callable
        The threshold, or a function that computes it from the settings.
    """

    key: str
    description: str
    measure: Callable[[Study], ArrayLike] = field(repr=False)
    relation: Relation = "="
    threshold: Value | Callable[[Filming], Value] = True

    def bound(self, settings: Filming) -> Value:
        """The threshold under these settings."""
        return self.threshold(settings) if callable(self.threshold) else self.threshold

    def requirement(self, settings: Filming) -> str:
        """The condition as text, such as "≥ 0.9" or "yes"."""
        bound = self.bound(settings)
        return format_value(bound) if isinstance(bound, bool) else f"{self.relation} {bound:g}"

    def holds(self, values: ArrayLike, settings: Filming) -> Booleans:
        """Whether a value, or each of an array of them, meets the threshold."""
        return RELATIONS[self.relation](values, self.bound(settings))

    def read(self, study: Study) -> Reading:
        """Take the measurement on a study."""
        measured = np.asarray(self.measure(study))
        per_run = measured if measured.ndim else None
        value = (measured.mean() if measured.ndim else measured).item()
        return Reading(self, value, bool(self.holds(value, study.settings)), per_run)


@dataclass(frozen=True)
class Reading:
    """What was measured for one clause.

    Attributes
    ----------
    clause : Clause
        The clause.
    value : number
        The measurement.
    held : bool
        Whether it met the threshold.
    per_run : array or None
        The value for each run, if `value` is their mean.
    """

    clause: Clause = field(repr=False)
    value: Value
    held: bool
    per_run: Array | None = field(repr=False)


@dataclass(frozen=True)
class Prediction:
    """A registered prediction, which holds when all its clauses do.

    Attributes
    ----------
    id : str
        Its label, from "P1" to "P12".
    title : str
        What it predicts, in a few words.
    confidence : float
        The probability that its author gave it.
    clauses : tuple of Clause
        Its conditions.
    """

    id: str
    title: str
    confidence: float
    clauses: tuple[Clause, ...] = field(repr=False)

    @validated
    def judge(self, study: Study) -> Verdict:
        """Measure every clause.

        Parameters
        ----------
        study : Study
            The study whose models and scenes are measured.

        Returns
        -------
        Verdict
            Whether the prediction `held`, and the `readings` of its clauses, by key.
        """
        readings = {clause.key: clause.read(study) for clause in self.clauses}
        return Verdict(self, study.settings, readings)


@dataclass(frozen=True)
class Verdict:
    """How one prediction fared on one study.

    Attributes
    ----------
    prediction : Prediction
        The prediction.
    settings : Filming
        The study's settings.
    readings : dict of Reading
        What was measured, by each clause's key.
    """

    prediction: Prediction
    settings: Filming
    readings: dict[str, Reading]

    @property
    def held(self) -> bool:
        """Whether every clause held."""
        return all(reading.held for reading in self.readings.values())

    def as_json(self) -> Record:
        """The verdict as plain values, for `json.dumps`."""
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

    def __repr__(self) -> str:
        prediction = self.prediction
        outcome = "held" if self.held else "FAILED"
        lines = [f"{prediction.id:<4}{outcome:<8}{prediction.title} ({prediction.confidence:.0%})"]
        for key, reading in self.readings.items():
            needs = reading.clause.requirement(self.settings)
            line = f"            {key:<24}{format_value(reading.value):>8}  needs {needs:<7}"
            lines.append(line.rstrip() if reading.held else f"{line} missed")
        return "\n".join(lines)
