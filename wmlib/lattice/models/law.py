"""A collision table, and how to learn one from videos. See the chapter "Learning the law".

Each site of the gas has four bits, for a particle heading east, north, west and south. Read as a
number from 0 to 15, they are the site's *state*, and a *table* gives the state after a collision
for each state before it. A video shows only the count of particles in each square *block* of sites.

To learn a table we relax its 16 x 4 bits to chances, fit those so that the expected counts match
the videos, and round. Then held-out videos judge the rounded table against its nearest rivals.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.optimize import lsq_linear

from wmlib.arrays import Floats, Integers
from wmlib.errors import InputError
from wmlib.lattice.world.arrays import (
    MAX_MODEL_BLOCK,
    MAX_STEPS,
    Bits,
    Frames,
    as_counts,
    as_state,
    as_values,
    as_walls,
)
from wmlib.lattice.world.camera import draw_state
from wmlib.lattice.world.expected import BITS, NO_WALLS, ExpectedFilm, Form, advance, spread
from wmlib.parameters import Whole, checked, whole

Table = Annotated[
    tuple[Annotated[Whole, Field(ge=0, le=15)], ...], Field(min_length=16, max_length=16)
]

VALUES = np.array([1, 2, 4, 8])  # of each channel's bit in a state
# Each state, with its particles turned round.
REVERSED = np.roll(BITS, 2, axis=1).astype(int) @ VALUES
STEPS_AT_ONCE = 100  # micro-steps, since a run takes memory for each

FRAMES = 4  # later frames stray further from the mean-field approximation
MOST_PIXELS = 2**16  # in a frame
MOST_PIXELS_IN_ALL = 2**21  # in one frame of every video

# For each update: the last frame that it fits, and from how many videos it takes the gradient.
SCHEDULE = 2 * [(1, 8)] + 3 * [(2, 8)] + 4 * [(3, 32)] + 2 * [(3, MOST_PIXELS_IN_ALL)]
ENTRIES = BITS.size  # in a table of chances
UNKNOWNS = ENTRIES + 1  # with the sharpness of edges
CURVATURE_VIDEOS = 3
NUDGE = 0.01  # for finite differences
DAMPING = 1e-5  # of the curvature's trace: it holds still what the videos say nothing about
SHARPEST_EDGE = 20  # the slope inside a block, at a sharpness of 1

DRAWS = 4  # videos that a table makes of its own, for each held-out one
WORST_MISFIT = 1.25
# A neighbouring table is beaten if the videos lie less than this share of the way towards it, by
# this many standard errors. At a share of 0.5, the two tables would fit equally well.
FURTHEST = 0.3
STANDARD_ERRORS = 4


@dataclass
class Law:
    """A gas whose particles stream as the true gas's do, and collide by a table.

    Parameters
    ----------
    table : sequence of 16 int
        A site's state after the collision, for each state before it. A state is a number from 0 to
        15, whose bit k is set if channel k holds a particle: east, north, west, south.
    """

    table: tuple[int, ...]

    def __post_init__(self) -> None:
        self.table = checked("table", self.table, Table)

    @property
    def chances(self) -> Floats:
        """The table as (16, 4): for each state, whether each bit is set after the collision."""
        return BITS[list(self.table)]

    def evolve(self, state: ArrayLike, steps: int, walls: ArrayLike | None = None) -> Bits:
        """Run a gas by this table, as `lattice.evolve` does by the true one.

        Parameters
        ----------
        state : array of bool
            (..., 4, H, W). The channels are east, north, west and south.
        steps : int
            How many micro-steps to take. Negative steps undo positive ones, which is possible only
            if no two states have the same outcome.
        walls : array of bool, optional
            (H, W), true at wall sites. They act as in the true gas, whatever the table.

        Returns
        -------
        array of bool
            The new state, of the same shape.
        """
        steps = whole("steps", steps, -MAX_STEPS, MAX_STEPS)
        start = as_state(state)
        mask = as_walls(walls, start)
        if mask is not None and self.table[0]:
            raise InputError("This table fills empty sites, so it cannot keep walls empty.")
        if steps < 0:
            if len(set(self.table)) < 16:
                raise InputError("steps cannot be negative: two states have the same outcome.")
            # Streaming backward is streaming forward with every particle turned round.
            turn = REVERSED[list(self.table)]
            undo = np.argsort(turn)
            backward = Law(REVERSED[undo])
            return _collide(backward.evolve(_collide(start, turn), -steps, mask), undo)
        wall_sites = NO_WALLS if mask is None else np.argwhere(mask).copy()
        states = start.reshape(-1, *start.shape[-3:]).copy()
        for bits, done in product(states, range(0, steps, STEPS_AT_ONCE)):
            # Chances of 0 and 1 stay exactly 0 and 1.
            bits[:] = advance(bits, wall_sites, self.chances, min(STEPS_AT_ONCE, steps - done))
        return states.reshape(start.shape)


def _collide(state: Bits, table: Integers) -> Bits:
    """Apply a table at every site of (..., 4, H, W), without streaming."""
    after = BITS[table[np.moveaxis(state, -3, -1) @ VALUES]]
    return np.moveaxis(after, -1, -3).astype(bool, order="C")


@dataclass
class LearnedLaw(Law):
    """The table that fits some videos best, and whether to believe it.

    Attributes
    ----------
    table : tuple of 16 int
        A site's state after the collision, for each state before it.
    found : bool
        Whether the table explains held-out videos, and clearly beats each neighbouring table on
        them. A neighbour changes one state's outcome, or swaps two. Distant tables that give the
        very same videos count as one.
    misfit : float
        The table's squared error on held-out videos, over its error on videos that it makes itself.
        The right table scores about 1.
    unsettled : list of int
        The states whose outcome is still in doubt: all 16, unless `misfit` is 0.8 to 1.25.
    history : array
        (updates + 1, 16, 4): for each state, the chance that each bit is set after the collision,
        at the start of the fit and after each update. `table` is the last of these, rounded.
    """

    found: bool
    misfit: float
    unsettled: list[int]
    history: Floats = field(repr=False, compare=False)


def neighbours(table: Integers) -> Iterator[Integers]:
    """Every table in which one state has another outcome, or two states swap their outcomes."""
    for a, b in product(range(16), repeat=2):
        if b != table[a]:
            yield np.where(np.arange(16) == a, b, table)
        if table[a] < table[b]:
            swapped = table.copy()
            swapped[[a, b]] = table[[b, a]]
            yield swapped


def _edges(density: Floats, block: int) -> Floats:
    """A slope inside each block that lies between a denser block and a thinner one."""
    edges = np.zeros_like(spread(density, block))
    offsets = (np.indices(edges.shape[-2:]) % block + 0.5) / block - 0.5  # from a block's centre
    for axis in (-2, -1):
        rise = density - np.roll(density, 1, axis)
        next_rise = np.roll(rise, -1, axis)
        edges += spread((rise * next_rise).clip(0) * (rise + next_rise), block) * offsets[axis]
    return SHARPEST_EDGE * edges


class Evidence:
    """Some videos, and what a guess at the law expects of them.

    A *guess* is 65 numbers from 0 to 1: a table of chances, flattened, and then a *sharpness*. Each
    video starts from its first frame, at rest. But where the edge of a dense region cuts through a
    block, the gas lies more on one side, and the sharpness says by how much.
    """

    def __init__(self, videos: Frames, form: Form) -> None:
        self.videos = videos
        self.block = form.block
        density = videos[:, :1] / (4 * form.block**2)
        self.even = spread(density, form.block)
        self.edges = _edges(density, form.block)
        # Entry k predicts frames 1 to k.
        self.films = [ExpectedFilm(k, k, videos.shape[2:], form) for k in range(FRAMES)]

    def expect(self, guess: Floats, chosen: Iterable[int], last: int = FRAMES - 1) -> Floats:
        """The expected counts in frames 1 to `last` of the `chosen` videos."""
        table = guess[:ENTRIES].reshape(16, 4).astype(np.float32)
        starts = ((self.even[n] + float(guess[ENTRIES]) * self.edges[n]).clip(0, 1) for n in chosen)
        return np.stack([self.films[last].forward(start, table) for start in starts])

    def gradient(self, guess: Floats, video: int, last: int) -> Floats:
        """The gradient of half the squared error in frames 1 to `last` of one video, (65,)."""
        errors = self.expect(guess, [video], last)[0] - self.videos[video, 1 : last + 1]
        by_start, by_table = self.films[last].backward(errors)
        return np.append(by_table, (by_start * self.edges[video]).sum())

    def curvature(self, guess: Floats, chosen: Integers, last: int) -> Floats:
        """The Gauss-Newton matrix of the same error, (65, 65), as a mean over `chosen` videos."""
        nudged = [self.expect(guess + step, chosen, last) for step in NUDGE * np.eye(UNKNOWNS)]
        changes = np.array(nudged) - self.expect(guess, chosen, last)
        jacobian = changes.reshape(UNKNOWNS, -1).astype(float) / NUDGE
        return jacobian @ jacobian.T / len(chosen)

    def judge(self, table: Integers, sharpness: float) -> tuple[float, list[int]]:
        """A whole table's misfit, and the states in which an unbeaten neighbour differs from it."""
        everything = range(len(self.videos))
        expected = self.expect(np.append(BITS[table], sharpness), everything)
        errors = self.videos[:, 1:] - expected
        # Even the right table errs. We see by how much on videos that it makes from particles.
        states = draw_state(np.tile(self.videos[:, 0], (DRAWS, 1, 1)), rng=0, block=self.block)
        simulated = np.stack([self.films[-1].forward(state, BITS[table]) for state in states])
        from_even_start = self.expect(np.append(BITS[table], 0), everything)
        usual_errors = simulated.reshape(DRAWS, *errors.shape) - from_even_start
        # Here and below, a squared count of 1 is added, so that blank videos settle nothing.
        misfit = float((errors**2).sum() / ((usual_errors**2).sum() / DRAWS + 1))
        if not 1 / WORST_MISFIT < misfit < WORST_MISFIT:
            return misfit, list(range(16))
        errors -= usual_errors.mean(axis=0)  # cancels the mean-field approximation's bias

        def beaten(other: Integers, count: int) -> bool:
            # Regress the errors on the change that `other` makes, in the first `count` videos.
            guess = np.append(BITS[other], sharpness)
            change = self.expect(guess, everything[:count]) - expected[:count]
            products = change * errors[:count]
            upper = products.sum() + STANDARD_ERRORS * np.linalg.norm(products)
            return upper + 1 < FURTHEST * (change**2).sum()

        rivals = list(neighbours(table))
        for count in (2, 10, len(everything)):  # most neighbours need only a video or two
            rivals = [other for other in rivals if not beaten(other, count)]
        return misfit, [s for s in range(16) if any(other[s] != table[s] for other in rivals)]

    def improved(self, guess: Floats, chosen: Integers, last: int, damping: float) -> Floats:
        """One Gauss-Newton step: down the gradient, corrected for the error's curvature."""
        gradient = np.mean([self.gradient(guess, video, last) for video in chosen], axis=0)
        curvature = self.curvature(guess, chosen[:CURVATURE_VIDEOS], last)
        root = np.linalg.cholesky(curvature + damping * (curvature.trace() + 1) * np.eye(UNKNOWNS))
        # The least of the error's quadratic approximation, with every number from 0 to 1.
        target = root.T @ guess - np.linalg.solve(root, gradient)
        return lsq_linear(root.T, target, bounds=(0, 1), method="bvls").x


