"""A number with its 95% interval, over independent runs, episodes or seeds.

An *episode* or a *run* is one simulation from its own random start. It is the unit of every
interval here, because the frames within one are not independent.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy  # loads `special` and `stats` when they are first used, which saves half a second
from numpy.typing import ArrayLike

from wmlib.arrays import Array, Floats
from wmlib.errors import InputError


@dataclass(frozen=True, order=True)
class Estimate:
    """A measured value and its 95% interval. Format it like a float: f"{estimate:.2f}".

    Attributes
    ----------
    value : float
        What was measured.
    low, high : float
        The ends of the interval, or NaN if there were too few runs for one.
    """

    value: float
    low: float
    high: float

    def __iter__(self) -> Iterator[float]:
        return iter((self.value, self.low, self.high))

    def __format__(self, spec: str) -> str:
        # "z" drops the sign of a rounded zero. It belongs after any alignment and sign.
        spec = re.sub(r"^((?:.?[<>=^])?[-+ ]?)z?", r"\1z", spec or ".2f")
        value, low, high = (format(x, spec).replace("-", "−") for x in self)
        return f"{value} [{low}, {high}]"


def bootstrap(
    statistic: Callable[..., float | np.floating], *samples: ArrayLike, resamples: int = 1000
) -> Estimate:
    """A statistic of some episodes, with the interval that resampling those episodes gives.

    Parameters
    ----------
    statistic : function
        Takes one array for each sample, and returns a number.
    *samples : arrays
        Row i of every sample belongs to episode i.
    resamples : int
        How many times the episodes are drawn again, with replacement and from a fixed seed.

    Returns
    -------
    Estimate
        `statistic(*samples)`, with the 2.5th and 97.5th percentiles of its resampled values.
    """
    arrays = [np.asarray(sample) for sample in samples]
    count = len(arrays[0])
    if count < 2:  # resampling one episode would claim certainty
        return Estimate(float(statistic(*arrays)) if count else np.nan, np.nan, np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # empty resamples
        values = scipy.stats.bootstrap(
            [np.arange(count)],
            lambda drawn: statistic(*(array[drawn] for array in arrays)),
            n_resamples=resamples,
            method="percentile",
            rng=np.random.default_rng(0),
        ).bootstrap_distribution
        low, high = np.nanpercentile(values, [2.5, 97.5])
        return Estimate(float(statistic(*arrays)), float(low), float(high))


def margin(runs: Array) -> Floats:
    """Half the width of Student's 95% interval for a mean.

    Parameters
    ----------
    runs : array
        Independent runs along the first axis.

    Returns
    -------
    array
        The half-width, with the shape of one run.
    """
    return (
        scipy.special.stdtrit(len(runs) - 1, 0.975) * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
    )


def mean(values: ArrayLike) -> Estimate:
    """The mean of independent runs, with its interval.

    Parameters
    ----------
    values : array of shape (runs,)
        Two or more finite numbers.

    Returns
    -------
    Estimate
        The mean with Student's interval. Booleans, and integers that are all 0 or 1, get the
        interval of `share`.
    """
    runs = np.asarray(values)
    if runs.ndim != 1 or len(runs) < 2 or not np.isfinite(runs).all():
        raise InputError(f"An interval needs a list of two or more finite values (got {runs}).")
    if runs.dtype.kind in "biu" and np.isin(runs, (0, 1)).all():
        return share(runs)
    value = float(runs.mean(dtype=float))
    half = float(margin(runs.astype(float)))
    return Estimate(value, value - half, value + half)


def share(outcomes: ArrayLike) -> Estimate:
    """The mean of the episodes' own shares, with an interval that stays within 0 to 1.

    Parameters
    ----------
    outcomes : array of shape (episodes,)
        For each episode, whether something happened, or the share of it in which it did.

    Returns
    -------
    Estimate
        The mean, with the interval of `proportion`.
    """
    shares = np.ravel(outcomes)
    return proportion(shares, np.ones(len(shares)))


def proportion(successes: ArrayLike, trials: ArrayLike) -> Estimate:
    """All successes over all trials, where the trials of one episode may succeed or fail together.

    The interval is Clopper and Pearson's, which is exact when each episode is one trial that
    succeeds or fails. Otherwise it is given the number of independent trials that would vary as
    much as these episodes do. If they do not vary, each episode counts as one trial.

    Parameters
    ----------
    successes, trials : arrays of shape (episodes,)
        How often something happened in each episode, and how often it could have.

    Returns
    -------
    Estimate
        The proportion, with a 95% interval within 0 to 1. All three are NaN if there is no trial.
    """
    successes = np.asarray(successes, float)
    trials = np.asarray(trials, float)
    if not ((successes >= 0) & (successes <= trials)).all():
        raise InputError("Each episode's share must lie between 0 and 1.")
    count = float(np.count_nonzero(trials))
    if count == 0:
        return Estimate(np.nan, np.nan, np.nan)

    value = ratio(successes, trials)
    variance = np.sum((successes - value * trials) ** 2) / trials.sum() ** 2  # of `value`
    episodes_vary = variance > 1e-20  # by more than rounding
    if episodes_vary and not np.isin([successes, trials], (0, 1)).all():
        # Student's quantile allows for a variance that is estimated from few episodes.
        widening = (scipy.special.stdtrit(count - 1, 0.975) / scipy.special.ndtri(0.975)) ** 2
        widened_variance = variance * count / (count - 1) * widening
        count = value * (1 - value) / widened_variance  # the equivalent independent trials
    hits = value * count
    low = scipy.special.betaincinv(hits, count - hits + 1, 0.025) if value > 0 else 0.0
    high = scipy.special.betaincinv(hits + 1, count - hits, 0.975) if value < 1 else 1.0
    return Estimate(value, min(float(low), value), float(high))  # SciPy is inexact very near 0


def in_words(values: ArrayLike, form: str = ".2f") -> str:
    """A mean with its interval and sample size, for prose.

    Parameters
    ----------
    values : array of shape (runs,)
        As for `mean`.
    form : str
        How each number is formatted.

    Returns
    -------
    str
        Such as "0.91 (95% interval 0.88 to 0.94, n = 20)".
    """
    value, low, high = (format(x, form).replace("-", "−") for x in mean(values))
    return f"{value} (95% interval {low} to {high}, n\u00a0=\u00a0{np.size(values)})"


def slope(x: Floats, y: Floats) -> float:
    """The least-squares slope of y on x.

    Parameters
    ----------
    x, y : arrays of shape (n,)
        Paired values.

    Returns
    -------
    float
        The slope, or 0 if x never varies.
    """
    centred = x - x.mean()
    return float(centred @ y / (centred @ centred)) if np.ptp(x) > 1e-12 else 0.0


def correlation(x: Floats, y: Floats) -> float:
    """Pearson's correlation of x and y.

    Parameters
    ----------
    x, y : arrays of shape (n,)
        Paired values.

    Returns
    -------
    float
        From -1 to 1. It is 0 if either side never varies, since a constant follows nothing.
    """
    return slope(x, y) * float(x.std() / y.std()) if np.ptp(y) > 1e-12 else 0.0


def ratio(above: Array, below: Array) -> float:
    """The ratio of two totals.

    Parameters
    ----------
    above, below : arrays
        What is summed for the numerator, and for the denominator.

    Returns
    -------
    float
        The first sum divided by the second.
    """
    return float(above.sum() / below.sum())
