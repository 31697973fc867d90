"""The figures of the study that Part II reproduces, github.com/anirudhmazumder/latent-physics-wm.

They are data, copied into published.csv, and not results of ours. That study read positions from
latents, so only our figures by the "probe" instrument may stand beside them.
"""

import csv
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wmlib.errors import unknown
from wmlib.statistics import Estimate

CONTROL = "rnn-v1-encoder"  # our rebuilding of the study's colour-blind control
PUBLISHED_CONTACTS = 122  # the contacts with the paddle on which its figures for english rest


class Published(NamedTuple):
    """One published figure."""

    part: str  # the group of results that it belongs to
    label: str  # what it measures, in words
    key: str  # the key of the same figure in `replication.measure`
    model: str  # our name for the model that it describes
    figure: str  # as it was printed: a number "0.56", a range "0.3–0.5", or a bound "≤ 0"

    @property
    def value(self) -> float:
        """The number, the lower end of the range, or the bound."""
        return float(self.figure.removeprefix("≤").split("–")[0])

    @property
    def decimals(self) -> int:
        """How many digits were printed after the point."""
        last_number = self.figure.split("–")[-1]
        return len(last_number.partition(".")[2])

    def _compare(self, ours: Estimate) -> str:
        lowest = -math.inf if self.figure.startswith("≤") else self.value
        highest = float(self.figure.removeprefix("≤").split("–")[-1])
        rounding = 0.5 * 10**-self.decimals
        if ours.high >= lowest - rounding and ours.low <= highest + rounding:
            return "alike"
        if "slope" in self.key:
            return "steeper" if abs(ours.value) > abs(self.value) else "shallower"
        return "higher" if ours.value > self.value else "lower"

    def standing(self, ours: Sequence[Estimate]) -> str:
        """One word for how our seeds' intervals compare with it, or "mixed" if they disagree."""
        words = {self._compare(estimate) for estimate in ours}
        return words.pop() if len(words) == 1 else "mixed"


_LINES = Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines()
PUBLISHED = [Published(**row) for row in csv.DictReader(_LINES)]


def published(key: str, model: str = "rnn") -> float:
    """Look up one published figure.

    Parameters
    ----------
    key : str
        What it measures, such as "cold_start_r".
    model : str
        Our name for the model that it describes.

    Returns
    -------
    float
        The figure, or the lower end if it was given as a range.
    """
    entries = [entry for entry in PUBLISHED if entry.model == model]
    for entry in entries:
        if entry.key == key:
            return entry.value
    raise unknown("published figure", key, [entry.key for entry in entries])
