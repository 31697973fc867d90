"""A ball whose colour sets its speed, models that learn from films of it, and tests of them.

A ball bounces in a box, above a paddle that actions move. Its colour shows its mass, and a heavier
ball is slower. The subpackage `world` simulates and draws it, `models` holds the networks and their
training, and `measures` scores a model's predicted film, which is called its *dream*. Torch is
imported only when a model is first asked for.
"""

from typing import TYPE_CHECKING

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
from wmlib.ball.models import objects, rnn
from wmlib.ball.models.blind import repaint_red
from wmlib.ball.models.dream_games import DreamEnv
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.models.recipe import RECIPES, Recipe, register, shipped
from wmlib.ball.world.box import colour, speed
from wmlib.ball.world.episodes import Episodes, fresh, in_band, render, simulate, split
from wmlib.ball.world.games import BoxEnv
from wmlib.ball.world.pixels import apparent_mass, centroid
from wmlib.statistics import Estimate

register(objects.RECIPES | rnn.RECIPES)

if TYPE_CHECKING:
    from wmlib.ball.models.agents.agent import load_agent
    from wmlib.ball.models.agents.search import train_agent
    from wmlib.ball.models.model import Model, load
    from wmlib.ball.models.training import train
else:

    def __getattr__(name: str) -> object:
        """Import the names that need torch, which takes seconds, when one is first used."""
        if name not in ("Model", "load", "load_agent", "train", "train_agent"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from wmlib.ball.models.agents.agent import load_agent
        from wmlib.ball.models.agents.search import train_agent
        from wmlib.ball.models.model import Model, load
        from wmlib.ball.models.training import train

        return locals()[name]
