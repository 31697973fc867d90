"""The causal tests: the cold start, the repaint and the horizon.

Explained in the chapters "Experiment A" to "Experiment C". With the pixel instrument they ask
nothing of a model but `dream`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from wmlib.ball import estimates
from wmlib.ball.arrays import as_numbers
from wmlib.ball.box import BAND, RADIUS, Floats, Integers
from wmlib.ball.episodes import Count, Episodes, fresh
from wmlib.ball.estimates import Estimate, bootstrap
from wmlib.ball.instruments import Dreamer, Instrument, dreamed_track, read_track, true_track
from wmlib.errors import InputError
from wmlib.parameters import Whole, checked

COATS = (0.5, 0.7, 1.0, 1.4, 2.0)
WARM_UP = 8
SPEED_STEPS = 24
STALLED = 0.002
EpisodeCount = Annotated[Whole, Field(ge=3, le=10_000)]


def speed_of(track: Floats) -> Floats:
    """The median step length over steps 4 to 20 of tracks (E, T, 2), or 0 if the ball is lost."""
    lengths = np.linalg.norm(np.diff(track[:, 2:20], axis=1), axis=-1)
    return np.nan_to_num(np.median(lengths, axis=1))


def _log_speed(speed: Floats) -> Floats:
    return np.log(np.maximum(speed, STALLED))  # a stalled dream stays in, at the threshold


@dataclass(frozen=True)
class Speeds:
    """Each episode's dreamed speed, beside its true speed and mass."""

    dreamed: Floats
    true: Floats
    mass: Floats

    @property
    def r(self) -> Estimate:
        """The correlation of dreamed with true speed."""
        return bootstrap(estimates.correlation, self.true, self.dreamed)

    @property
    def slope(self) -> Estimate:
        """The slope of dreamed on true speed."""
        return bootstrap(estimates.slope, self.true, self.dreamed)

    @property
    def mass_slope(self) -> Estimate:
        """The slope of log dreamed speed on log mass. The law's is -1."""
        return bootstrap(estimates.slope, np.log(self.mass), _log_speed(self.dreamed))

    @property
    def ratio(self) -> Estimate:
        """Mean dreamed speed over mean true speed."""
        return bootstrap(estimates.ratio, self.dreamed, self.true)

    @property
    def error(self) -> Estimate:
        """The median size of the relative error."""
        return bootstrap(np.median, np.abs(self.dreamed / self.true - 1))

    @property
    def stalled(self) -> Estimate:
        """The share of dreams whose ball stops or is lost."""
        return estimates.share(self.dreamed < STALLED)


def cold_start(
    model: Dreamer,
    episodes: Episodes,
    warm_up: int = 1,
    instrument: Instrument = "pixels",
    temperature: float = 0.0,
) -> Speeds:
    """Show `warm_up` frames, dream 24, and read the speed. One frame shows no motion."""
    track = dreamed_track(model, episodes, warm_up, SPEED_STEPS, instrument, temperature)
    return Speeds(speed_of(track), episodes.speed, episodes.mass)


def speed_floor(model: Dreamer, episodes: Episodes, instrument: Instrument = "pixels") -> Speeds:
    """The same estimator on the true frames: the best that a perfect dream would score."""
    track = read_track(model, episodes, 1, SPEED_STEPS, instrument)
    return Speeds(speed_of(track), episodes.speed, episodes.mass)


@dataclass(frozen=True)
class Repaint:
    """The dreamed speed of each episode in each coat."""

    coats: Floats  # (C,) masses
    dreamed: Floats  # (E, C)

    @property
    def means(self) -> list[Estimate]:
        """The mean dreamed speed in each coat."""
        return [estimates.mean(speeds) for speeds in self.dreamed.T]

    @property
    def slope(self) -> Estimate:
        """The slope of log mean speed on log mass. The law's is -1."""
        log_mass = np.log(self.coats)
        return bootstrap(lambda s: estimates.slope(log_mass, _log_speed(s.mean(0))), self.dreamed)

    @property
    def stalled(self) -> Estimate:
        """The share of dreams whose ball stops or is lost."""
        return estimates.mean_share((self.dreamed < STALLED).mean(axis=1))


def repaint(
    model: Dreamer,
    episodes: Episodes,
    warm_up: int = WARM_UP,
    instrument: Instrument = "pixels",
    coats: Sequence[float] = COATS,
) -> Repaint:
    """Redraw the warm-up frames in each coat, changing nothing else, and dream again."""
    masses = as_numbers("coats", coats).astype(float)
    if masses.ndim != 1 or len(np.unique(masses)) < 2:
        raise InputError(f"coats must hold two different masses or more (got {coats})")
    painted = [episodes.repainted(mass) for mass in masses]
    speeds = [cold_start(model, each, warm_up, instrument).dreamed for each in painted]
    return Repaint(masses, np.stack(speeds, axis=1))


