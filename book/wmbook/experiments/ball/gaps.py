"""Training sets with wider and wider gaps in their masses, against a baseline that copies.

Shown in the chapter "A law, or interpolation?".
"""

from wmbook.experiments.ball.copying import NearestCase
from wmbook.experiments.ball.extrapolation import GRID, speed_by_mass
from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.ball.precision import BRIEF
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib import ball
from wmlib.ball.world.box import BAND, MASSES
from wmlib.ball.world.episodes import Range
from wmlib.formats import Record

GAPS: tuple[Range, ...] = (BAND, (0.7, 1.43), (0.6, 1.67), (0.53, 1.89))
RNN_GAPS = (GAPS[0], GAPS[2])


def unseen(recipe: ball.Recipe, episodes: int = 200) -> ball.Episodes:
    """Fresh episodes of the masses in this recipe's gap."""
    return ball.fresh(episodes, masses=recipe.without or MASSES, without=None)


def measure(label: str, recipe: Record, seed: int) -> Record:
    """The cold-start error on seen and unseen masses, of the model and of copying its data."""
    model = trained(recipe, seed)
    masses = model.recipe.masses
    gap = model.recipe.without
    copier = NearestCase(ball.split("train", masses=masses, without=gap, seed=seed))
    errors = {
        "seen_error": ball.cold_start(model, ball.fresh(masses=masses, without=gap)).error,
        "unseen_error": ball.cold_start(model, unseen(model.recipe)).error,
        "copy_error": ball.cold_start(copier, unseen(model.recipe)).error,
    }
    speeds = {f"speed_{i}": speed for i, speed in enumerate(speed_by_mass(model, GRID))}
    return as_record(errors | speeds)


SWEEP = Sweep(
    "ball_gaps",
    measure,
    [job("objects", BRIEF.but(without=gap), 0) for gap in GAPS]
    + [job("rnn", ball.RECIPES["rnn"].but(without=gap), 0) for gap in RNN_GAPS],
    minutes=4,
)
