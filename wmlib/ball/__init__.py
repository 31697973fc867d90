"""Part II: a ball whose colour sets its speed, models that watch it, and tests of what they learn.

Torch is imported only when a model is first asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wmlib.ball.baselines import Frozen, Simulator
from wmlib.ball.blind import repaint_red
from wmlib.ball.box import colour, speed
from wmlib.ball.causal import (
    COATS,
    causal_tests,
    cold_start,
    horizon,
    horizon_floor,
    in_band,
    repaint,
    speed_floor,
)
from wmlib.ball.episodes import Episodes, fresh, render, simulate, split
from wmlib.ball.estimates import Estimate
from wmlib.ball.instruments import apparent_mass, centroid, dreamed_frames, dreamed_track
from wmlib.ball.recipes import RECIPES, Recipe
from wmlib.ball.settings import Settings

if TYPE_CHECKING:
    from wmlib.ball.models import Model, load
    from wmlib.ball.training import train

_NEED_TORCH = {"Model": "models", "load": "models", "train": "training"}

__all__ = [
    "COATS",
    "RECIPES",
    "Episodes",
    "Estimate",
    "Frozen",
    "Model",
    "Recipe",
    "Settings",
    "Simulator",
    "apparent_mass",
    "causal_tests",
    "centroid",
    "cold_start",
    "colour",
    "dreamed_frames",
    "dreamed_track",
    "fresh",
    "horizon",
    "horizon_floor",
    "in_band",
    "load",
    "render",
    "repaint",
    "repaint_red",
    "simulate",
    "speed",
    "speed_floor",
    "split",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)
