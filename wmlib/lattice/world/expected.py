"""The film that a law expects, and its gradient. See the chapter "The word comes back".

The gas lives on a grid of H x W *sites*. Each has four bits, or *channels*, for a particle heading
east, north, west and south. A micro-step collides the particles at each site, and then streams them
one site along. A frame, (h, w), holds the *count* of particles in each square *block* of sites.

In place of each bit we follow the chance that it is set: float32 (4, H, W). The four bits of a site
are taken to be independent, which physicists call the mean-field approximation.

A collision *table* is float32 (16, 4) here: for each of a site's 16 states, the chance that each of
its bits is set afterwards. A table of None stands for the true law, whose formula is faster.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

import numpy as np
from numba.extending import register_jitable

from wmlib.arrays import Booleans, Floats, Integers
from wmlib.compiled import kernel
from wmlib.lattice.world.camera import STEPS_PER_FRAME

helper = register_jitable(forceinline=True)  # a loop that makes a call cannot be vectorised

ONE = cast(float, np.float32(1))  # a plain 1 would make the compiled loops work in float64
BITS = (np.arange(16)[:, None] >> np.arange(4) & 1).astype(np.float32)  # of each state, (16, 4)
CLEAR = 1 - BITS.T  # (4, 16)
MOVES = ((0, 1), (-1, 0), (0, -1), (1, 0))  # (down, right) for east, north, west and south
NO_WALLS = np.empty((0, 2), np.int64)
NOTHING = np.empty((0, 0, 0), np.float32)  # for a run that keeps no states, or no frames
MOST_KEPT = 16  # micro-steps: a run that is no longer keeps every state

Moves = tuple[tuple[int, int], ...]
Planes = tuple[Floats, ...]  # one for each channel, flattened to (H * W,)
Vector = tuple[float, ...]  # 4 numbers. Tuples stay in registers, so a loop can be vectorised
Matrix = tuple[Vector, ...]  # 4 x 4
Cube = tuple[Matrix, ...]  # a table, as 4 x 4 x 4 numbers


class Form(NamedTuple):
    """All that there is to know of a gas and its camera, apart from the collision.

    Parameters
    ----------
    block : int
        The sites along the side of a pixel.
    micro_steps : int
        Between one frame and the next.
    moves : four pairs of int
        Each channel's step, down and right. It is at most one site each way.
    """

    block: int = 4
    micro_steps: int = STEPS_PER_FRAME
    moves: Moves = MOVES


USUAL = Form()


@helper
def _planes(state: Floats) -> Planes:
    return state[0], state[1], state[2], state[3]


@helper
def _site(planes: Planes, i: int) -> Vector:
    return planes[0][i], planes[1][i], planes[2][i], planes[3][i]


@helper
def _set_site(planes: Planes, i: int, values: Vector) -> None:
    planes[0][i], planes[1][i], planes[2][i], planes[3][i] = values


# The true law's collision, at one site.


@helper
def _collide_head_on(site: Vector) -> Vector:
    e, n, w, s = site
    # The chance that an east-west pair turns, less the chance that a north-south pair does.
    turned = e * w * (ONE - n - s) - n * s * (ONE - e - w)
    return e - turned, n + turned, w - turned, s + turned


@helper
def _pull_back_head_on(site: Vector, later: Vector) -> Vector:
    """The gradient before a collision at `site`, from the gradient `later`, after it."""
    e, n, w, s = site
    east, north, west, south = later
    gain = north + south - east - west  # from one more turn
    return (
        east + gain * (w * (ONE - n - s) + n * s),
        north - gain * (s * (ONE - e - w) + e * w),
        west + gain * (e * (ONE - n - s) + n * s),
        south - gain * (n * (ONE - e - w) + e * w),
    )


# A collision by any table, at one site. A state is split into its two low bits (east and north) and
# its two high bits, so that a sum over the 16 states becomes a product, high @ matrix @ low.


@helper
def _pair(first: float, second: float) -> Vector:
    """The chances that two bits are 00, 10, 01 and 11."""
    both = first * second
    return ONE - first - second + both, first - both, second - both, both


@helper
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@helper
def _times(matrix: Matrix, v: Vector) -> Vector:
    return _dot(matrix[0], v), _dot(matrix[1], v), _dot(matrix[2], v), _dot(matrix[3], v)


@helper
def _times_each(cube: Cube, v: Vector) -> Matrix:
    return _times(cube[0], v), _times(cube[1], v), _times(cube[2], v), _times(cube[3], v)


def _as_cube(table: Floats) -> Cube:
    """A table's 64 values, in order, as four matrices."""
    return tuple(tuple(map(tuple, matrix)) for matrix in table.reshape(4, 4, 4))


