"""Is the short list of formulas needed? Shown in the chapter "A law, or interpolation?".

Regressions with more freedom predict the ball's log speed from its three appearance numbers. They
are fitted on the narrow range of masses, through the shipped `formula` model's encoder.
"""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from wmbook.experiments.ball.extrapolation import NARROW, WORLDS, coat_of, mass_of
from wmbook.experiments.sweeps import Sweep
from wmlib import ball
from wmlib.arrays import Floats
from wmlib.ball.world.box import SIZE
from wmlib.formats import Record

END_COATS = (0.5, 2.0)
NETWORK_SEEDS = range(5)


def _regressions() -> dict[str, BaseEstimator]:
    steps = {"quadratic": [PolynomialFeatures(2), LinearRegression()]}
    for seed in NETWORK_SEEDS:
        network = MLPRegressor(
            hidden_layer_sizes=(32,),
            activation="tanh",
            solver="lbfgs",
            max_iter=5000,
            tol=1e-7,
            random_state=seed,
        )
        scaled = TransformedTargetRegressor(network, transformer=StandardScaler())
        steps[f"network, seed {seed}"] = [scaled]
    return {name: make_pipeline(StandardScaler(), *each) for name, each in steps.items()}


def measure(label: str) -> Record:
    """In the world `label`: each regression's validation error, and its speed at the end coats."""
    model = ball.load(ball.shipped("formula"))
    which = int(model.dynamics.get_buffer("ball"))  # of the encoder's two objects
    train = ball.split("train", masses=NARROW, without=None, seed=model.seed)

    def appearance(films: ball.Episodes) -> Floats:
        latents = model.encode(films.frames(0, 1)[:, 0])  # two places, then two appearances
        return latents[:, 4:].reshape(-1, 2, 3)[:, which].astype(float)

    keypoints = model.encode(train.frames(0, 16))[..., 2 * which : 2 * which + 2]
    moves = np.linalg.norm(np.diff(keypoints, axis=1), axis=-1)
    speeds = np.median(moves, axis=1) / SIZE
    seen = appearance(train.repainted(coat_of(train.mass, WORLDS[label])))
    ends = [appearance(train[:30].repainted(coat)) for coat in END_COATS]
    true_speeds = ball.speed(mass_of(END_COATS, WORLDS[label]))

    results = {}
    for name, regression in _regressions().items():
        regression.fit(seen[::2], np.log(speeds[::2]))
        errors = np.exp(regression.predict(seen[1::2])) / speeds[1::2] - 1
        predicted = [np.median(np.exp(regression.predict(end))) for end in ends]
        results[name] = [float(np.median(np.abs(errors))), *(predicted / true_speeds).tolist()]
    return results


SWEEP = Sweep("ball_flexible", measure, [{"label": world} for world in WORLDS], minutes=0.2)
