"""Episodes of the box: the two policies, the data splits, and frames drawn on demand.

Explained in the chapter "The world".
"""

import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from wmlib.arrays import Booleans, Floats, Integers, as_numbers, as_numpy, is_whole
from wmlib.ball.world import box
from wmlib.ball.world.box import BAND, MASSES, Frames, World
from wmlib.errors import InputError, unknown
from wmlib.parameters import Count, Seed, checked, validated, whole

Policy = Literal["sticky", "mixed"]
Range = tuple[float, float]
Scale = Annotated[float, Field(gt=0, le=100)]

MOST_STATES = 20_000_000  # 0.8 GB
MOST_FRAMES = 250_000  # 3 GB
EPISODES = 450  # in the study's training split
MEAN_HOLD = 8
WARM_UP_START = 20  # every test begins at this frame


@dataclass(frozen=True)
class Footage:
    """What a camera and a log of the controls record."""

    actions: Integers  # (E, T)
    frames: Callable[[Integers, Integers], Frames]  # episodes and times, (N,) -> (N, 64, 64, 3)
    contacts: Booleans | None = None  # (E, T): the one label, for a recipe that asks for it

    def windows(
        self, rng: np.random.Generator, count: int, steps: int
    ) -> tuple[Integers, Integers]:
        """Random runs of frames, as their episodes (count, 1) and times (count, steps + 1)."""
        episodes, length = self.actions.shape
        first = rng.integers(length - steps + 1, size=(count, 1))
        return rng.integers(episodes, size=(count, 1)), first + np.arange(steps + 1)

    def sample(self, rng: np.random.Generator, count: int) -> Frames:
        """Random frames, (count, 64, 64, 3)."""
        episodes, times = self.windows(rng, count, 0)
        return self.frames(episodes[:, 0], times[:, 0])

    def films(self) -> Iterator[Frames]:
        """Each episode in turn, (T + 1, 64, 64, 3)."""
        times = np.arange(self.actions.shape[1] + 1)
        return (self.frames(np.full_like(times, e), times) for e in range(len(self.actions)))


@dataclass(frozen=True)
class Episodes:
    """The whole truth about E episodes of T steps. Frame t with action t gives frame t + 1."""

    states: Floats  # (E, T + 1, 5): x, y, vx, vy, and the paddle's x
    actions: Integers  # (E, T)
    contacts: Booleans  # (E, T): the ball touched the paddle during the step
    mass: Floats  # (E,)

    def __len__(self) -> int:
        return len(self.mass)

    def __getitem__(self, which: Any) -> "Episodes":
        if not isinstance(which, slice | tuple):
            index = as_numpy(which)
            whole_mask = len(self) > 2 and index.shape == self.mass.shape
            if whole_mask and index.dtype != bool and np.isin(index, (0, 1)).all():
                raise InputError(
                    "A 0 or 1 for each episode is ambiguous:"
                    " convert a mask to bool, or give episodes' numbers to `take`"
                )
        return self.take(which)

    def take(self, which: Any) -> "Episodes":
        """The episodes that NumPy's indexing selects."""
        chosen = np.ravel(np.arange(len(self))[which])
        return Episodes(*(part[chosen] for part in vars(self).values()))

    def __add__(self, other: "Episodes") -> "Episodes":
        ours, theirs = self.actions.shape[1], other.actions.shape[1]
        if ours != theirs:
            raise InputError(f"Episodes of {ours} and of {theirs} steps cannot be joined")
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Episodes(*(np.concatenate(pair) for pair in pairs))

    @property
    def positions(self) -> Floats:
        """The ball's centre, (E, T + 1, 2)."""
        return self.states[..., : box.VX]

    @property
    def velocities(self) -> Floats:
        """The ball's velocity, (E, T + 1, 2)."""
        return self.states[..., box.VX : box.PADDLE]

    @property
    def speed(self) -> Floats:
        """The ball's speed, (E,), which never changes."""
        return np.linalg.norm(self.velocities[:, 0], axis=-1)

    def frames(self, start: int = 0, stop: int | None = None) -> Frames:
        """Frames start to stop - 1 of every episode, (E, stop - start, 64, 64, 3)."""
        length = self.states.shape[1]
        start = whole("start", start, 0, length - 1)
        stop = length if stop is None else whole("stop", stop, start + 1, length)
        return render(self.states[:, start:stop], self.mass[:, None])

    @validated
    def window(self, start: ArrayLike, steps: Count) -> "Episodes":
        """`steps` steps of each episode, from one first frame or from one for each."""
        first = as_numbers("start", start)
        if first.shape not in ((), self.mass.shape) or not is_whole(first):
            raise InputError(f"start must be one whole number or {len(self)}")
        length = self.actions.shape[1]
        if steps > length or ((first < 0) | (first > length - steps)).any():
            raise InputError(f"The window must lie within the {length} steps")
        rows = np.arange(len(self))[:, None]
        times = first.astype(int).reshape(-1, 1) + np.arange(steps + 1)
        moves = rows, times[:, :-1]
        return Episodes(
            self.states[rows, times], self.actions[moves], self.contacts[moves], self.mass
        )

    def repainted(self, mass: ArrayLike) -> "Episodes":
        """The same motion in the coat of another mass: only the frames' colour changes."""
        masses = as_numbers("mass", mass).astype(float)
        if masses.shape not in ((), self.mass.shape):
            raise InputError(f"mass must be one number or {len(self)} (got shape {masses.shape})")
        box.colour(masses)  # refuses a mass that has none
        return replace(self, mass=np.broadcast_to(masses, self.mass.shape))

    def footage(self) -> Footage:
        """These episodes with the truth left out. Frames are drawn when asked for."""
        coats = box.colour(self.mass)
        return Footage(self.actions, lambda e, t: box.draw(self.states[e, t], coats[e]))


