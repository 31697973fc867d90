"""A number with its 95% interval, from a bootstrap over episodes."""

import re
import warnings
from collections.abc import Callable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from wmlib.ball.box import Floats
from wmlib.intervals import mean_interval, share_interval

RESAMPLES = 1000
Z = NormalDist().inv_cdf(0.975)


class Estimate(NamedTuple):
    """A measured value and its 95% interval. Format it like a float: f"{estimate:.2f}"."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        # "z" drops the sign of a rounded zero. It belongs after any alignment and sign.
        spec = re.sub(r"^((?:.?[<>=^])?[-+ ]?)z?", r"\1z", spec or ".2f")
        value, low, high = (format(x, spec).replace("-", "−") for x in self)
        return f"{value} [{low}, {high}]"


def bootstrap(statistic: Callable[..., Any], *samples: Any, resamples: int = RESAMPLES) -> Estimate:
    """`statistic(*samples)` with a percentile interval. Row i of every sample is episode i."""
    arrays = [np.asarray(sample) for sample in samples]
    count = len(arrays[0])
    if count < 2:  # resampling one episode would claim certainty
        return Estimate(float(statistic(*arrays)) if count else np.nan, np.nan, np.nan)
    draws = np.random.default_rng(0).integers(count, size=(resamples, count))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # empty resamples
        values = [statistic(*(array[draw] for array in arrays)) for draw in draws]
        low, high = np.nanpercentile(values, [2.5, 97.5])
        return Estimate(float(statistic(*arrays)), float(low), float(high))


def mean(values: Any) -> Estimate:
    """The mean over episodes."""
    return bootstrap(np.mean, values)


def share(happened: Any) -> Estimate:
    """The share of episodes, with the exact interval: resampling would give 0 of n no width."""
    return Estimate(float(np.mean(happened)), *share_interval(happened))


def mean_share(shares: Floats) -> Estimate:
    """The mean of each episode's own share, with Wilson's interval, which has width at 0 and 1.

    An episode counts as one trial, because its dreams tend to fail together.
    """
    value, prior = float(np.mean(shares)), Z**2 / len(shares)
    centre, half = value + prior / 2, np.sqrt(prior * value * (1 - value) + prior**2 / 4)
    low, high = (float(end / (1 + prior)) for end in (centre - half, centre + half))
    return Estimate(value, low if value > 0 else 0.0, high if value < 1 else 1.0)


def over_seeds(values: Sequence[float]) -> Estimate:
    """The mean over training runs, with Student's interval: they are too few to resample."""
    return Estimate(float(np.mean(values)), *map(float, mean_interval(values)))


def slope(x: Floats, y: Floats) -> float:
    """The least-squares slope of y on x, or 0 if x never varies."""
    spread = x - x.mean()
    return float(spread @ y / (spread @ spread)) if np.ptp(x) > 1e-12 else 0.0


def correlation(x: Floats, y: Floats) -> float:
    """Pearson's r, or 0 if either side never varies: a frozen ball follows nothing."""
    return slope(x, y) * float(x.std() / y.std()) if np.ptp(y) > 1e-12 else 0.0


def ratio(above: np.ndarray, below: np.ndarray) -> float:
    """The ratio of two totals."""
    return float(above.sum() / below.sum())
