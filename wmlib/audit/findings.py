"""What one check found: its figure, its parts, and what decided its verdict."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field, JsonValue

from wmlib.arrays import Array
from wmlib.statistics import Estimate

Record = dict[str, JsonValue]


@dataclass(frozen=True, kw_only=True, repr=False)
class Figure:
    """One measured quantity and its verdict. Each part of a check is one.

    Attributes
    ----------
    figure
        What is measured, in words.
    needs, threshold
        What passes: "≤" or "≥", and a number.
    verdict, reason
        "pass", "fail", "unclear" or "not run", and why it was not run, or why latents cannot tell.
    value, low, high
        The mean over the episodes that can be read, and its 95% interval. None if too few can.
    values
        Each episode's value, or None where it was lost.
    cap
        The worst value that an episode can have, if there is one.
    best
        The `name`, `value` and `by_frame` of the best reference, on the same prompts. From
        latents, that is the ceiling.
    ceiling
        From latents, the value of the true future, encoded and read in the same way.
    advice
        What to try if it fails.
    """

    figure: str
    needs: str
    threshold: float
    verdict: str = "not run"
    reason: str = ""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    values: list[float | None] = field(default_factory=list)
    cap: float | None = None
    best: Record | None = None
    ceiling: float | None = None
    advice: str = ""

    @property
    def estimate(self) -> Estimate | None:
        """The value with its interval."""
        if self.value is None or self.low is None or self.high is None:
            return None
        return Estimate(self.value, self.low, self.high)

    @property
    def n(self) -> int:
        """The number of episodes behind the value."""
        return len(self.values) - self.values.count(None)

    def shown(self, number: float | Estimate | None) -> str:
        """A number of this quantity, to a precision that suits the threshold.

        Parameters
        ----------
        number
            A value, with or without its interval.

        Returns
        -------
        str
            The number in print, or nothing for None.
        """
        if number is None:
            return ""
        value = number.value if isinstance(number, Estimate) else number
        decimals = 1 if self.threshold > 5 else 2 if self.threshold >= 0.15 else 3
        if self.cap and value == self.cap:
            text = f"{'≥' if self.needs == '≤' else '≤'} {self.cap:g}"
        else:
            text = format(number, f"z.{decimals}f")
        return text.replace("-", "−")

    def beside(self, reference: Record | None) -> str:
        """A reference's value, as a table shows it.

        Parameters
        ----------
        reference
            `best` or `impostor`.

        Returns
        -------
        str
            Its value in print, or nothing if there is none.
        """
        value = reference and reference["value"]
        return self.shown(value) if isinstance(value, float) else ""

    @property
    def text(self) -> str:
        """The value and its interval, as a table shows them."""
        return self.shown(self.estimate) or ("unreadable" if self.values else "")

    def __repr__(self) -> str:
        return f"<{self.verdict}: {self.text or self.reason}, needs {self.needs} {self.threshold}>"


@dataclass(frozen=True, kw_only=True, repr=False)
class Finding(Figure):
    """What one check found. It is a `Figure` with more attributes.

    Its `verdict` is the worst of its own figure's and its parts'.

    Attributes
    ----------
    figure, needs, threshold, verdict, reason, value, low, high, values, cap, best, ceiling, advice
        As in a `Figure`.
    question, ability
        What the check asks, and what a model that passes can do.
    grade
        "has", "in part", "no sign" or "unclear". It is empty if the check was not run.
    decided_by
        What kept it from passing: "value" for its own figure, or the names of parts.
    parts
        The other figures that must pass, by name.
    lost
        The share of episodes in which an object cannot be read. If it is above 0, it is a part too.
    by_frame, curve
        The mean score at each predicted frame, or None if the check has no time course, and what
        that score is.
    signed, direction
        For an error that has a direction, the mean that shows it, and that in words.
    impostor
        As `best`, for the reference that lacks this ability.
    trained_on, frames_shown
        What the model was fitted to, and how many frames each prompt showed it.
    notes
        Likely slips in the pipeline, and likely leaks.
    own
        Whether the check is the reader's own.
    film, watch
        A typical failure by panel, and what to look for in it. The film is not in the JSON.
    """

    question: str
    ability: str = ""
    grade: str = ""
    decided_by: list[str] = field(default_factory=list)
    parts: dict[str, Figure] = field(default_factory=dict)
    lost: float | None = None
    by_frame: list[float | None] | None = None
    curve: str = ""
    signed: float | None = None
    direction: str = ""
    impostor: Record | None = None
    trained_on: str
    frames_shown: list[int]
    notes: list[str] = field(default_factory=list)
    own: bool = False
    film: Annotated[dict[str, Array], Field(exclude=True)] = field(
        default_factory=dict, compare=False
    )
    watch: str = ""