@dataclass(frozen=True)
class Horizon:
    """How long each dream stays within one radius of the true ball."""

    track: Floats  # (E, cap, 2)
    episodes: Episodes

    @property
    def errors(self) -> Floats:
        """The distance from the true ball, (E, cap). NaN where the dreamed one is lost."""
        truth = true_track(self.episodes, WARM_UP, self.track.shape[1])
        return np.linalg.norm(self.track - truth, axis=-1)

    @property
    def steps(self) -> Integers:
        """Each episode's useful horizon."""
        return np.cumprod(self.errors <= RADIUS, axis=1).sum(axis=1)

    @property
    def mean(self) -> Estimate:
        """The mean useful horizon, in frames."""
        return estimates.mean(self.steps)

    def capped(self, cap: int) -> "Horizon":
        """The same dreams, stopped after `cap` steps."""
        cap = checked("cap", cap, Count)
        if cap > self.track.shape[1]:
            raise InputError(f"cap must not pass the {self.track.shape[1]} steps that were dreamed")
        return Horizon(self.track[:, :cap], self.episodes)

    def by_mass(self) -> dict[str, tuple[Estimate, Estimate]]:
        """For each third of the masses, the horizon in frames and in diameters travelled."""
        diameters = self.steps * self.episodes.speed / (2 * RADIUS)
        thirds = np.array_split(np.argsort(self.episodes.mass), 3)
        return {
            name: (estimates.mean(self.steps[third]), estimates.mean(diameters[third]))
            for name, third in zip(("light", "medium", "heavy"), thirds, strict=True)
        }


def horizon(
    model: Dreamer, episodes: Episodes, cap: int = 64, instrument: Instrument = "pixels"
) -> Horizon:
    """Show 8 frames, then dream `cap` more with the true actions."""
    cap = checked("cap", cap, Count)
    return Horizon(dreamed_track(model, episodes, WARM_UP, cap, instrument), episodes)


def horizon_floor(
    model: Dreamer, episodes: Episodes, cap: int = 64, instrument: Instrument = "pixels"
) -> Horizon:
    """The horizon that the instrument gives to the true frames."""
    cap = checked("cap", cap, Count)
    return Horizon(read_track(model, episodes, WARM_UP, cap, instrument), episodes)


def in_band(episodes: int = 200, seed: int = 0) -> Episodes:
    """Fresh episodes whose masses lie in the band that no training set holds."""
    return fresh(episodes, masses=BAND, without=None, seed=seed)


def causal_tests(
    model: Dreamer, episodes: int = 200, seed: int = 0, instrument: Instrument = "pixels"
) -> dict[str, Estimate]:
    """Every causal test on fresh episodes of world v2. The keys are those of `wmlib ball`."""
    if isinstance(episodes, Episodes):
        raise InputError("episodes must be a count here: these tests draw their own")
    count = checked("episodes", episodes, EpisodeCount)
    test = fresh(count, seed=seed)
    cold = cold_start(model, test, 1, instrument)
    unseen = cold_start(model, in_band(count, seed), 1, instrument)
    painted = repaint(model, test, WARM_UP, instrument)
    reach = horizon(model, test, 150, instrument)
    return {
        "cold_start_r": cold.r,
        "cold_start_slope": cold.slope,
        "cold_start_mass_slope": cold.mass_slope,
        "cold_start_speed_ratio": cold.ratio,
        "stalled": cold.stalled,
        "repaint_slope": painted.slope,
        "repaint_slope_cold": repaint(model, test, 1, instrument).slope,
        "repaint_stalled": painted.stalled,
        **{f"repaint_speed_{m:g}": x for m, x in zip(COATS, painted.means, strict=True)},
        "band_speed_ratio": unseen.ratio,
        "band_error": unseen.error,
        "horizon": reach.capped(64).mean,
        "horizon_150": reach.mean,
    }


def as_json(
    figures: Mapping[str, Estimate], episodes: int, seed: int, instrument: Instrument = "pixels"
) -> dict[str, Any]:
    """The figures of `causal_tests`, and how they were made. JSON has no NaN, so that is null."""
    plain = {key: [x if math.isfinite(x) else None for x in each] for key, each in figures.items()}
    return {key: value for key, (value, *_) in plain.items()} | {
        "intervals": {key: ends for key, (_, *ends) in plain.items()},
        "instrument": instrument,
        "episodes": episodes,
        "seed": seed,
    }
