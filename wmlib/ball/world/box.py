"""The box: a ball, a paddle and four walls, stepped and drawn in Numba.

Explained in the chapter "The world". Lengths are in box widths, with y up, and times in frames.
"""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wmlib.arrays import Booleans, Floats, Integers, as_numbers
from wmlib.compiled import inlined, kernel
from wmlib.errors import InputError
from wmlib.parameters import validated

Frames = NDArray[np.uint8]

# In v2 mass sets speed and english. In v1 it is always 1. In "english" it sets english alone.
World = Literal["v1", "v2", "english"]

SIZE = 64
RADIUS = 0.08
SPEED = 0.022  # at mass 1
PADDLE_WIDTH, PADDLE_HEIGHT, PADDLE_SPEED = 0.26, 0.045, 0.030
ENGLISH = 0.35
LEAST_CLIMB = 0.15  # after a contact, |vy| is at least this share of the speed
SUBSTEPS = 4
LEFT, STAY, RIGHT = 0, 1, 2
FOLLOW = 3  # in a plan only: becomes whichever action moves the paddle towards the ball
X, Y, VX, VY, PADDLE = range(5)  # the columns of a state

MASSES = (0.5, 2.0)
BAND = (0.85, 1.2)
PAINTABLE = (0.42, 2.6)  # how far the colour law extends before a channel leaves 0-255
LIGHT, RED, HEAVY = (250, 220, 80), (235, 90, 70), (150, 40, 200)
PADDLE_COLOUR = (70, 150, 235)
BACKGROUND = (18, 18, 22)


def colour(mass: ArrayLike) -> Frames:
    """The coat of a ball of this mass, (..., 3): piecewise linear in log mass."""
    masses = as_numbers("mass", mass).astype(float)
    if not np.all((masses >= PAINTABLE[0]) & (masses <= PAINTABLE[1])):
        raise InputError(
            f"mass must lie between {PAINTABLE[0]} and {PAINTABLE[1]} to have a colour"
        )
    octaves = np.log2(masses)[..., None]
    end = np.where(octaves < 0, LIGHT, HEAVY)
    return np.rint(RED + np.abs(octaves) * (end - RED)).astype(np.uint8)


@validated
def speed(mass: ArrayLike, world: World = "v2") -> Floats:
    """The law: the distance that a ball of this mass travels in a frame."""
    masses = as_numbers("mass", mass).astype(float)
    if not np.all((masses > 0) & np.isfinite(masses)):
        raise InputError("mass must be finite and above zero")
    return SPEED / masses if world == "v2" else np.full_like(masses, SPEED)


@inlined
def _mirror(position: float, velocity: float) -> tuple[float, float]:
    if position < RADIUS:
        return 2 * RADIUS - position, abs(velocity)
    if position > 1 - RADIUS:
        return 2 * (1 - RADIUS) - position, -abs(velocity)
    return position, velocity


@inlined
def _rebound(vx: float, vy: float, nx: float, ny: float, english: float) -> tuple[float, float]:
    """The velocity after touching the paddle where its normal is (nx, ny)."""
    pace = math.hypot(vx, vy)
    inward = min(vx * nx + vy * ny, 0.0)
    vx, vy = vx - 2 * inward * nx + english, vy - 2 * inward * ny
    climb = max(abs(vy) / max(math.hypot(vx, vy), 1e-300), LEAST_CLIMB)
    across = math.sqrt(max(1 - climb**2, 0.0))
    return math.copysign(pace * across, vx), math.copysign(pace * climb, vy)


