"""95% intervals over independent runs."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from wmlib.errors import InputError


def mean_interval(values: ArrayLike) -> tuple[Any, Any]:
    """Student's t interval for the mean along the first axis."""
    runs = np.asarray(values, np.float64)
    half = special.stdtrit(len(runs) - 1, 0.975) * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
    return runs.mean(axis=0) - half, runs.mean(axis=0) + half


def share_interval(outcomes: ArrayLike) -> tuple[float, float]:
    """The exact (Clopper-Pearson) interval for the share of outcomes that are true."""
    # scipy.stats.binomtest gives the same, but importing it costs every chapter half a second.
    n, k = np.size(outcomes), np.count_nonzero(outcomes)
    low = special.betaincinv(k, n - k + 1, 0.025) if k else 0.0
    high = special.betaincinv(k + 1, n - k, 0.975) if k < n else 1.0
    return float(low), float(high)


def interval(values: ArrayLike) -> tuple[float, float]:
    """The interval for a share, if `values` are Booleans or the integers 0 and 1, else a mean's."""
    runs = np.asarray(values)
    if runs.ndim != 1 or len(runs) < 2 or not np.isfinite(runs).all():
        raise InputError(f"An interval needs a list of two or more finite values (got {runs}).")
    share = runs.dtype.kind in "biu" and np.isin(runs, (0, 1)).all()
    return share_interval(runs) if share else mean_interval(runs)


def estimate(values: ArrayLike, form: str = ".2f") -> str:
    """A mean or share with its interval and sample size, for prose."""
    runs = np.asarray(values)
    start, end, mean = (format(x, form).replace("-", "−") for x in (*interval(runs), runs.mean()))
    return f"{mean} (95% interval {start} to {end}, n\u00a0=\u00a0{len(runs)})"