@helper
def _collide_by_table(site: Vector, cube: Cube) -> Vector:
    """`cube` is indexed by channel, high bits and low bits."""
    e, n, w, s = site
    return _times(_times_each(cube, _pair(e, n)), _pair(w, s))


@helper
def _pull_back_by_table(site: Vector, later: Vector, cube: Cube) -> Vector:
    """`cube` is indexed by high bits, low bits and channel."""
    e, n, w, s = site
    worth = _times_each(cube, later)  # the gradient with respect to each state's chance
    high = _pair(w, s)
    by_high = _times(worth, _pair(e, n))
    return (  # each tuple is a derivative of `_pair`
        _dot(high, _times(worth, (n - ONE, ONE - n, -n, n))),
        _dot(high, _times(worth, (e - ONE, -e, ONE - e, e))),
        _dot(by_high, (s - ONE, ONE - s, -s, s)),
        _dot(by_high, (w - ONE, -w, ONE - w, w)),
    )


# Collisions at every site, in place. Each loop is a function, or it would not be vectorised.


@register_jitable
def _collide(planes: Planes, cube: Cube | None, before: Planes | None) -> None:
    """Collide, and keep a copy of the earlier chances in `before` if it is given."""
    for i in range(len(planes[0])):
        site = _site(planes, i)
        if before is not None:
            _set_site(before, i, site)
        if cube is None:
            _set_site(planes, i, _collide_head_on(site))
        else:
            _set_site(planes, i, _collide_by_table(site, cube))


@register_jitable
def _pull_back(before: Planes, gradient: Planes, cube: Cube | None) -> None:
    for i in range(len(before[0])):
        site = _site(before, i)
        later = _site(gradient, i)
        if cube is None:
            _set_site(gradient, i, _pull_back_head_on(site, later))
        else:
            _set_site(gradient, i, _pull_back_by_table(site, later, cube))


@register_jitable(fastmath=True)  # lets the sums be taken in any order, and so be vectorised
def _add_table_gradient(before: Planes, gradient: Planes, total: Floats) -> None:
    """Add to `total`, (16, 4), each state's chance times the gradient after the collision."""
    for state in range(16):
        clear = _site(_planes(CLEAR), state)
        east = north = west = south = np.float32(0)
        for i in range(len(before[0])):
            e, n, w, s = _site(before, i)
            # A bit is as it is in `state` with chance p if that is set, and |p - 1| if not.
            chance = abs((e - clear[0]) * (n - clear[1]) * (w - clear[2]) * (s - clear[3]))
            east += chance * gradient[0][i]
            north += chance * gradient[1][i]
            west += chance * gradient[2][i]
            south += chance * gradient[3][i]
        for channel, value in enumerate((east, north, west, south)):
            total[state, channel] += value


class Tapes(NamedTuple):
    """A state whose channels are each a window on a longer tape.

    To stream a channel we move its window, and copy only what wraps round the torus. A micro-step
    then works in place, and needs one state's worth of cache.
    """

    values: Floats  # (4, length)
    starts: Integers  # of the four windows
    sites: int  # H * W
    width: int  # W


def _on_tapes(chances: Floats | Booleans, steps: int) -> Tapes:
    """Chances (4, H, W) or (1, H, W), with room for `steps` micro-steps either way."""
    _, height, width = chances.shape
    sites = height * width
    margin = steps * (width + 1)
    values = np.empty((4, sites + 2 * margin), np.float32)
    values[:, margin : margin + sites] = chances.reshape(-1, sites)
    return Tapes(values, np.full(4, margin), sites, width)


def _off_tapes(tapes: Tapes) -> Floats:
    return np.concatenate(_windows(tapes)).reshape(4, -1, tapes.width)


