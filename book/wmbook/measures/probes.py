"""Probes: small regressions that ask whether a quantity can be read from a model's state."""

import warnings
from typing import Any, Literal

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

from wmlib.arrays import Floats
from wmlib.ball.measures.instruments import nearest_neighbours
from wmlib.parameters import validated
from wmlib.statistics import Estimate, bootstrap

Kind = Literal["linear", "degree 2", "neighbours", "MLP"]
KINDS: tuple[Kind, ...] = ("linear", "degree 2", "neighbours", "MLP")


def _regression(kind: Kind) -> Any:
    if kind == "neighbours":
        return nearest_neighbours()
    if kind == "MLP":
        network = MLPRegressor(
            hidden_layer_sizes=(64, 64),
            activation="tanh",
            learning_rate_init=0.005,
            max_iter=60,
            random_state=0,
        )
        return make_pipeline(StandardScaler(), network)
    terms = PolynomialFeatures(1 if kind == "linear" else 2, include_bias=False)
    return make_pipeline(StandardScaler(), terms, Ridge())


@validated
def r_squared(
    kind: Kind, features: Floats, targets: Floats, test_features: Floats, test_targets: Floats
) -> Estimate:
    """Fit on features (E, T, D) and targets (E, T), and score on other episodes."""
    probe = TransformedTargetRegressor(_regression(kind), transformer=StandardScaler())
    fit, test = (x.reshape(-1, x.shape[-1]).astype(float) for x in (features, test_features))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a fixed budget
        predicted = probe.fit(fit, targets.ravel()).predict(test).reshape(test_targets.shape)
    errors = np.mean((predicted - test_targets) ** 2, axis=1)
    return bootstrap(lambda error, true: 1 - error.mean() / true.var(), errors, test_targets)
