"""The `objects` model over five seeds, and whether a model trusts colour or motion.

Shown in the chapter "A model made of objects".
"""

import numpy as np

from wmbook.experiments.ball.jobs import job, trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib import ball
from wmlib.ball.models.recipe import recipe_from
from wmlib.ball.world import box
from wmlib.ball.world.episodes import WARM_UP_START
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap

SEEDS = range(5)
# A short schedule, for comparisons between variants of `objects`.
BRIEF = ball.RECIPES["objects"].but(dynamics_steps=1500)
HISTORY_NOISES = (0.0, 0.03, 0.1)  # pixels
WARM_UPS = (1, 2, 4, 8, 16)  # frames


def keypoint_errors(model: "ball.Model", episodes: ball.Episodes) -> dict[str, Estimate]:
    """The root mean square distance in pixels from the ball, and from the paddle, to its keypoint.

    Nothing is fitted: we only say which keypoint is which.
    """
    seen = episodes.window(WARM_UP_START, 24)
    keypoints = model.encode(seen.frames())[..., :4].reshape(len(seen), -1, 2, 2)

    paddle_x = seen.states[..., box.PADDLE]
    paddle = np.stack([paddle_x, np.full_like(paddle_x, box.PADDLE_HEIGHT / 2)], axis=-1)
    # Keypoints are in pixels from the frame's centre, with y down.
    true = (np.stack([seen.positions, paddle], axis=2) - 0.5) * [box.SIZE, -box.SIZE]

    orders = (keypoints, keypoints[:, :, ::-1])
    squares = min((((order - true) ** 2).sum(axis=-1).mean(axis=1) for order in orders), key=np.sum)
    return {
        f"{name}_error": bootstrap(lambda x: np.sqrt(x.mean()), column)
        for name, column in zip(("ball", "paddle"), squares.T, strict=True)
    }


def measure_seed(label: str, recipe: Record, seed: int) -> Record:
    """The causal tests by pixels, and the keypoints' accuracy."""
    model = trained(recipe, seed)
    return as_record(ball.causal_tests(model) | keypoint_errors(model, ball.fresh()))


def measure_cues(label: str, recipe: Record, seed: int) -> Record:
    """The repaint slope by pixels, as the warm-up shows more of the old motion."""
    model = trained(recipe, seed)
    test = ball.fresh(100)
    is_named_model = recipe_from(recipe) in ball.RECIPES.values()
    warm_ups = WARM_UPS if is_named_model else (1, 8)
    slopes = {f"slope_after_{k}": ball.repaint(model, test, k).slope for k in warm_ups}
    return as_record(slopes | {"horizon_150": ball.horizon(model, test, 150).mean})


SEEDS_SWEEP = Sweep(
    "ball_objects",
    measure_seed,
    [job("objects", ball.RECIPES["objects"], seed) for seed in SEEDS]
    + [job("objects-blind", ball.RECIPES["objects-blind"], 0)],
    minutes=4,
)
CUES_SWEEP = Sweep(
    "ball_cues",
    measure_cues,
    [job(name, ball.RECIPES[name], 0) for name in ("rnn", "objects")]
    + [job(f"noise {noise:g}", BRIEF.but(history_noise=noise), 0) for noise in HISTORY_NOISES],
    minutes=2,
)
