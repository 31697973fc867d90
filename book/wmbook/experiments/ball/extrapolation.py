"""Models that see only middling masses, tested on lighter and heavier balls.

Shown in the chapter "A law, or interpolation?".
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import boxcox, inv_boxcox

from wmbook.experiments.ball.jobs import job, shipped_or_trained, trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib import ball
from wmlib.arrays import Floats
from wmlib.audit import audit_ball
from wmlib.audit.checks import PROTOCOL
from wmlib.formats import Record
from wmlib.statistics import Estimate, bootstrap

FORMULA = ball.RECIPES["formula"]
NARROW = FORMULA.masses
GRID = tuple(float(mass) for mass in np.geomspace(0.5, 2, 13))
SEEDS = range(5)
# What colour is linear in, and that as a power of the mass. The first is the book's own world.
WORLDS = {"log mass": 0.0, "mass": 1.0, "speed": -1.0}


def speed_by_mass(model: ball.Dreamer, masses: Sequence[float]) -> list[Estimate]:
    """The median cold-start speed at each mass, by pixels, over 30 starts."""
    starts = ball.fresh(30)  # one frame shows no motion, so a repainted one is a true one
    speeds = (ball.cold_start(model, starts.repainted(mass)).dreamed for mass in masses)
    return [bootstrap(np.median, speed, resamples=200) for speed in speeds]


def coat_of(mass: ArrayLike, power: float) -> Floats:
    """The coat that a ball wears in a world whose colours are linear in a power of the mass.

    Every such world has the usual coats at mass 1 and at both ends of the training range.

    Parameters
    ----------
    mass : array
        The balls' masses.
    power : float
        1 makes colour linear in mass, and -1 in speed. 0 stands for log mass, as in the book.

    Returns
    -------
    array
        For each ball, the mass that wears the same coat in the book's own world.
    """
    end = np.where(np.less(mass, 1), *NARROW)
    return end ** (boxcox(mass, power) / boxcox(end, power))


def mass_of(coat: ArrayLike, power: float) -> Floats:
    """The inverse of `coat_of`.

    Parameters
    ----------
    coat : array
        Coats, each given as the mass that wears it in the book's own world.
    power : float
        As in `coat_of`.

    Returns
    -------
    array
        The masses that wear these coats in the other world.
    """
    end = np.where(np.less(coat, 1), *NARROW)
    return inv_boxcox(boxcox(end, power) * np.log(coat) / np.log(end), power)


def flexible_error(appearances: Floats, speeds: Floats) -> float:
    """A yardstick: the validation error when log speed may be any quadratic in the appearance."""
    from sklearn.preprocessing import PolynomialFeatures

    terms = PolynomialFeatures(2).fit_transform(appearances.reshape(-1, 3).astype(float))
    terms = terms.reshape(*speeds.shape, -1)
    weights = np.linalg.lstsq(np.concatenate(terms[::2]), np.log(speeds[::2]).ravel())[0]
    return float(np.median(np.abs(np.exp(terms[1::2] @ weights) / speeds[1::2] - 1)))


def measure_objects(label: str, recipe: Record, seed: int) -> Record:
    """The cold start's error inside the trained range, and its median speed at each mass."""
    model = trained(recipe, seed)
    error = ball.cold_start(model, ball.fresh(masses=NARROW, without=None)).error
    speeds = {f"speed_{i}": speed for i, speed in enumerate(speed_by_mass(model, GRID))}
    return as_record({"seen_error": error} | speeds)


def measure_forms(label: str, recipe: Record, seed: int) -> Record:
    """Fit each form to one world's training films, and dream with it in every coat of the grid.

    The worlds differ only in which coat goes with which speed. The encoder meets the same coats in
    all of them, and the motion network never sees a coat, so a seed's networks serve for all.
    """
    import torch

    from wmlib.ball.models.objects.formula import FORMS, FormulaMotion, validation_error

    model = shipped_or_trained(recipe, seed)
    motion = model.dynamics
    assert isinstance(motion, FormulaMotion)
    power = WORLDS[label]
    train = ball.split("train", masses=NARROW, without=None, seed=seed)
    films = train.repainted(coat_of(train.mass, power)).footage().films()
    z = np.stack([model.encode(film) for film in films])
    appearances, speeds = motion.observations(torch.from_numpy(z))

    true_speeds = ball.speed(mass_of(GRID, power))
    result: Record = {"flexible: error": flexible_error(appearances.numpy(), speeds.numpy())}
    for name, form in FORMS.items():
        motion.formula.fit(form, appearances, speeds)
        dreamed = [speed.value for speed in speed_by_mass(model, GRID)]
        result[f"{name}: error"] = validation_error(form, appearances, speeds)
        result[f"{name}: formula"] = repr(motion.formula)
        result[f"{name}: ratios"] = (dreamed / true_speeds).round(5).tolist()
    result["chosen"] = min(FORMS, key=lambda name: result[f"{name}: error"])
    return result


def measure_audit(label: str, recipe: Record, seed: int, protocol: int) -> Record:
    """Each check's verdict and figure. Every model gets the same prompts."""
    checks = audit_ball(shipped_or_trained(recipe, seed)).checks
    return {name: [check.verdict, check.value] for name, check in checks.items()}


SWEEP = Sweep(
    "ball_extrapolation",
    measure_objects,
    [job("objects", ball.RECIPES["objects"].but(masses=NARROW, without=None), n) for n in SEEDS],
    minutes=3,
)
FORMS_SWEEP = Sweep(
    "ball_forms",
    measure_forms,
    [job(world, FORMULA, seed) for world in WORLDS for seed in SEEDS],
    minutes=5,
)
AUDITED = [job("objects", ball.RECIPES["objects"], 0)] + [job("formula", FORMULA, n) for n in SEEDS]
AUDIT_SWEEP = Sweep(
    "ball_formula_audit",
    measure_audit,
    [config | {"protocol": PROTOCOL} for config in AUDITED],
    minutes=0.5,
)
