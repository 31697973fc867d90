"""What an audit is made of: prompts that a model answers, and checks that score the answers.

An audit tests a model of one simulated *world*: a ball above a paddle, or a lattice gas. A
*prompt*, held as a `Question`, is the first frames of B episodes, and the model's `Answer` is the
frames that it predicts. *Readings* are taken from those, such as the ball's place, and an episode
in which an object cannot be found is *lost*. A `Check` turns readings into a *figure*: one number,
and not a plot. *References* are models of our own, whose figures are shown beside it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, Literal, get_args

import numpy as np
from typing_extensions import TypeVar

from wmlib.arrays import Array, Floats
from wmlib.errors import unknown
from wmlib.statistics import Estimate

PROTOCOL = 2  # the audit's edition: raise it whenever a prompt, a score or a threshold changes
STILL = "standing still"  # a reference that every world has

Truth = TypeVar("Truth", default=Any)  # each world has its own kind
Needs = Literal["≤", "≥", "<=", ">="]
Readings = dict[str, Array]  # what is read off an answer: arrays with one row an episode


@dataclass(frozen=True, eq=False)
class Question(Generic[Truth]):
    """One prompt for each of B episodes. A model never sees the `truth`.

    Attributes
    ----------
    name
        The prompt's name, which is also its file's name in an export.
    frames
        The K frames that the model is shown, (B, K, ...).
    steps
        The number of frames that it must predict.
    truth
        What really happened: the ball's `Episodes`, or the gas's `Future`.
    actions
        The ball's actions, (B, K - 1 + steps).
    temperature
        1 where a ball model should sample, and otherwise 0.
    extras
        The costly readings that are taken as well: "mass" and "frames".
    """

    name: str
    frames: Array = field(repr=False)
    steps: int
    truth: Truth = field(repr=False)
    actions: Array | None = field(default=None, repr=False)
    temperature: float = 0.0
    extras: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Answer(Generic[Truth]):
    """A model's answer to one prompt, as a check's `score` gets it.

    Attributes
    ----------
    question
        The prompt, with its truth.
    readings
        Arrays of shape (B, steps, ...). Both worlds have "frames". The ball also has "ball", its
        x and y in box widths; "paddle", its x; and "mass", which its colour shows. They are NaN
        where the object cannot be read.
    first
        The frames of the first few episodes, for a film. None if there are no frames.
    notes
        What was noticed as the answer was loaded.
    ceiling
        If the readings come from latents, the vectors into which the model encodes frames, this
        is the true future, encoded and read in the same way. The readings then have no "frames",
        and `first` is a drawing of them.
    """

    question: Question[Truth]
    readings: Readings = field(repr=False)
    first: Array | None = field(default=None, repr=False)
    notes: list[str] = field(default_factory=list)
    ceiling: Answer[Truth] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Measure:
    """One quantity with its threshold. A check is one, and so is each of its parts."""

    name: str
    figure: str  # the quantity, in words
    prompts: tuple[str, ...]
    score: Callable[..., Array]  # each prompt's Answer -> (B,) or (B, steps). NaN is "lost"
    needs: Needs
    threshold: float
    _: KW_ONLY
    over_frames: Callable[..., Floats] = np.mean  # reduces axis 1 of a score (B, steps)
    limits: tuple[float, float] = (-np.inf, np.inf)  # each episode's value is clipped to these
    every: tuple[int, int] = (0, 1)  # the first episode that counts, and the step to the next
    pixels: bool = False  # whether it needs frames, and not just the objects' places and colour
    advice: str = ""  # what to try if it fails

    def __post_init__(self) -> None:
        if self.needs not in get_args(Needs):
            raise unknown("comparison", self.needs, get_args(Needs))

    @property
    def sign(self) -> int:
        """1 if more is better, and -1 if less is."""
        return 1 if self.needs in ("≥", ">=") else -1

    @property
    def cap(self) -> float:
        """The worst value that an episode can have."""
        return self.limits[0] if self.sign > 0 else self.limits[1]

    def verdict(self, figure: Estimate) -> str:
        """Judge a measured value against the threshold.

        Parameters
        ----------
        figure
            The mean over the episodes, with its 95% interval.

        Returns
        -------
        str
            "pass" or "fail" if the whole interval is on one side, and otherwise "unclear".
        """
        margins = [self.sign * (end - self.threshold) for end in (figure.low, figure.high)]
        if min(margins) >= 0:
            return "pass"
        return "fail" if max(margins) < 0 else "unclear"


@dataclass(frozen=True, kw_only=True)
class Check(Measure):
    """One ability that an audit tests. Pass your own among the `checks` of an audit.

    The report's figure is the mean of `score` over the episodes. The remaining keywords shape the
    built-in checks, and yours need none of them.

    Parameters
    ----------
    name
        What the report calls it.
    figure
        What the score measures, in words.
    prompts
        The names of the prompts that it needs, such as ``("long",)``.
    score
        A function of one `Answer` for each prompt. It returns a value for each episode, (B,), or
        for each of its frames, (B, steps). NaN marks an episode as lost.
    needs
        "<=" if less is better, and ">=" if more is.
    threshold
        The figure that is just good enough.
    over_frames
        How an episode's frames are reduced to one value, such as `numpy.max`. By default, the mean.
    limits
        The least and greatest value, to which each episode's is clipped.
    every
        The first episode that counts, and the step to the next.
    pixels
        Whether the score needs frames.
    advice
        What to try if the check fails.
    question
        What the check asks, for the report.
    ability
        Words that complete "It can", for the report's summary.
    parts
        Other measures that must pass too.
    lacking
        The references that lack the ability. The first is shown, and a model that clearly beats
        them all has the ability in part.
    progress
        Takes the place of `over_frames` in that comparison.
    signed
        A score (B, k) that keeps the direction of the error.
    direction
        Words with k fields, for the means of `signed`.
    curve
        What the score of one frame is, for the plot's caption.
    watch
        What to look for in the check's film, and what is not scored.
    training
        The set that a class is fitted to before it answers.
    leak
        A lead over the best reference so large that the frames shown cannot give it. A model with
        more than that gets a warning, since it has probably seen the truth.
    """

    question: str = ""
    ability: str = ""
    parts: tuple[Measure, ...] = ()
    lacking: tuple[str, ...] = (STILL,)
    progress: Callable[..., Floats] | None = None
    signed: Callable[..., Floats] | None = None
    direction: str = ""
    curve: str = "The score"
    watch: str = ""
    training: str = "plain"
    leak: float = np.inf

    @property
    def all_prompts(self) -> list[str]:
        """Its own prompts, and those of its parts."""
        names = (name for measure in (self, *self.parts) for name in measure.prompts)
        return list(dict.fromkeys(names))


Reference = Callable[[Question], Readings]  # one of our own models, answering and being read


@dataclass(frozen=True)
class Exam:
    """All that an audit knows of a world."""

    world: str
    methods: tuple[str, ...]  # a model needs one of these
    checks: tuple[Check, ...]  # a fault in an early one may hide faults in later ones
    questions: Callable[[int, int], dict[str, Question]]  # from the seed and the episodes
    # From a set's name, the seed and the set's size: each array's shape, and its rows in parts.
    training: Callable[[str, int, int], Mapping[str, tuple[tuple[int, ...], Iterable[Array]]]]
    training_size: int
    trained_on: Mapping[str, str]  # each set, in words
    clean: Callable[[str, Array], Array]  # a named answer's frames as the world's own, or an error
    read: Callable[[Question, slice, Array], Readings]  # of the frames of some episodes
    diagnose: Callable[[Answer], list[str]]  # likely mistakes in how the user handled the frames
    # From the seed and all the questions. The first is the best that we can do from the frames.
    references: Callable[[int, Mapping[str, Question]], dict[str, Reference]]
    true_film: Callable[[Question, int], Array]  # what followed the prompt, in one episode


def batches(question: Question, size: int) -> Iterator[slice]:
    """The question's episodes, `size` at a time."""
    count = len(question.frames)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def joined(parts: Sequence[Readings]) -> Readings:
    """The readings of several batches as one."""
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
