"""Part I: a reversible lattice gas, its film, seven models and twelve predictions."""

from wmlib.lattice import measures, models, scenarios
from wmlib.lattice.measures.inference import infer_start
from wmlib.lattice.models.runner import Model, Run, run
from wmlib.lattice.predictions.board import Scoreboard
from wmlib.lattice.predictions.judging import scoreboard
from wmlib.lattice.predictions.registered import PREDICTIONS
from wmlib.lattice.study import Study
from wmlib.lattice.world.camera import draw_state, film, render
from wmlib.lattice.world.gas import EAST, NORTH, SOUTH, WEST, evolve, reverse
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import Filming, Settings
