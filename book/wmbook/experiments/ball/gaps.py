"""A law, or interpolation? Training sets with wider gaps, against copying.

Shown in the chapter "A law, or interpolation?".
"""

from typing import Any

from wmbook.experiments.ball.extrapolation import GRID
from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.ball.precision import BRIEF
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.ball.measures import causal
from wmlib.ball.measures.baselines import NearestCase
from wmlib.ball.models.recipe import RECIPES, Recipe, recipe_from
from wmlib.ball.world.box import BAND, MASSES
from wmlib.ball.world.episodes import Episodes, Range, fresh, split
from wmlib.formats import Record

GAPS: tuple[Range, ...] = (BAND, (0.7, 1.43), (0.6, 1.67), (0.53, 1.89))
RNN_GAPS = GAPS[0], GAPS[2]


def unseen(recipe: Recipe, episodes: int = 200) -> Episodes:
    """Fresh episodes of the masses in this recipe's gap."""
    return fresh(episodes, masses=recipe.without or MASSES, without=None)


def measure(label: str, recipe: Record, seed: int) -> Record:
    """The cold-start error on seen and unseen masses, of the model and of copying its data."""
    made = recipe_from(recipe)
    data: dict[str, Any] = {"masses": made.masses, "without": made.without}
    model, copier = trained(recipe, seed), NearestCase(split("train", seed=seed, **data))
    errors = {
        "seen_error": causal.cold_start(model, fresh(**data)).error,
        "unseen_error": causal.cold_start(model, unseen(made)).error,
        "copy_error": causal.cold_start(copier, unseen(made)).error,
    }
    speeds = dict(
        zip(
            (f"speed_{i}" for i in range(len(GRID))), causal.speed_by_mass(model, GRID), strict=True
        )
    )
    return as_record(errors | speeds)


SWEEP = Sweep(
    "ball_gaps",
    measure,
    [job("objects", BRIEF.but(without=gap), 0) for gap in GAPS]
    + [job("rnn", RECIPES["rnn"].but(without=gap), 0) for gap in RNN_GAPS],
    minutes=4,
)
