"""Random episodes of a ball in a box with a paddle, and the training and test sets made of them.

A ball's colour shows its mass, and a heavier ball is slower. Training leaves out a *band* of masses
in the middle of the range, so that a model can be tested on colours that it has not seen. An
*episode* keeps its true states, and its frames, which together are its *film*, are drawn only when
they are asked for. The *published* sets are those of the study that the book reproduces.

In shapes, E counts episodes and T the steps of each. See the chapter "The ball's world".
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from wmlib.arrays import Booleans, Floats, Integers, as_numbers, as_numpy, is_whole
from wmlib.ball.world import box
from wmlib.ball.world.box import BAND, MASSES, Frames, World
from wmlib.errors import InputError, unknown
from wmlib.parameters import Count, Seed, checked, validated, whole

Policy = Literal["sticky", "mixed"]  # how the paddle's actions are chosen: see `simulate`
Range = tuple[float, float]
Scale = Annotated[float, Field(gt=0, le=100)]

MOST_STATES = 20_000_000  # 0.8 GB
MOST_FRAMES = 250_000  # 3 GB
EPISODES = 450  # in the published training set
CLEARANCE = 0.05  # the least gap between a ball and the paddle at the start, in box widths
MEAN_HOLD = 8  # the mean number of steps for which a policy holds an action
WARM_UP_START = 20  # in every test, the first of the true frames that a model is shown


@dataclass(frozen=True)
class Footage:
    """What a model may train on: the frames and actions of some episodes, but no true state."""

    actions: Integers  # (E, T)
    frames: Callable[[Integers, Integers], Frames]  # episodes (N,), times (N,) -> (N, 64, 64, 3)
    contacts: Booleans | None = None  # (E, T): the one label, given only if a recipe asks for it

    def windows(
        self, rng: np.random.Generator, count: int, steps: int
    ) -> tuple[Integers, Integers]:
        """Random stretches of film, as their episodes (count, 1) and times (count, steps + 1)."""
        episodes, length = self.actions.shape
        first = rng.integers(length - steps + 1, size=(count, 1))
        return rng.integers(episodes, size=(count, 1)), first + np.arange(steps + 1)

    def sample(self, rng: np.random.Generator, count: int) -> Frames:
        """Random frames, (count, 64, 64, 3)."""
        episodes, times = self.windows(rng, count, steps=0)
        return self.frames(episodes[:, 0], times[:, 0])

    def films(self) -> Iterator[Frames]:
        """The frames of each episode in turn, (T + 1, 64, 64, 3)."""
        episodes, steps = self.actions.shape
        times = np.arange(steps + 1)
        return (self.frames(np.full_like(times, episode), times) for episode in range(episodes))


@dataclass(frozen=True)
class Episodes:
    """The whole truth about E episodes of T steps. Frame t with action t gives frame t + 1.

    Indexing selects episodes, as in `episodes[:10]`, and `+` joins two sets.

    Attributes
    ----------
    states : array of shape (E, T + 1, 5)
        The ball's x, y, vx and vy, and the paddle's x, in box widths, at each frame.
    actions : array of shape (E, T)
        The paddle's moves: 0 is left, 1 is stay and 2 is right.
    contacts : array of shape (E, T)
        Whether the ball touched the paddle during each step.
    mass : array of shape (E,)
        Each ball's mass, which sets its colour.
    positions : array of shape (E, T + 1, 2)
        The ball's x and y.
    velocities : array of shape (E, T + 1, 2)
        The ball's vx and vy.
    speed : array of shape (E,)
        The distance that each ball travels in a frame, which never changes.
    """

    states: Floats
    actions: Integers
    contacts: Booleans
    mass: Floats

    def __repr__(self) -> str:
        return f"<{len(self)} episodes of {self.actions.shape[1]} steps>"

    def __len__(self) -> int:
        return len(self.mass)

    def __getitem__(self, which: ArrayLike | slice) -> Episodes:
        if not isinstance(which, slice | tuple):
            index = as_numpy(which)
            one_for_each = len(self) > 2 and index.shape == self.mass.shape
            if one_for_each and index.dtype != bool and np.isin(index, (0, 1)).all():
                raise InputError(
                    "A 0 or 1 for each episode is ambiguous:"
                    " convert a mask to bool, or give episodes' numbers to `take`"
                )
        return self.take(which)

    def take(self, which: ArrayLike | slice) -> Episodes:
        """Select some episodes.

        Parameters
        ----------
        which : int, slice, array of ints, or Boolean mask
            Any NumPy index. Integers are always read as the numbers of episodes.

        Returns
        -------
        Episodes
            Those episodes. A single one keeps its leading axis.
        """
        chosen = np.ravel(np.arange(len(self))[which])  # type: ignore[index]
        return Episodes(*(array[chosen] for array in vars(self).values()))

    def __add__(self, other: Episodes) -> Episodes:
        ours = self.actions.shape[1]
        theirs = other.actions.shape[1]
        if ours != theirs:
            raise InputError(f"Episodes of {ours} and of {theirs} steps cannot be joined")
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Episodes(*map(np.concatenate, pairs))

    @property
    def positions(self) -> Floats:
        """The ball's centre, (E, T + 1, 2)."""
        return self.states[..., box.POSITION]

    @property
    def velocities(self) -> Floats:
        """The ball's velocity, (E, T + 1, 2)."""
        return self.states[..., box.VELOCITY]

    @property
    def speed(self) -> Floats:
        """The ball's speed, (E,)."""
        return np.linalg.norm(self.velocities[:, 0], axis=-1)

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        """Draw some frames of every episode.

        Parameters
        ----------
        start : int
            The first frame.
        stop : int or None
            One past the last frame, or None to go on to the end.

        Returns
        -------
        uint8 array of shape (E, stop - start, 64, 64, 3)
            The frames, in RGB.
        """
        length = self.states.shape[1]
        start = whole("start", start, 0, length - 1)
        stop = length if stop is None else whole("stop", stop, start + 1, length)
        return render(self.states[:, start:stop], self.mass[:, None])

    @validated
    def window(self, start: ArrayLike, steps: Count) -> Episodes:
        """Cut a stretch of time out of each episode.

        Parameters
        ----------
        start : int or array of shape (E,)
            The first frame to keep: one for all the episodes, or one for each.
        steps : int
            The number of steps to keep from there.

        Returns
        -------
        Episodes
            Episodes of `steps` steps, and so of `steps` + 1 frames.
        """
        first = as_numbers("start", start)
        if first.shape not in ((), self.mass.shape) or not is_whole(first):
            raise InputError(f"start must be one whole number or {len(self)}")
        length = self.actions.shape[1]
        if steps > length or ((first < 0) | (first > length - steps)).any():
            raise InputError(f"The window must lie within the {length} steps")
        rows = np.arange(len(self))[:, None]
        times = first.astype(int).reshape(-1, 1) + np.arange(steps + 1)
        step_times = times[:, :-1]  # no action follows the last frame
        return Episodes(
            self.states[rows, times],
            self.actions[rows, step_times],
            self.contacts[rows, step_times],
            self.mass,
        )

    def repainted(self, mass: ArrayLike) -> Episodes:
        """Give the ball the colour of another mass, and leave its motion exactly as it was.

        Parameters
        ----------
        mass : number or array of shape (E,)
            The mass whose colour to use: one for all the episodes, or one for each.

        Returns
        -------
        Episodes
            The same states and actions, with the new `mass`.
        """
        masses = as_numbers("mass", mass).astype(float)
        if masses.shape not in ((), self.mass.shape):
            raise InputError(f"mass must be one number or {len(self)} (got shape {masses.shape})")
        box.colour(masses)  # refuses a mass that has no colour
        return replace(self, mass=np.broadcast_to(masses, self.mass.shape))

    def footage(self) -> Footage:
        """These episodes as a model may see them, with the true states left out."""
        colours = box.colour(self.mass)
        return Footage(
            self.actions,
            lambda episodes, times: box.draw(self.states[episodes, times], colours[episodes]),
        )


