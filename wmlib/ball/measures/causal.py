"""The causal tests: the cold start, the repaint and the horizon.

Explained in the chapters "Experiment A" to "Experiment C". Each makes prompts, and scores the
tracks that answer them. With the pixel instrument they ask nothing of a model but `dream`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from wmlib import statistics
from wmlib.arrays import Floats, Integers, as_numbers
from wmlib.ball.measures.instruments import Instrument, decodes_on_demand, floor, follow
from wmlib.ball.measures.prompts import WARM_UP, Dreamer, Prompt
from wmlib.ball.world.box import RADIUS
from wmlib.ball.world.episodes import Episodes, fresh, in_band, thirds
from wmlib.errors import InputError
from wmlib.parameters import Count, Whole, validated
from wmlib.statistics import Estimate, bootstrap

COATS = (0.5, 0.7, 1.0, 1.4, 2.0)
SPEED_STEPS = 24
TIMED = slice(2, 20)
STALLED = 0.002
EpisodeCount = Annotated[Whole, Field(ge=3, le=10_000)]


def speed_of(track: Floats) -> Floats:
    """The median step length over steps 4 to 20 of tracks (E, T, 2), or 0 if the ball is lost."""
    lengths = np.linalg.norm(np.diff(track[:, TIMED], axis=1), axis=-1)
    return np.nan_to_num(np.median(lengths, axis=1))


def _log_speed(speed: Floats) -> Floats:
    return np.log(np.maximum(speed, STALLED))  # a stalled dream stays in, at the threshold


@dataclass(frozen=True)
class Speeds:
    """Each episode's dreamed speed, beside its true speed and mass."""

    dreamed: Floats
    true: Floats
    mass: Floats

    @classmethod
    def of(cls, prompt: Prompt, track: Floats) -> Self:
        return cls(speed_of(track), prompt.episodes.speed, prompt.episodes.mass)

    @property
    def r(self) -> Estimate:
        """The correlation of dreamed with true speed."""
        return bootstrap(statistics.correlation, self.true, self.dreamed)

    @property
    def slope(self) -> Estimate:
        """The slope of dreamed on true speed."""
        return bootstrap(statistics.slope, self.true, self.dreamed)

    @property
    def mass_slope(self) -> Estimate:
        """The slope of log dreamed speed on log mass. The law's is -1."""
        return bootstrap(statistics.slope, np.log(self.mass), _log_speed(self.dreamed))

    @property
    def ratio(self) -> Estimate:
        """Mean dreamed speed over mean true speed."""
        return bootstrap(statistics.ratio, self.dreamed, self.true)

    @property
    def error(self) -> Estimate:
        """The median size of the relative error."""
        return bootstrap(np.median, np.abs(self.dreamed / self.true - 1))

    @property
    def survivors(self) -> "Speeds":
        """Only the dreams that did not stall."""
        return Speeds(*(part[self.dreamed >= STALLED] for part in vars(self).values()))

    @property
    def stalled(self) -> Estimate:
        """The share of dreams whose ball stops or is lost."""
        return statistics.share(self.dreamed < STALLED)


def cold_start(
    model: Dreamer,
    episodes: Episodes,
    warm_up: int = 1,
    instrument: Instrument = "pixels",
    temperature: float = 0.0,
) -> Speeds:
    """Show `warm_up` frames, dream 24, and read the speed. One frame shows no motion."""
    prompt = Prompt(episodes, warm_up, SPEED_STEPS, temperature)
    return Speeds.of(prompt, follow(model, prompt, instrument, TIMED))


def speed_by_mass(model: Dreamer, masses: Sequence[float], episodes: int = 30) -> list[Estimate]:
    """The median cold-start speed at each mass, by pixels."""
    starts = fresh(episodes)  # one frame shows no motion, so a repainted one is a true one
    speeds = (cold_start(model, starts.repainted(mass)).dreamed for mass in masses)
    return [bootstrap(np.median, speed, resamples=200) for speed in speeds]


