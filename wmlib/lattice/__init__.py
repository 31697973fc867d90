"""A reversible lattice gas, videos of it, models that predict them, and twelve predictions.

The gas is particles that move and collide on a grid, and a pixel of its video counts those in one
small square. Start with `evolve` and `film` for the gas itself, or with `Study` for the models. The
predictions were *registered*: written down, with their models, scenes and thresholds, before this
code was. Importing this package does not import torch.
"""

from wmlib.lattice import measures, models, scenarios
from wmlib.lattice.measures.inference import infer_start
from wmlib.lattice.models.law import Law, LearnedLaw, learn_law
from wmlib.lattice.models.runner import Model, Run, run
from wmlib.lattice.predictions.judging import Scoreboard, scoreboard
from wmlib.lattice.predictions.registered import PREDICTIONS
from wmlib.lattice.study import Study
from wmlib.lattice.world.camera import draw_state, film, render
from wmlib.lattice.world.gas import EAST, NORTH, SOUTH, WEST, evolve, reverse
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import Filming, Settings
