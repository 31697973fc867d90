"""The figures of the study that Part II reproduces, github.com/anirudhmazumder/latent-physics-wm.

They are data, not results of ours. Positions in them were read by the probe, so only figures read
by the probe may stand beside them. The keys are those of `replication.measure`.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from wmlib.ball.estimates import Estimate

SEES, CONTROL, V1 = "rnn", "rnn-v1-encoder", "rnn-v1"


class Published(NamedTuple):
    """One published number, or the ceiling that the study gave in words."""

    label: str
    key: str
    model: str
    value: float
    form: str = ".2f"
    at_most: bool = False

    def standing(self, ours: Sequence[Estimate]) -> str:
        """Where our intervals lie: "higher", "lower" or "alike", or "mixed" if seeds differ.

        The published figure is given the half unit that its rounding hides.
        """
        rounding = 0.5 * 10 ** -int(self.form[1])
        least, most = -math.inf if self.at_most else self.value - rounding, self.value + rounding
        sides = {"higher" if x.low > most else "lower" if x.high < least else "alike" for x in ours}
        return sides.pop() if len(sides) == 1 else "mixed"


def _row(label: str, key: str, values: dict[str, float], form: str = ".2f") -> list[Published]:
    return [Published(label, key, model, value, form) for model, value in values.items()]


_WARM_UPS = {1: (0.46, -0.07), 2: (0.75, 0.65), 4: (0.96, 0.92), 8: (0.94, 0.96)}
_COATS = {0.5: (29, 26), 0.7: (27, 25), 1: (23, 23), 1.4: (16, 25), 2: (13, 26)}
_THIRDS = {"light": (24, 5.5), "medium": (26, 3.6), "heavy": (29, 2.3)}

PUBLISHED: dict[str, list[Published]] = {
    "The diagnostics": [
        *_row("Useful horizon", "horizon", {SEES: 26, V1: 35}, ".0f"),
        *_row("vx from h, R²", "vx, h, linear", {SEES: 0.89, V1: 0.92}),
        *_row("vy from h, R²", "vy, h, linear", {SEES: 0.83, V1: 0.87}),
        *_row("Paddle gap", "paddle_gap", {SEES: 0.57, V1: 0.66}),
        *_row("Contact, PR-AUC", "contact", {SEES: 0.70, V1: 0.73}),
        *_row("Wall bounces made", "bounces", {SEES: 0.54, V1: 0.37}),
        *_row("Wall bounces by chance", "bounces_chance", {SEES: 0.25, V1: 0.16}),
    ],
    "The probe table": [
        *(
            entry
            for quantity in ("speed", "log mass")
            for source, kind, value in (
                ("z", "linear", 0.10),
                ("z", "degree 2", 0.98),
                ("h", "linear", 0.99),
            )
            for entry in _row(
                f"{quantity.capitalize()} from {source}, {kind}, R²",
                f"{quantity}, {source}, {kind}",
                {SEES: value},
            )
        ),
        *(
            Published(f"Speed from z, {kind}, R²", f"speed, z, {kind}", CONTROL, 0, at_most=True)
            for kind in ("linear", "degree 2")
        ),
        *(
            Published(f"{axis} from z, linear, R²", f"{axis}, z, linear", SEES, 0, at_most=True)
            for axis in ("vx", "vy")
        ),
    ],
    "The cold start": [
        *_row("r", "cold_start_r", {SEES: 0.56, CONTROL: 0.12}),
        *_row("Slope", "cold_start_slope", {SEES: 0.30, CONTROL: 0.06}),
        *_row("Log-log slope on mass", "cold_start_mass_slope", {SEES: -0.59, CONTROL: -0.02}),
        *_row("Dreamed over true speed", "cold_start_speed_ratio", {SEES: 0.51}),
        *_row("On true latents, r", "floor_r", {SEES: 0.98}),
        *_row("On true latents, slope", "floor_slope", {SEES: 0.94}),
        *(
            entry
            for frames, (sees, control) in _WARM_UPS.items()
            for entry in _row(
                f"r, warm-up of {frames}", f"r_after_{frames}", {SEES: sees, CONTROL: control}
            )
        ),
    ],
    "The repaint": [
        *(
            entry
            for mass, (sees, control) in _COATS.items()
            for entry in _row(
                f"Speed as m = {mass:g}",
                f"repaint_speed_{mass:g}",
                {SEES: sees / 1000, CONTROL: control / 1000},
                ".3f",
            )
        ),
        *_row("Slope, 8 frames", "repaint_slope", {SEES: -0.60, CONTROL: 0.01}),
        *_row("Slope, 1 frame", "repaint_slope_cold", {SEES: -0.35, CONTROL: -0.09}),
    ],
    "The unseen colours and the smaller results": [
        *_row("Band: dreamed over true speed", "band_speed_ratio", {SEES: 0.54}),
        *_row("Band: horizon", "band_horizon", {SEES: 30}, ".0f"),
        *(
            Published(f"Horizon, {third}, {unit}", f"horizon_{third}_{unit}", SEES, value, form)
            for index, (unit, form) in enumerate([("frames", ".0f"), ("diameters", ".1f")])
            for third, values in _THIRDS.items()
            for value in [values[index]]
        ),
        *_row("English: true Δvx with 1/m, r", "english_mass_r", {SEES: 0.14}),
        *_row("English: dreamed with true, r", "english_dream_r", {SEES: 0.55}),
    ],
}
PUBLISHED_CONTACTS = 122


def published(key: str, model: str = SEES) -> float:
    """One published figure."""
    entries = (entry for part in PUBLISHED.values() for entry in part)
    return next(entry.value for entry in entries if (entry.key, entry.model) == (key, model))