@kernel
def run(start: Floats, mass: Floats, plan: Integers) -> tuple[Floats, Integers, Booleans]:
    """Play plans (E, T) from states (E, 5): states (E, T + 1, 5), actions and contacts (E, T)."""
    episodes, steps = plan.shape
    states = np.empty((episodes, steps + 1, 5))
    actions = plan.copy()
    contacts = np.zeros((episodes, steps), np.bool_)
    half = PADDLE_WIDTH / 2
    for e in range(episodes):
        x, y, vx, vy, paddle = start[e]
        states[e, 0] = start[e]
        for t in range(steps):
            if plan[e, t] == FOLLOW:
                gap = x - paddle
                actions[e, t] = STAY if abs(gap) <= PADDLE_SPEED / 2 else RIGHT if gap > 0 else LEFT
            push = (actions[e, t] - STAY) * PADDLE_SPEED / SUBSTEPS
            for _ in range(SUBSTEPS):
                before, paddle = paddle, min(max(paddle + push, half), 1 - half)
                x, vx = _mirror(x + vx / SUBSTEPS, vx)
                y, vy = _mirror(y + vy / SUBSTEPS, vy)
                # The ball's centre is always above the paddle, so the nearest point is on its top.
                nearest = min(max(x, paddle - half), paddle + half)
                dx, dy = x - nearest, y - PADDLE_HEIGHT
                if dx * dx + dy * dy < RADIUS**2:
                    distance = math.hypot(dx, dy)
                    nx, ny = dx / distance, dy / distance
                    x = min(max(nearest + RADIUS * nx, RADIUS), 1 - RADIUS)  # a wall never yields
                    y = PADDLE_HEIGHT + RADIUS * ny
                    english = ENGLISH * (paddle - before) * SUBSTEPS / mass[e]
                    vx, vy = _rebound(vx, vy, nx, ny, english)
                    contacts[e, t] = True
            states[e, t + 1] = x, y, vx, vy, paddle
    return states, actions, contacts


@inlined
def _coverage(inside: float) -> float:
    return min(max(0.5 + inside, 0.0), 1.0)


@inlined
def _span(centre: float, reach: float) -> tuple[int, int]:
    """The pixels that a shape can touch along one axis."""
    return max(int(centre - reach - 0.5), 0), min(int(centre + reach + 0.5) + 1, SIZE)


@inlined
def _paddle_coverage(row: int, column: int, centre: float) -> float:
    half_height = PADDLE_HEIGHT * SIZE / 2
    across = _coverage(PADDLE_WIDTH * SIZE / 2 - abs(column + 0.5 - centre))
    return across * _coverage(half_height - abs(SIZE - row - 0.5 - half_height))


@inlined
def _paint(pixels: Frames, at: int, paddle: float, ball: float, coat: Frames) -> None:
    for c in range(3):
        under = BACKGROUND[c] + paddle * (PADDLE_COLOUR[c] - BACKGROUND[c])
        pixels[3 * at + c] = np.uint8(np.rint(under + ball * (coat[c] - under)))


@kernel
def draw(states: Floats, coats: Frames) -> Frames:
    """States (N, 5) with their balls' colours (N, 3) as frames (N, 64, 64, 3)."""
    frames = np.empty((len(states), SIZE * SIZE * 3), np.uint8)
    empty = np.empty((SIZE * SIZE, 3), np.uint8)
    for c in range(3):
        empty[:, c] = BACKGROUND[c]
    blank = empty.reshape(-1)
    for n in range(len(states)):
        pixels, coat = frames[n], coats[n]
        for i in range(SIZE * SIZE * 3):  # a plain loop compiles to a copy; a slice does not
            pixels[i] = blank[i]
        paddle = states[n, PADDLE] * SIZE
        for row in range(_span(SIZE, PADDLE_HEIGHT * SIZE)[0], SIZE):
            for column in range(*_span(paddle, PADDLE_WIDTH * SIZE / 2)):
                _paint(pixels, row * SIZE + column, _paddle_coverage(row, column, paddle), 0, coat)
        x, y = states[n, X] * SIZE, (1 - states[n, Y]) * SIZE
        for row in range(*_span(y, RADIUS * SIZE)):
            for column in range(*_span(x, RADIUS * SIZE)):
                distance = math.sqrt((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2)
                ball = _coverage(RADIUS * SIZE - distance)
                if ball > 0:
                    under = _paddle_coverage(row, column, paddle)
                    _paint(pixels, row * SIZE + column, under, ball, coat)
    return frames.reshape(-1, SIZE, SIZE, 3)
