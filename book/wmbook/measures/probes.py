"""Probes: small regressions that ask whether a true quantity can be read from a model's state."""

from __future__ import annotations

import warnings
from typing import Literal

import numpy as np
from sklearn.base import BaseEstimator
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


def _regression(kind: Kind) -> BaseEstimator:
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
    terms = PolynomialFeatures(degree=1 if kind == "linear" else 2, include_bias=False)
    return make_pipeline(StandardScaler(), terms, Ridge())


def _one_row_a_frame(features: Floats) -> Floats:
    return features.reshape(-1, features.shape[-1]).astype(float)


@validated
def r_squared(
    kind: Kind, features: Floats, targets: Floats, test_features: Floats, test_targets: Floats
) -> Estimate:
    """Fit a probe on some episodes, and score it on others.

    Parameters
    ----------
    kind : "linear", "degree 2", "neighbours" or "MLP"
        Ridge regression on the features or on their products too, the 10 nearest neighbours, or a
        small neural network.
    features, targets : arrays of shape (episodes, frames, D) and (episodes, frames)
        What the probe is fitted to.
    test_features, test_targets : arrays
        The same for the episodes on which it is scored.

    Returns
    -------
    Estimate
        R², with its 95% interval over test episodes. 1 is perfect, and 0 is guessing the mean.
    """
    probe = TransformedTargetRegressor(_regression(kind), transformer=StandardScaler())
    # The network trains for a fixed number of epochs, whether or not it has converged.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        probe.fit(_one_row_a_frame(features), targets.ravel())
    predicted = probe.predict(_one_row_a_frame(test_features)).reshape(test_targets.shape)
    squared_errors = np.mean((predicted - test_targets) ** 2, axis=1)
    return bootstrap(
        lambda error, true: 1 - error.mean() / true.var(), squared_errors, test_targets
    )