@helper
def _windows(tapes: Tapes) -> Planes:
    """Views of the four channels, as they stand."""
    values, starts, sites, _ = tapes
    return (
        values[0, starts[0] :][:sites],
        values[1, starts[1] :][:sites],
        values[2, starts[2] :][:sites],
        values[3, starts[3] :][:sites],
    )


@helper
def _stream(tapes: Tapes, moves: Moves, sign: int) -> None:
    """Move each channel one step, or one step back if `sign` is -1."""
    values, starts, sites, width = tapes
    for channel in range(4):
        down = sign * moves[channel][0]
        right = sign * moves[channel][1]
        tape = values[channel]
        start = starts[channel] - right
        if right:  # the site at one end of each row has slid into the next row
            for row in range(sites // width):
                i = start + row * width if right == 1 else start + sites - 1 - row * width
                tape[i] = tape[i + right * width]
        if down:  # and one row has slid off the top or the bottom
            first = start - width if down == 1 else start + sites
            for i in range(first, first + width):
                tape[np.uint64(i)] = tape[np.uint64(i + down * sites)]
        starts[channel] = start - down * width


@helper
def _bounce(tapes: Tapes, walls: Integers) -> None:
    """Send what has streamed into a wall back where it came from, turned round."""
    planes = _windows(tapes)
    width = tapes.width
    for y, x in walls:
        for channel, (down, right) in enumerate(MOVES):
            behind = ((y - down) * width + (x - right) % width) % tapes.sites
            opposite = channel ^ 2
            planes[opposite][behind] += planes[channel][y * width + x]
            planes[channel][y * width + x] = 0


@kernel
def _sum_into(planes: Planes | Floats, counts: Floats, block: int) -> None:
    """Add flattened `planes`, summed over each block, to `counts` (h, w)."""
    width = counts.shape[1] * block
    row = np.empty(width, np.float32)
    for y in range(len(counts)):
        row[:] = 0
        for i in range(len(planes) * block):
            line = planes[i // block][(y * block + i % block) * width :]
            for x in range(width):
                row[x] += line[x]
        for i in range(block):
            for x in range(counts.shape[1]):
                counts[y, x] += row[np.uint64(x * block + i)]  # unsigned, so that it vectorises


def summed(chances: Floats, block: int) -> Floats:
    """The expected count in each block, (h, w), of planes (C, H, W)."""
    planes, height, width = chances.shape
    counts = np.zeros((height // block, width // block), np.float32)
    _sum_into(chances.reshape(planes, -1), counts, block)
    return counts


def spread(values: Floats | Booleans, block: int) -> Floats:
    """A value for each block, (..., h, w), as one for each of its sites."""
    return values.astype(np.float32).repeat(block, axis=-1).repeat(block, axis=-2)


@kernel
def _run_forward(
    gas: Tapes,
    steps: int,
    cube: Cube | None,
    form: Form,
    walls: Integers,
    kept: Floats,
    every: int,
    frames: Floats,
) -> None:
    """Take `steps` micro-steps, and add the run's last frames to `frames` (K, h, w).

    The state before each step that is a multiple of `every` goes in `kept`, if that has room.
    """
    for step in range(steps):
        place, since = divmod(step, every)
        if since == 0 and place < len(kept):
            _collide(_windows(gas), cube, _planes(kept[place]))
        else:
            _collide(_windows(gas), cube, None)
        _stream(gas, form.moves, 1)
        _bounce(gas, walls)
        frames_left, steps_left = divmod(steps - 1 - step, form.micro_steps)
        if steps_left == 0 and frames_left < len(frames):
            _sum_into(_windows(gas), frames[-1 - frames_left], form.block)


@kernel
def _run_back(
    gradient: Tapes,
    history: Floats,
    steps_after: int,
    cube: Cube | None,
    form: Form,
    slopes: Floats,
    table_gradient: Floats,
) -> None:
    """Take `gradient` back through the states in `history`, and add to `table_gradient`.

    The film ends `steps_after` steps later. `slopes` (K, H * W) is the gradient at its last frames.
    """
    for back in range(len(history)):
        frames_left, steps_left = divmod(steps_after + back, form.micro_steps)
        if steps_left == 0 and frames_left < len(slopes):
            slope = slopes[-1 - frames_left]
            for plane in _windows(gradient):
                for i in range(gradient.sites):
                    plane[i] += slope[i]
        _stream(gradient, form.moves, -1)
        before = _planes(history[-1 - back])
        if cube is not None:
            _add_table_gradient(before, _windows(gradient), table_gradient)
        _pull_back(before, _windows(gradient), cube)


class ExpectedFilm:
    """The last frames of a film, as a function of its start and its table, with their gradients.

    The gradient needs the chances at every micro-step. A long film keeps only a checkpoint at the
    start of each segment, and runs each segment again, so memory grows as the root of its length.

    Parameters
    ----------
    last : int
        The number of the film's last frame.
    seen : int
        How many frames to return, ending with that one.
    shape : (int, int)
        A frame's rows and columns.
    form : Form
        The size of a block, the micro-steps to a frame, and the channels' directions.
    """

    def __init__(self, last: int, seen: int, shape: tuple[int, ...], form: Form = USUAL) -> None:
        self.form = form
        self.shape = (seen, *shape)
        self.sees_start = seen > last
        self.steps = last * form.micro_steps
        self.every = math.isqrt(self.steps) if self.steps > MOST_KEPT else 1
        state = (4, math.prod(shape) * form.block**2)
        self.checkpoints = np.empty((math.ceil(self.steps / self.every), *state), np.float32)
        self.history = np.empty((self.every, *state), np.float32)

    def forward(self, start: Floats, table: Floats | None = None) -> Floats:
        """Predict the frames.

        Parameters
        ----------
        start : array
            The chances at frame 0: (4, H, W), or (1, H, W) if they are the same in each channel.
        table : array of float32, optional
            (16, 4): the chance that each bit is set after a collision in each state. The default
            is the true law.

        Returns
        -------
        array
            The expected counts, (seen, h, w).
        """
        self.cube = None if table is None else _as_cube(table.T)
        self.table = table
        gas = _on_tapes(start, self.steps)
        frames = np.zeros(self.shape, np.float32)
        if self.sees_start:
            _sum_into(_windows(gas), frames[0], self.form.block)
        _run_forward(
            gas, self.steps, self.cube, self.form, NO_WALLS, self.checkpoints, self.every, frames
        )
        return frames

    def _segments(self, width: int) -> Iterator[tuple[Floats, int]]:
        """From the end back, each segment's states, and how many steps follow it."""
        if self.every == 1:
            yield self.checkpoints, 0
            return
        for first in reversed(range(0, self.steps, self.every)):
            steps = min(self.every, self.steps - first)
            gas = _on_tapes(self.checkpoints[first // self.every].reshape(4, -1, width), steps)
            _run_forward(gas, steps, self.cube, self.form, NO_WALLS, self.history, 1, NOTHING)
            yield self.history[:steps], self.steps - first - steps

    def backward(self, slopes: Floats) -> tuple[Floats, Floats]:
        """Take a loss's gradient back through the latest `forward`.

        Parameters
        ----------
        slopes : array
            The gradient with respect to the frames, (seen, h, w).

        Returns
        -------
        by_start, by_table : array
            The gradients with respect to the start, (4, H, W), and the table, (16, 4).
        """
        on_sites = spread(slopes, self.form.block)
        flat = on_sites.reshape(len(slopes), -1)
        cube = None if self.table is None else _as_cube(self.table)
        gradient = _on_tapes(np.zeros_like(on_sites[:1]), self.steps)
        table_gradient = np.zeros((16, 4))
        for history, steps_after in self._segments(gradient.width):
            _run_back(gradient, history, steps_after, cube, self.form, flat, table_gradient)
        start_gradient = _off_tapes(gradient)
        if self.sees_start:
            start_gradient += on_sites[0]
        return start_gradient, table_gradient


def advance(
    chances: Floats | Booleans, walls: Integers, table: Floats | None, steps: int = STEPS_PER_FRAME
) -> Floats:
    """The chances some micro-steps later. `walls` lists the row and column of each wall site."""
    cube = None if table is None else _as_cube(table.T)
    gas = _on_tapes(chances, steps)
    _run_forward(gas, steps, cube, USUAL, walls, NOTHING, 1, NOTHING)
    return _off_tapes(gas)