def speed_floor(model: Dreamer, episodes: Episodes, instrument: Instrument = "pixels") -> Speeds:
    """The same estimator on the true frames: the best that a perfect dream would score."""
    prompt = Prompt(episodes, 1, SPEED_STEPS)
    return Speeds.of(prompt, floor(model, prompt, instrument))


@dataclass(frozen=True)
class Repaint:
    """The dreamed speed of each episode in each coat."""

    coats: Floats  # (C,) masses
    dreamed: Floats  # (E, C)

    @property
    def means(self) -> list[Estimate]:
        """The mean dreamed speed in each coat."""
        return [statistics.bootstrap(np.mean, speeds) for speeds in self.dreamed.T]

    @property
    def slope(self) -> Estimate:
        """The slope of log mean speed on log mass. The law's is -1."""
        log_mass = np.log(self.coats)
        return bootstrap(lambda s: statistics.slope(log_mass, _log_speed(s.mean(0))), self.dreamed)

    @property
    def stalled(self) -> Estimate:
        """The share of dreams whose ball stops or is lost."""
        return statistics.mean_share((self.dreamed < STALLED).mean(axis=1))


@validated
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

    prompt: Prompt
    useful: Floats  # (E, cap, 2): the track, at least until it strays
    whole: Callable[[], Floats] | None = None  # for the rest, which few callers read

    @cached_property
    def track(self) -> Floats:
        return self.whole() if self.whole else self.useful

    @property
    def errors(self) -> Floats:
        """The distance from the true ball, (E, cap). NaN where the dreamed one is lost."""
        return np.linalg.norm(self.track - self.prompt.true_track, axis=-1)

    @property
    def steps(self) -> Integers:
        """Each episode's useful horizon."""
        errors = np.linalg.norm(self.useful - self.prompt.true_track, axis=-1)
        return np.cumprod(errors <= RADIUS, axis=1).sum(axis=1)

    @property
    def mean(self) -> Estimate:
        """The mean useful horizon, in frames."""
        return statistics.bootstrap(np.mean, self.steps)

    def by_mass(self) -> dict[str, tuple[Estimate, ...]]:
        """For each third of the masses, the horizon in frames and in diameters travelled."""
        episodes = self.prompt.episodes
        both = self.steps, self.steps * episodes.speed / (2 * RADIUS)
        groups = thirds(episodes.mass).items()
        return {name: tuple(bootstrap(np.mean, x[third]) for x in both) for name, third in groups}


@validated
def horizon(
    model: Dreamer, episodes: Episodes, cap: Count = 64, instrument: Instrument = "pixels"
) -> Horizon:
    """Show 8 frames, then dream `cap` more with the true actions."""
    prompt = Prompt(episodes, WARM_UP, cap)
    dreaming = partial(follow, model, prompt, instrument)
    if instrument == "probe" or not decodes_on_demand(model):
        return Horizon(prompt, dreaming())
    return Horizon(prompt, dreaming(within=RADIUS), dreaming)


@validated
def horizon_floor(
    model: Dreamer, episodes: Episodes, cap: Count = 64, instrument: Instrument = "pixels"
) -> Horizon:
    """The horizon that the instrument gives to the true frames."""
    prompt = Prompt(episodes, WARM_UP, cap)
    return Horizon(prompt, floor(model, prompt, instrument))


@validated
def causal_tests(
    model: Dreamer, episodes: EpisodeCount = 200, seed: int = 0, instrument: Instrument = "pixels"
) -> dict[str, Estimate]:
    """Every causal test on fresh episodes of world v2. The keys are those of `wmlib ball`."""
    test = fresh(episodes, seed=seed)
    cold = cold_start(model, test, 1, instrument)
    unseen = cold_start(model, in_band(episodes, seed), 1, instrument)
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
        "horizon": bootstrap(np.mean, reach.steps.clip(max=64)),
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