def render(states: ArrayLike, mass: ArrayLike) -> Frames:
    """Draw states as frames.

    Parameters
    ----------
    states : array of shape (..., 5)
        The ball's x, y, vx and vy, and the paddle's x, in box widths. A frame shows no velocity.
    mass : number or array
        The masses that set the balls' colours, broadcast against the leading axes of `states`.

    Returns
    -------
    uint8 array of shape (..., 64, 64, 3)
        The frames, in RGB.
    """
    states = as_numbers("states", states)
    if states.shape[-1:] != (5,):
        raise InputError(f"states must have the shape (..., 5) (got {states.shape})")
    if states.size // 5 > MOST_FRAMES:
        raise InputError(f"At most {MOST_FRAMES:,} frames are drawn at once: ask for a slice.")
    if not np.all(np.abs(states) <= 2):  # far outside the box, and so probably in pixels
        raise InputError("states must be finite and measured in box widths")
    colours = box.colour(mass)
    try:
        colours = np.broadcast_to(colours, (*states.shape[:-1], 3))
    except ValueError:
        raise InputError(f"mass {colours.shape[:-1]} does not fit states {states.shape}") from None
    frames = box.draw(states.reshape(-1, 5).astype(float, "C"), colours.reshape(-1, 3).copy())
    return frames.reshape(states.shape[:-1] + frames.shape[1:])