def render(states: ArrayLike, mass: ArrayLike) -> Frames:
    """States (..., 5) as frames (..., 64, 64, 3). `mass` broadcasts against the leading axes."""
    table = as_numbers("states", states)
    if table.shape[-1:] != (5,):
        raise InputError(f"states must have the shape (..., 5) (got {table.shape})")
    if table.size // 5 > MOST_FRAMES:
        raise InputError(f"At most {MOST_FRAMES:,} frames are drawn at once: ask for a slice.")
    if not np.all(np.abs(table) <= 2):
        raise InputError("states must be finite and measured in box widths")
    coats = box.colour(mass)
    try:
        coats = np.broadcast_to(coats, (*table.shape[:-1], 3))
    except ValueError:
        raise InputError(f"mass {coats.shape[:-1]} does not fit states {table.shape}") from None
    frames = box.draw(table.reshape(-1, 5).astype(float, "C"), coats.reshape(-1, 3).copy())
    return frames.reshape(*table.shape[:-1], *frames.shape[1:])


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
    """Random episodes, with masses log-uniform in `masses` but never in `without`.

    Streams of different names share no episode, whatever their seeds.
    """
    if episodes * (steps + 1) > MOST_STATES:
        raise InputError(f"episodes × (steps + 1) must be {MOST_STATES:,} at most")
    rng = np.random.default_rng([zlib.crc32(str(stream).encode()), seed])
    mass = draw_masses(rng, episodes, masses, without)
    if world == "v1":
        mass = np.ones(episodes)
    start = draw_starts(rng, box.speed(mass, world))
    states, actions, contacts = box.run(start, mass, _draw_plans(rng, episodes, steps, policy))
    return Episodes(states, actions, contacts, mass)


def check_masses(masses: Range, without: Range | None) -> tuple[Range, Range | None]:
    """Refuse ranges that have no colour, run backward or leave nothing to draw."""
    masses, without = checked("masses", masses, Range), checked("without", without, Range | None)
    box.colour(masses)
    if masses[0] > masses[1] or (without and not 0 < without[0] <= without[1]):
        raise InputError("masses and without must each be (lowest, highest), above zero")
    if without and without[0] <= masses[0] and masses[1] <= without[1]:
        raise InputError(f"without={without} leaves none of masses={masses}: pass without=None")
    return masses, without


def draw_masses(
    rng: np.random.Generator, count: int, masses: Range, without: Range | None
) -> Floats:
    masses, without = check_masses(masses, without)
    low, high = np.log(masses)
    gap_start, gap_end = np.clip(np.log(without), low, high) if without else (high, high)
    gap = gap_end - gap_start
    drawn = rng.uniform(low, high - gap, count)
    return np.clip(np.exp(np.where(drawn > gap_start, drawn + gap, drawn)), *masses)


def draw_starts(rng: np.random.Generator, speed: Floats) -> Floats:
    count, edge, half = len(speed), box.RADIUS, box.PADDLE_WIDTH / 2
    x = rng.uniform(edge, 1 - edge, count)
    y = rng.uniform(box.PADDLE_HEIGHT + 0.05 + edge, 1 - edge, count)
    angle = rng.uniform(np.arcsin(0.25), np.arccos(0.25), count)
    angle += np.pi / 2 * rng.integers(4, size=count)
    paddle = rng.uniform(half, 1 - half, count)
    return np.stack([x, y, speed * np.cos(angle), speed * np.sin(angle), paddle], axis=-1)


def _draw_plans(rng: np.random.Generator, episodes: int, steps: int, policy: Policy) -> Integers:
    choices = rng.integers(3, size=(episodes, steps))
    if policy == "mixed":
        choices[rng.random((episodes, steps)) < 0.5] = box.FOLLOW
    # A hold ends with the same chance at every step, so its length is geometric.
    begins = rng.random((episodes, steps)) < 1 / MEAN_HOLD
    held_since = np.maximum.accumulate(np.where(begins, np.arange(steps), 0), axis=1)
    return np.take_along_axis(choices, held_since, axis=1)


# Each part of a split is (episodes, steps, policy).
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
    """One of the study's data sets, "train", "validation", "probe" or "band", times `scale`."""
    if str(name) not in SPLITS:
        raise unknown("split", name, SPLITS)
    if name == "band":
        masses, without = BAND if without is None else without, None
    shared: dict[str, Any] = {"world": world, "masses": masses, "without": without, "seed": seed}
    first, *rest = (
        simulate(round(scale * count), steps, policy=policy, stream=f"{name} {policy}", **shared)
        for count, steps, policy in SPLITS[name]
    )
    return sum(rest, first)


def fresh(
    episodes: int = 200,
    *,
    world: World = "v2",
    masses: Range = MASSES,
    without: Range | None = BAND,
    seed: int = 0,
) -> Episodes:
    """Test episodes, which no model or probe was fitted or tuned on.

    The policy is sticky: the mixed policy follows the ball, so its actions would leak the future.
    """
    steps, stream = WARM_UP_START + 220, "test, whole range" if without is None else "test"
    return simulate(
        episodes, steps, world=world, masses=masses, without=without, seed=seed, stream=stream
    )


def in_band(episodes: int = 200, seed: int = 0) -> Episodes:
    """Fresh episodes whose masses lie in the band that no training set holds."""
    return fresh(episodes, masses=BAND, without=None, seed=seed)


def thirds(mass: Floats) -> dict[str, Integers]:
    """The numbers of the episodes in each third of the masses."""
    return dict(zip(("light", "medium", "heavy"), np.array_split(np.argsort(mass), 3), strict=True))