def fit_law(
    videos: Frames, form: Form, start: Floats = BITS, damping: float = DAMPING
) -> LearnedLaw:
    """Fit three videos in four from the chances `start`, round, and judge on the other videos."""
    held_out = np.arange(len(videos)) % 4 == 0
    training = Evidence(videos[~held_out], form)
    rng = np.random.default_rng(0)
    guesses = [np.append(start, 0)]
    for last, count in SCHEDULE:
        chosen = rng.permutation(len(training.videos))[:count]
        guesses.append(training.improved(guesses[-1], chosen, last, damping))
    history = np.array(guesses)[:, :ENTRIES].reshape(-1, 16, 4)
    table = (history[-1] > 0.5) @ VALUES  # each chance, rounded to a bit
    misfit, unsettled = Evidence(videos[held_out], form).judge(table, guesses[-1][ENTRIES])
    return LearnedLaw(table, not unsettled, misfit, unsettled, history)


def learn_law(videos: ArrayLike, block: int = 4) -> LearnedLaw:
    """Learn a gas's collision table from its videos.

    The fit is given the form of the world: four streams that each move one site in a micro-step, on
    a torus without walls, with two micro-steps to a frame. It is told nothing of the collision. It
    starts from a gas that has none, and every fourth video is held out to judge the result.

    Parameters
    ----------
    videos : array of int
        Particle counts, (videos, frames, h, w): at least two videos, of which the first four frames
        are used. Each must start at rest, with every direction equally likely. A frame may hold
        2¹⁶ pixels, and videos x h x w may be 2²¹.
    block : int
        The sites along the side of a pixel, up to 8.

    Returns
    -------
    LearnedLaw
        The `table`, whether it is `found`, and `evolve`, which runs a gas by it.
    """
    block = whole("block", block, 1, MAX_MODEL_BLOCK)
    counts = as_values("videos", videos)
    if counts.ndim != 4 or len(counts) < 2 or counts.shape[1] < FRAMES:
        raise InputError(
            "videos must have shape (videos, frames, rows, columns), with at least 2 videos and "
            f"{FRAMES} frames (got {counts.shape})."
        )
    if counts[0, 0].size > MOST_PIXELS or counts[:, 0].size > MOST_PIXELS_IN_ALL:
        raise InputError(
            f"videos has shape {counts.shape}; the limit is {MOST_PIXELS:,} for rows x columns, "
            f"and {MOST_PIXELS_IN_ALL:,} for videos x rows x columns."
        )
    return fit_law(as_counts("videos", counts, block)[:, :FRAMES], Form(block))