@validated
def simulate(
    episodes: Count,
    steps: Count,
    *,
    world: World = "v2",
    policy: Policy = "sticky",
    masses: Range = MASSES,
    without: Range | None = BAND,
    seed: Seed = 0,
    stream: str = "",
) -> Episodes:
    """Simulate episodes from random starts.

    Parameters
    ----------
    episodes : int
        How many episodes to make.
    steps : int
        The number of steps in each, which is one less than the number of frames.
    world : "v2", "v1" or "english"
        In "v2" a ball's mass sets its speed. In "v1" every ball is red and has mass 1. In
        "english" all have one speed, and mass sets only the sideways push of a moving paddle.
    policy : "sticky" or "mixed"
        "sticky" holds a random action for 8 steps on average. "mixed" spends half of those
        stretches following the ball.
    masses : (lowest, highest)
        Each ball's mass is drawn from this range, uniformly in its logarithm.
    without : (lowest, highest) or None
        A range of masses that is never drawn. By default it is the held-out band.
    seed : int
        Seeds the masses, the starts and the actions.
    stream : str
        A name that is mixed into the seed, so that sets of different names share no episode.

    Returns
    -------
    Episodes
        The true states and the actions. Its `frames` method draws them.
    """
    if episodes * (steps + 1) > MOST_STATES:
        raise InputError(f"episodes × (steps + 1) must be {MOST_STATES:,} at most")
    rng = np.random.default_rng([zlib.crc32(str(stream).encode()), seed])
    mass = draw_masses(rng, episodes, masses, without)
    if world == "v1":
        mass = np.ones(episodes)
    start = draw_starts(rng, box.speed(mass, world))
    plan = _draw_plans(rng, episodes, steps, policy)
    states, actions, contacts = box.run(start, mass, plan)
    return Episodes(states, actions, contacts, mass)


def check_masses(masses: Range, without: Range | None) -> tuple[Range, Range | None]:
    """Both ranges as tuples. Refuses any that has no colour, runs backward or leaves no mass."""
    masses = checked("masses", masses, Range)
    without = checked("without", without, Range | None)
    box.colour(masses)
    if masses[0] > masses[1] or (without and not 0 < without[0] <= without[1]):
        raise InputError("masses and without must each be (lowest, highest), above zero")
    if without and without[0] <= masses[0] and masses[1] <= without[1]:
        raise InputError(f"without={without} leaves none of masses={masses}: pass without=None")
    return masses, without


def draw_masses(
    rng: np.random.Generator, count: int, masses: Range, without: Range | None
) -> Floats:
    """Random masses (count,), log-uniform in the range `masses` and never in `without`."""
    masses, without = check_masses(masses, without)
    low, high = np.log(masses)
    gap_start, gap_end = np.clip(np.log(without), low, high) if without else (high, high)
    gap = gap_end - gap_start
    # Draw from a range that is shorter by the gap, and move the draws above its start past it.
    log_masses = rng.uniform(low, high - gap, count)
    log_masses[log_masses > gap_start] += gap
    return np.clip(np.exp(log_masses), *masses)


