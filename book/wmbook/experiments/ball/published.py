"""The figures of the study that Part II reproduces, github.com/anirudhmazumder/latent-physics-wm.

They are data, not results of ours. Positions in them were read by the probe, so only figures read
by the probe may stand beside them. The keys are those of `replication.measure`.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from wmlib.statistics import Estimate

CONTROL = "rnn-v1-encoder"
PUBLISHED_CONTACTS = 122


class Published(NamedTuple):
    """One published number, as it was printed, or the range that the study gave in words."""

    part: str
    label: str
    key: str
    model: str
    figure: str

    @property
    def value(self) -> float:
        return float(self.figure.removeprefix("≤").split("–")[0])

    @property
    def decimals(self) -> int:
        return len(self.figure.split("–")[-1].partition(".")[2])

    def _side(self, ours: float) -> str:
        if "slope" in self.key:
            return "steeper" if abs(ours) > abs(self.value) else "shallower"
        return "higher" if ours > self.value else "lower"

    def standing(self, ours: Sequence[Estimate]) -> str:
        """Where our intervals lie, or "mixed" if seeds differ. Rounding may hide half a unit."""
        ends, half = self.figure.replace("≤", "-inf–").split("–"), 0.5 * 10**-self.decimals
        low, high = float(ends[0]) - half, float(ends[-1]) + half
        sides = {"alike" if x.high >= low and x.low <= high else self._side(x.value) for x in ours}
        return sides.pop() if len(sides) == 1 else "mixed"


_LINES = Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines()
PUBLISHED = [Published(**row) for row in csv.DictReader(_LINES)]


def published(key: str, model: str = "rnn") -> float:
    """One published figure."""
    return next(entry.value for entry in PUBLISHED if (entry.key, entry.model) == (key, model))
