"""Three tests of whether a model has learned that a ball's colour sets its speed.

- `cold_start` shows one frame, which holds no motion, and measures the speed that is predicted.
- `repaint` changes the ball's colour and nothing else, and measures how that speed changes.
- `horizon` counts the steps for which the predicted ball stays near the true one.

The colour, or *coat*, shows the ball's mass, and the speed is inversely proportional to that. A
model's predicted film is its *dream*, and the true frames before it are the *warm-up*. An
*instrument* finds the ball in a dream (see `instruments.py`), and its *floor* is what it scores on
the true film. In shapes, E counts episodes. See the chapters "Experiment A" to "Experiment C".
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from wmlib import statistics
from wmlib.arrays import Floats, Integers
from wmlib.ball.measures.instruments import Instrument, dreamed_track, measured_true_track
from wmlib.ball.measures.prompts import WARM_UP, Prompt
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.world.box import RADIUS
from wmlib.ball.world.episodes import Episodes, fresh, in_band, thirds
from wmlib.parameters import Count, Whole, validated
from wmlib.statistics import Estimate, bootstrap

COATS = (0.5, 0.7, 1.0, 1.4, 2.0)  # the masses in whose colours a ball is repainted
SPEED_STEPS = 24  # the length of a dream whose speed is measured
TIMED = slice(2, 20)  # the dreamed frames between which it is measured, counted from 0
STALLED = 0.002  # in box widths a frame: a slower dream has stalled. No true ball is below 0.008
EpisodeCount = Annotated[Whole, Field(ge=3, le=10_000)]


def speed_of(track: Floats) -> Floats:
    """Measure the speed of dreamed balls.

    Parameters
    ----------
    track : array of shape (E, steps, 2)
        The ball's x and y in each dreamed frame.

    Returns
    -------
    array of shape (E,)
        The median length of steps 4 to 20, or 0 if the ball is lost in any of them.
    """
    lengths = np.linalg.norm(np.diff(track[:, TIMED], axis=1), axis=-1)
    return np.nan_to_num(np.median(lengths, axis=1))


def _log_speed(speed: Floats) -> Floats:
    return np.log(np.maximum(speed, STALLED))  # a stalled dream stays in, at the threshold


@dataclass(frozen=True)
class Speeds:
    """The speed that a model dreamed in each episode, and how well it matches the true speed.

    Each score is an `Estimate`: a value with its 95% interval over episodes.

    Attributes
    ----------
    dreamed, true : arrays of shape (E,)
        The dreamed and the true speed, in box widths a frame. A lost ball's is 0.
    mass : array of shape (E,)
        The ball's mass.
    r : Estimate
        The correlation of dreamed with true speed: 1 is perfect, and 0 is no knowledge of it.
    slope : Estimate
        The slope of dreamed on true speed. It should be 1.
    mass_slope : Estimate
        The slope of log dreamed speed on log mass. It should be -1.
    ratio : Estimate
        Mean dreamed speed over mean true speed. It should be 1.
    error : Estimate
        The median absolute value of the relative error in speed.
    stalled : Estimate
        The share of dreams whose ball stops or is lost.
    """

    dreamed: Floats
    true: Floats
    mass: Floats

    def __repr__(self) -> str:
        return f"<Speeds of {len(self.true)} episodes: r {self.r}, dreamed / true {self.ratio}>"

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
        """The slope of log dreamed speed on log mass."""
        return bootstrap(statistics.slope, np.log(self.mass), _log_speed(self.dreamed))

    @property
    def ratio(self) -> Estimate:
        """Mean dreamed speed over mean true speed."""
        return bootstrap(statistics.ratio, self.dreamed, self.true)

    @property
    def error(self) -> Estimate:
        """The median absolute value of the relative error."""
        return bootstrap(np.median, np.abs(self.dreamed / self.true - 1))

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
    """Test whether a model knows how fast a ball will move before it has seen it move.

    The model dreams 24 frames from a single one, in which only the colour gives the speed away.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    episodes : Episodes
        Test episodes, as from `fresh`.
    warm_up : int
        How many true frames to show. Two or more show the motion as well.
    instrument : "pixels" or "probe"
        Whether to find the ball in the dreamed frames, or to read it from the model's latents.
    temperature : float
        The temperature at which the model samples, or 0 for its likeliest dream.

    Returns
    -------
    Speeds
        Each episode's dreamed speed. The score is `.r`, the correlation of dreamed with true speed
        over the episodes: 1 is perfect, and a model that ignores colour gets about 0. `.ratio`
        says whether the dreams are too slow or too fast on the whole.
    """
    prompt = Prompt(episodes, warm_up, SPEED_STEPS, temperature)
    track = dreamed_track(model, prompt, instrument, needed=TIMED)
    return Speeds(speed_of(track), episodes.speed, episodes.mass)


def speed_floor(model: Dreamer, episodes: Episodes, instrument: Instrument = "pixels") -> Speeds:
    """Score the true frames as `cold_start` scores a dream, which shows the instrument's error.

    Parameters
    ----------
    model : Dreamer
        The model whose latents the probe reads. With "pixels" it is not used.
    episodes, instrument
        As in `cold_start`.

    Returns
    -------
    Speeds
        What a perfect dream would score.
    """
    track = measured_true_track(model, Prompt(episodes, warm_up=1, steps=SPEED_STEPS), instrument)
    return Speeds(speed_of(track), episodes.speed, episodes.mass)


@dataclass(frozen=True)
class Repaint:
    """The speed that a model dreamed for each of E episodes in each of C colours.

    Attributes
    ----------
    coats : array of shape (C,)
        The masses whose colours the ball was given.
    dreamed : array of shape (E, C)
        The dreamed speeds, in box widths a frame. A lost ball's is 0.
    means : list of Estimate
        The mean dreamed speed in each colour.
    slope : Estimate
        The slope of log mean speed on log mass: -1 for a model that follows the colour wholly, and
        0 for one that ignores it.
    stalled : Estimate
        The share of dreams whose ball stops or is lost.
    """

    coats: Floats
    dreamed: Floats

    def __repr__(self) -> str:
        return f"<Repaint of {len(self.dreamed)} episodes: slope {self.slope}>"

    @property
    def means(self) -> list[Estimate]:
        """The mean dreamed speed in each colour."""
        return [bootstrap(np.mean, speeds) for speeds in self.dreamed.T]

    @property
    def slope(self) -> Estimate:
        """The slope of log mean speed on log mass."""

        def log_slope(dreamed: Floats) -> float:
            return statistics.slope(np.log(self.coats), _log_speed(dreamed.mean(axis=0)))

        return bootstrap(log_slope, self.dreamed)

    @property
    def stalled(self) -> Estimate:
        """The share of dreams whose ball stops or is lost."""
        return statistics.share((self.dreamed < STALLED).mean(axis=1))


@validated
def repaint(
    model: Dreamer,
    episodes: Episodes,
    warm_up: int = WARM_UP,
    instrument: Instrument = "pixels",
) -> Repaint:
    """Test whether colour causes the dreamed speed, by changing the ball's colour and nothing else.

    Each episode is dreamed five times, in the colours of the masses in `COATS`.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    episodes : Episodes
        Test episodes, as from `fresh`.
    warm_up : int
        How many repainted frames to show. With two or more, the motion contradicts the colour.
    instrument : "pixels" or "probe"
        Whether to find the ball in the dreamed frames, or to read it from the model's latents.

    Returns
    -------
    Repaint
        The dreamed speeds. The score is `.slope`, of log speed on log mass: -1 for a model that
        follows the colour wholly, and 0 for one that ignores it.
    """
    speeds = [
        cold_start(model, episodes.repainted(mass), warm_up, instrument).dreamed for mass in COATS
    ]
    return Repaint(np.array(COATS), np.stack(speeds, axis=1))


@dataclass(frozen=True)
class Horizon:
    """How long each dream stays useful, which is while its ball is within a radius of the true one.

    Attributes
    ----------
    episodes : Episodes
        The test episodes.
    steps : array of shape (E,)
        Each episode's horizon: the number of dreamed frames before the first that is not useful.
    mean : Estimate
        The mean of those, with its 95% interval.
    """

    episodes: Episodes
    steps: Integers

    @classmethod
    def of(cls, prompt: Prompt, track: Floats) -> Self:
        """Score the track (E, steps, 2) of the ball in a dream that answers `prompt`."""
        errors = np.linalg.norm(track - prompt.true_track, axis=-1)
        useful_so_far = np.cumprod(errors <= RADIUS, axis=1)  # a lost ball's NaN compares as False
        return cls(prompt.episodes, useful_so_far.sum(axis=1))

    def __repr__(self) -> str:
        return f"<Horizon of {len(self.steps)} episodes: mean {self.mean:.1f} frames>"

    @property
    def mean(self) -> Estimate:
        """The mean horizon, in frames."""
        return bootstrap(np.mean, self.steps)

    def by_mass(self) -> dict[str, tuple[Estimate, Estimate]]:
        """Split the mean horizon by the ball's mass.

        Returns
        -------
        dict
            For the "light", "medium" and "heavy" third of the episodes, the horizon in frames, and
            then in the ball diameters that the true ball travels in that time.
        """
        diameters = self.steps * self.episodes.speed / (2 * RADIUS)
        return {
            name: (bootstrap(np.mean, self.steps[third]), bootstrap(np.mean, diameters[third]))
            for name, third in thirds(self.episodes.mass).items()
        }


@validated
def horizon(
    model: Dreamer, episodes: Episodes, cap: Count = 64, instrument: Instrument = "pixels"
) -> Horizon:
    """Count the steps for which a model's ball stays within one radius of the true ball.

    The model is shown 8 true frames, and is given the true actions throughout.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    episodes : Episodes
        Test episodes, as from `fresh`.
    cap : int
        How many frames to dream, and so the longest horizon that can be measured.
    instrument : "pixels" or "probe"
        Whether to find the ball in the dreamed frames, or to read it from the model's latents.

    Returns
    -------
    Horizon
        Each episode's count, `.steps`. The score is their mean, `.mean`.
    """
    prompt = Prompt(episodes, WARM_UP, cap)
    return Horizon.of(prompt, dreamed_track(model, prompt, instrument, within=RADIUS))


@validated
def horizon_floor(
    model: Dreamer, episodes: Episodes, cap: Count = 64, instrument: Instrument = "pixels"
) -> Horizon:
    """Score the true frames as `horizon` scores a dream, which shows the instrument's error.

    Parameters
    ----------
    model : Dreamer
        The model whose latents the probe reads. With "pixels" it is not used.
    episodes, cap, instrument
        As in `horizon`.

    Returns
    -------
    Horizon
        What a perfect dream would score.
    """
    prompt = Prompt(episodes, WARM_UP, cap)
    return Horizon.of(prompt, measured_true_track(model, prompt, instrument))


@validated
def causal_tests(
    model: Dreamer,
    episodes: EpisodeCount = 200,
    seed: int = 0,
    instrument: Instrument = "pixels",
) -> dict[str, Estimate]:
    """Run the cold start, the repaint and the horizon on new test episodes.

    The cold start is run a second time on the band of masses that training holds out.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    episodes : int
        The number of episodes for each test, from 3 to 10,000.
    seed : int
        Seeds those episodes.
    instrument : "pixels" or "probe"
        Whether to find the ball in the dreamed frames, or to read it from the model's latents.

    Returns
    -------
    dict of str to Estimate
        Every score with its 95% interval, under the keys that `wmlib ball --json` prints.
    """
    test = fresh(episodes, seed=seed)
    cold = cold_start(model, test, warm_up=1, instrument=instrument)
    band = cold_start(model, in_band(episodes, seed), warm_up=1, instrument=instrument)
    repainted = repaint(model, test, WARM_UP, instrument)
    horizons = horizon(model, test, cap=150, instrument=instrument)
    mean_speeds = zip(COATS, repainted.means, strict=True)
    return {
        "cold_start_r": cold.r,
        "cold_start_slope": cold.slope,
        "cold_start_mass_slope": cold.mass_slope,
        "cold_start_speed_ratio": cold.ratio,
        "stalled": cold.stalled,
        "repaint_slope": repainted.slope,
        "repaint_slope_cold": repaint(model, test, warm_up=1, instrument=instrument).slope,
        "repaint_stalled": repainted.stalled,
        **{f"repaint_speed_{mass:g}": speed for mass, speed in mean_speeds},
        "band_speed_ratio": band.ratio,
        "band_error": band.error,
        "horizon": bootstrap(np.mean, horizons.steps.clip(max=64)),  # at the usual cap
        "horizon_150": horizons.mean,
    }