def draw_starts(rng: np.random.Generator, speed: Floats) -> Floats:
    """Random first states (E, 5) for balls of the given speeds (E,), clear of the paddle."""
    count = len(speed)
    x = rng.uniform(box.RADIUS, 1 - box.RADIUS, count)
    y = rng.uniform(box.PADDLE_HEIGHT + CLEARANCE + box.RADIUS, 1 - box.RADIUS, count)
    # A heading in any quadrant, with at least a quarter of the speed along each axis.
    angle = rng.uniform(np.arcsin(0.25), np.arccos(0.25), count)
    angle += np.pi / 2 * rng.integers(4, size=count)
    half_width = box.PADDLE_WIDTH / 2
    paddle = rng.uniform(half_width, 1 - half_width, count)
    return np.stack([x, y, speed * np.cos(angle), speed * np.sin(angle), paddle], axis=-1)


def _draw_plans(rng: np.random.Generator, episodes: int, steps: int, policy: Policy) -> Integers:
    """Plans (E, T) for `box.run`, in which each random choice is held for a random time."""
    choices = rng.integers(3, size=(episodes, steps))
    if policy == "mixed":
        choices[rng.random(choices.shape) < 0.5] = box.FOLLOW
    # A new hold begins with the same chance at every step, so its length is geometric.
    begins = rng.random(choices.shape) < 1 / MEAN_HOLD
    held_since = np.maximum.accumulate(np.where(begins, np.arange(steps), 0), axis=1)
    return np.take_along_axis(choices, held_since, axis=1)


# The published data sets. Each is a list of parts: (episodes, steps, policy).
SPLITS: dict[str, list[tuple[int, int, Policy]]] = {
    "train": [(150, 200, "sticky"), (300, 200, "mixed")],
    "validation": [(15, 200, "sticky"), (20, 200, "mixed")],
    "probe": [(120, 24, "sticky")],
    "band": [(30, 200, "mixed")],
}


@validated
def split(
    name: str,
    *,
    world: World = "v2",
    masses: Range = MASSES,
    without: Range | None = BAND,
    seed: int = 0,
    scale: Scale = 1.0,
) -> Episodes:
    """Simulate one of the data sets of the published study.

    Parameters
    ----------
    name : "train", "validation", "probe" or "band"
        "probe" is for fitting regressions on a model's latents. "band" holds only the masses that
        the others leave out.
    world, masses, without, seed
        As in `simulate`.
    scale : float
        Multiplies the number of episodes.

    Returns
    -------
    Episodes
        The set. No episode is in two sets.
    """
    if str(name) not in SPLITS:
        raise unknown("split", name, SPLITS)
    if name == "band":
        masses = BAND if without is None else without
        without = None
    first, *rest = (
        simulate(
            round(scale * count),
            steps,
            world=world,
            policy=policy,
            masses=masses,
            without=without,
            seed=seed,
            stream=f"{name} {policy}",
        )
        for count, steps, policy in SPLITS[name]
    )
    return sum(rest, start=first)


def fresh(
    episodes: int = 200,
    *,
    world: World = "v2",
    masses: Range = MASSES,
    without: Range | None = BAND,
    seed: int = 0,
) -> Episodes:
    """Simulate test episodes, which no model was trained or tuned on.

    Their actions are random. Actions that followed the ball would tell a model where it is going.

    Parameters
    ----------
    episodes : int
        How many episodes to make.
    world, masses, without, seed
        As in `simulate`.

    Returns
    -------
    Episodes
        Episodes of 240 steps.
    """
    steps = WARM_UP_START + 220  # room for the frames that a test shows, and then 200 predicted
    stream = "test, whole range" if without is None else "test"
    return simulate(
        episodes, steps, world=world, masses=masses, without=without, seed=seed, stream=stream
    )


def in_band(episodes: int = 200, seed: int = 0) -> Episodes:
    """Simulate test episodes with masses from 0.85 to 1.2, the band that training holds out.

    Parameters
    ----------
    episodes : int
        How many episodes to make.
    seed : int
        Seeds the masses, the starts and the actions.

    Returns
    -------
    Episodes
        Episodes of 240 steps.
    """
    return fresh(episodes, masses=BAND, without=None, seed=seed)


def thirds(mass: Floats) -> dict[str, Integers]:
    """Sort episodes into three equal groups by mass.

    Parameters
    ----------
    mass : array of shape (E,)
        Each episode's mass.

    Returns
    -------
    dict
        The indices of the "light", the "medium" and the "heavy" episodes.
    """
    light, medium, heavy = np.array_split(np.argsort(mass), 3)
    return {"light": light, "medium": medium, "heavy": heavy}
