"""Part II: a ball whose colour sets its speed, models that watch it, and tests of what they learn.

Torch is imported only when a model is first asked for.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wmlib.ball.measures.baselines import Frozen, Simulator
from wmlib.ball.measures.causal import (
    COATS,
    causal_tests,
    cold_start,
    horizon,
    horizon_floor,
    repaint,
    speed_floor,
)
from wmlib.ball.measures.prompts import Prompt, answer
from wmlib.ball.models.blind import repaint_red
from wmlib.ball.models.dream_games import DreamEnv
from wmlib.ball.models.recipe import RECIPES, Recipe, register, shipped
from wmlib.ball.settings import Settings
from wmlib.ball.world.box import colour, speed
from wmlib.ball.world.episodes import Episodes, fresh, in_band, render, simulate, split
from wmlib.ball.world.games import BoxEnv
from wmlib.ball.world.pixels import apparent_mass, centroid
from wmlib.statistics import Estimate

if TYPE_CHECKING:
    from wmlib.ball.models.agents.agent import load_agent
    from wmlib.ball.models.agents.search import train_agent
    from wmlib.ball.models.model import Model, load
    from wmlib.ball.models.training import train

_NEED_TORCH = {
    "Model": "model",
    "load": "model",
    "train": "training",
    "load_agent": "agents.agent",
    "train_agent": "agents.search",
}


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.models.{_NEED_TORCH[name]}"), name)
