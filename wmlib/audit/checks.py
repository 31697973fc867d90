"""What an audit is made of: prompts that a model answers, and checks that score the answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from wmlib.arrays import Array, Floats
from wmlib.statistics import Estimate

PROTOCOL = 1  # raise it whenever a prompt, a score or a threshold changes
Readings = dict[str, Array]  # what is kept of an answer: arrays with one row an episode


@dataclass(frozen=True, eq=False)
class Question:
    """One prompt for each of B episodes. A model sees all of this but the `truth`."""

    name: str
    frames: Array  # (B, K, ...)
    steps: int
    truth: Any
    actions: Array | None = None  # (B, K - 1 + steps)
    temperature: float = 0.0


@dataclass(frozen=True)
class Check:
    """Its figure is the mean of `score`, which gives one value an episode."""

    name: str
    question: str
    ability: str  # completes "It can ...", in a report's opening
    figure: str  # what the value is
    prompts: tuple[str, ...]
    score: Callable[..., Floats]  # of each prompt's (Question, Readings), in order
    needs: Literal["≤", "≥"]
    threshold: float
    training: str = "plain"  # the set that a class is fitted to, before it answers
    grouped: int = 1  # consecutive episodes, each of another kind, of which the worst counts
    leak: float = np.inf  # a lead over the best from pictures that pictures cannot give

    @property
    def sign(self) -> int:
        return 1 if self.needs == "≥" else -1

    def by_group(self, values: Floats) -> Floats:
        return self.sign * (self.sign * values).reshape(-1, self.grouped).min(axis=1)

    def verdict(self, figure: Estimate) -> str:
        least, most = sorted(
            self.sign * (end - self.threshold) for end in (figure.low, figure.high)
        )
        return "pass" if least >= 0 else "fail" if most < 0 else "unclear"


@dataclass(frozen=True)
class Exam:
    """All that an audit knows of a world."""

    world: str
    methods: tuple[str, ...]  # a model needs one of these
    checks: tuple[Check, ...]
    questions: Callable[[int, int], dict[str, Question]]  # from the seed and the episodes
    # From a set's name, the seed and the set's size: each array's shape, and its rows in parts.
    training: Callable[[str, int, int], Mapping[str, tuple[tuple[int, ...], Iterable[Array]]]]
    training_size: int
    trained_on: Mapping[str, str]  # each set, in words
    clean: Callable[[str, Array], Array]  # a named answer's frames as the world's own, or an error
    read: Callable[[Question, slice, Array], Readings]
    diagnose: Callable[[Question, Readings, Array], list[str]]  # given the first few answers too
    # From the seed: the best that we can do from the same frames, and then the impostors.
    references: Callable[[int], dict[str, Callable[[Question, slice], Array]]]
    true_film: Callable[[Question, int], Array]


def timing_faults(moves: Floats) -> list[str]:
    """Slips in an answer's order, from how far it moves into each of its frames, (B, steps)."""
    usual = np.median(np.nan_to_num(moves), axis=0)
    odd, even = usual[1::2].mean(), usual[2::2].mean()
    if min(odd, even) < 0.3 * max(odd, even):
        return ["Every frame seems to be doubled: only every other one moves."]
    if usual[0] < 0.3 * usual[1:].min():
        return ["The answer is one frame late: it seems to start with the prompt's last frame."]
    return []
