"""Part I: a reversible lattice gas, its film, seven models and twelve predictions."""

from wmlib.lattice import measures, models, scenarios
from wmlib.lattice.board import Scoreboard, scoreboard
from wmlib.lattice.camera import draw_state, film, render
from wmlib.lattice.gas import EAST, NORTH, SOUTH, WEST, evolve, reverse
from wmlib.lattice.predictions import PREDICTIONS
from wmlib.lattice.runner import Model, Run, run
from wmlib.lattice.scenarios import Scene
from wmlib.lattice.settings import Filming, Settings
from wmlib.lattice.study import Study

__all__ = [
    "EAST",
    "NORTH",
    "PREDICTIONS",
    "SOUTH",
    "WEST",
    "Filming",
    "Model",
    "Run",
    "Scene",
    "Scoreboard",
    "Settings",
    "Study",
    "draw_state",
    "evolve",
    "film",
    "measures",
    "models",
    "render",
    "reverse",
    "run",
    "scenarios",
    "scoreboard",
]
