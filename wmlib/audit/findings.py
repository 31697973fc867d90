"""What one check of an audit found: its measured number, its parts, and what decided its verdict.

An audit shows a model *prompts*, the first frames of some episodes, and each *check* scores one
ability from its predictions. A *figure* is one measured number, and not a plot. A check has one of
its own, and may have *parts*: more figures that must pass too. To *read* a frame is to find the
ball and the paddle in it, and an episode in which one cannot be found is *lost*.

*References* are models of our own that answer the same prompts. The *best* is the most that we can
do from the same frames, and an *impostor* lacks the ability. A model that draws no frames is read
from its *latents*, the vectors into which it encodes frames, by a regression that is fitted to
them. Its *ceiling* is what the true future scores when it is encoded and read in that way.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field, JsonValue

from wmlib.arrays import Array
from wmlib.statistics import Estimate

Record = dict[str, JsonValue]


@dataclass(frozen=True, kw_only=True, repr=False)
class Figure:
    """One measured number, with its verdict. Each part of a check is one.

    Attributes
    ----------
    figure
        What is measured, in words.
    needs
        "≤" if less is better, and "≥" if more is.
    threshold
        The value that is just good enough.
    verdict
        "pass" or "fail" if the whole interval is on one side of the threshold. Otherwise it is
        "unclear", or "not run".
    reason
        Why it was not run, or why the model's latents cannot settle it.
    value
        The mean over the episodes in which the objects can be found. None if there are too few.
    low
        The lower end of the 95% interval of `value`.
    high
        The upper end of that interval.
    values
        Each episode's value, or None where an object could not be found.
    cap
        The worst value that an episode can have, if there is one. Worse ones are clipped to it.
    best
        The `name`, `value` and `by_frame` of the best of our own models, on the same prompts. For
        a model that is read from its latents, they are those of the ceiling.
    ceiling
        For a model that is read from its latents, what a perfect prediction would score: the value
        of the true future, encoded and read in the same way. Otherwise None.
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
        # A threshold above 5 counts frames, so one decimal is enough. Below 0.15 it takes three
        # to see on which side a value lies.
        decimals = 1 if self.threshold > 5 else 2 if self.threshold >= 0.15 else 3
        if self.cap and value == self.cap:  # every episode was clipped, so this is only a bound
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
    question
        What the check asks.
    ability
        What a model that passes can do.
    grade
        How much of the ability the model shows. A pass is "has", and "unclear" stays so. A fail is
        "in part" if the model clearly beats our own models that lack the ability, and otherwise
        "no sign". It is empty if the check was not run.
    decided_by
        What kept it from passing: "value" for its own figure, or the names of parts.
    parts
        The other figures that must pass, by name.
    lost
        The share of episodes in which an object cannot be found. Above 0, it is a part too.
    by_frame
        The mean score at each predicted frame, or None if the check has no time course.
    curve
        What the score in `by_frame` is, in words.
    signed
        For an error that has a direction, such as too slow or too fast, the mean that shows it.
    direction
        The same in words.
    impostor
        As `best`, for a model of ours that lacks this ability.
    trained_on
        What the audit fitted the model to, in words. It is empty if the audit fitted nothing.
    frames_shown
        How many true frames the check's prompts showed the model.
    notes
        Likely mistakes in how frames were handled, and signs that the model has seen the truth.
    own
        Whether the user wrote the check.
    film
        A typical failure beside the truth, as frames by the panel's name. It is not in the JSON.
    watch
        What to look for in that film.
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
