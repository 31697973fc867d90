"""The physics of a ball and a paddle in a box, and the drawing of its frames, compiled by Numba.

The box is a unit square with y up, and the paddle slides along its floor. Lengths are in box
widths, and times in frames. A *state* is five numbers: the ball's x, y, vx and vy, and the paddle's
x. A ball's mass sets its colour, its speed (heavier is slower), and its *english*: the sideways
push that it gets from a moving paddle. The chapter "The ball's world" explains it.
"""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wmlib.arrays import Booleans, Floats, Integers, as_numbers
from wmlib.compiled import inlined, kernel
from wmlib.errors import InputError
from wmlib.parameters import validated

Frames = NDArray[np.uint8]

# Three variants of the physics, all in use. In "v2", the usual one, mass sets both speed and
# english. In "v1" every mass is 1. In "english" masses vary, but every ball has the same speed.
World = Literal["v1", "v2", "english"]

SIZE = 64  # the side of a frame, in pixels
RADIUS = 0.08
SPEED = 0.022  # of a ball of mass 1
PADDLE_WIDTH = 0.26
PADDLE_HEIGHT = 0.045
PADDLE_SPEED = 0.030
ENGLISH = 0.35  # the share of the paddle's velocity that a ball of mass 1 gains from it
LEAST_CLIMB = 0.15  # after a contact, |vy| is at least this share of the speed
SUBSTEPS = 4  # of the physics, in each frame
LEFT, STAY, RIGHT = 0, 1, 2  # the actions, which move the paddle
FOLLOW = 3  # asks `run` for whichever action moves the paddle towards the ball
X, Y, VX, VY, PADDLE = range(5)  # the columns of a state
POSITION = slice(0, 2)  # the columns X and Y
VELOCITY = slice(2, 4)  # the columns VX and VY

MASSES = (0.5, 2.0)  # the range that training draws from
BAND = (0.85, 1.2)  # the "band": a range of masses that training leaves out, to test on
PAINTABLE = (0.42, 2.6)  # beyond these masses, a channel of the colour would leave 0-255
LIGHT = (250, 220, 80)  # yellow, at mass 0.5
RED = (235, 90, 70)  # at mass 1
HEAVY = (150, 40, 200)  # purple, at mass 2
PADDLE_COLOUR = (70, 150, 235)
BACKGROUND = (18, 18, 22)


def colour(mass: ArrayLike) -> Frames:
    """The colour of a ball: yellow at mass 0.5, red at 1 and purple at 2, linear in log mass.

    Parameters
    ----------
    mass : number or array
        Masses from 0.42 to 2.6.

    Returns
    -------
    uint8 array of shape (..., 3)
        Red, green and blue for each mass.
    """
    masses = as_numbers("mass", mass).astype(float)
    lightest, heaviest = PAINTABLE
    if not np.all((masses >= lightest) & (masses <= heaviest)):
        raise InputError(f"mass must lie between {lightest} and {heaviest} to have a colour")
    doublings = np.log2(masses)[..., None]
    towards = np.where(doublings < 0, LIGHT, HEAVY)
    return np.rint(RED + np.abs(doublings) * (towards - RED)).astype(np.uint8)


@validated
def speed(mass: ArrayLike, world: World = "v2") -> Floats:
    """The law of this world: a ball of mass m travels 0.022 / m box widths in a frame.

    Parameters
    ----------
    mass : number or array
        Masses above zero.
    world : "v2", "v1" or "english"
        The law holds in "v2". In the other two, every ball travels 0.022.

    Returns
    -------
    array
        The speed for each mass.
    """
    masses = as_numbers("mass", mass).astype(float)
    if not np.all((masses > 0) & np.isfinite(masses)):
        raise InputError("mass must be finite and above zero")
    return SPEED / masses if world == "v2" else np.full_like(masses, SPEED)


@inlined
def _mirror(position: float, velocity: float) -> tuple[float, float]:
    """The ball's position and velocity along one axis, reflected if it has passed a wall."""
    if position < RADIUS:
        return 2 * RADIUS - position, abs(velocity)
    if position > 1 - RADIUS:
        return 2 * (1 - RADIUS) - position, -abs(velocity)
    return position, velocity


@inlined
def _rebound(vx: float, vy: float, nx: float, ny: float, english: float) -> tuple[float, float]:
    """The velocity after touching the paddle, where its surface has the unit normal (nx, ny)."""
    ball_speed = math.hypot(vx, vy)
    # Reflect the part of the velocity that points into the paddle, and add the sideways push.
    inward = min(vx * nx + vy * ny, 0.0)
    vx = vx - 2 * inward * nx + english
    vy = vy - 2 * inward * ny
    # Keep the new direction, unless it is nearly flat, and restore the old speed.
    climb = max(abs(vy) / max(math.hypot(vx, vy), 1e-300), LEAST_CLIMB)
    across = math.sqrt(max(1 - climb**2, 0.0))
    return math.copysign(ball_speed * across, vx), math.copysign(ball_speed * climb, vy)


@kernel
def run(start: Floats, mass: Floats, plan: Integers) -> tuple[Floats, Integers, Booleans]:
    """Simulate E episodes for T steps, from states (E, 5), with masses (E,) and a plan (E, T).

    A plan holds actions, or FOLLOW. Returns the states (E, T + 1, 5), the actions that were taken
    (E, T), and whether the ball touched the paddle in each step (E, T).
    """
    episodes, steps = plan.shape
    states = np.empty((episodes, steps + 1, 5))
    actions = plan.copy()
    contacts = np.zeros((episodes, steps), np.bool_)
    half_width = PADDLE_WIDTH / 2
    for e in range(episodes):
        x, y, vx, vy, paddle = start[e]
        states[e, 0] = start[e]
        for t in range(steps):
            if plan[e, t] == FOLLOW:
                towards_ball = RIGHT if x > paddle else LEFT
                actions[e, t] = STAY if abs(x - paddle) <= PADDLE_SPEED / 2 else towards_ball
            slide = (actions[e, t] - STAY) * PADDLE_SPEED / SUBSTEPS
            for _ in range(SUBSTEPS):
                paddle_before = paddle
                paddle = min(max(paddle + slide, half_width), 1 - half_width)
                x, vx = _mirror(x + vx / SUBSTEPS, vx)
                y, vy = _mirror(y + vy / SUBSTEPS, vy)
                # The ball's centre is always above the paddle, so the nearest point is on its top.
                nearest_x = min(max(x, paddle - half_width), paddle + half_width)
                dx = x - nearest_x
                dy = y - PADDLE_HEIGHT
                if dx * dx + dy * dy < RADIUS**2:
                    distance = math.hypot(dx, dy)
                    nx = dx / distance
                    ny = dy / distance
                    # Move the ball out of the paddle along that normal, but never into a wall.
                    x = min(max(nearest_x + RADIUS * nx, RADIUS), 1 - RADIUS)
                    y = PADDLE_HEIGHT + RADIUS * ny
                    english = ENGLISH * (paddle - paddle_before) * SUBSTEPS / mass[e]
                    vx, vy = _rebound(vx, vy, nx, ny, english)
                    contacts[e, t] = True
            states[e, t + 1] = x, y, vx, vy, paddle
    return states, actions, contacts


# From here on, lengths are in pixels, and row 0 is the top of the frame.


@inlined
def _coverage(depth: float) -> float:
    """The share of a pixel that a shape covers, if the pixel's centre is `depth` inside it."""
    return min(max(0.5 + depth, 0.0), 1.0)


@inlined
def _span(centre: float, reach: float) -> tuple[int, int]:
    """The range of pixels that a shape can touch along one axis."""
    return max(int(centre - reach - 0.5), 0), min(int(centre + reach + 0.5) + 1, SIZE)


@inlined
def _paddle_coverage(row: int, column: int, centre: float) -> float:
    """The share of a pixel that the paddle covers, if the paddle's x is `centre`."""
    half_height = PADDLE_HEIGHT * SIZE / 2
    across = _coverage(PADDLE_WIDTH * SIZE / 2 - abs(column + 0.5 - centre))
    return across * _coverage(half_height - abs(SIZE - row - 0.5 - half_height))


@inlined
def _paint(pixels: Frames, pixel: int, paddle: float, ball: float, ball_colour: Frames) -> None:
    """Colour one pixel of a flattened frame. `paddle` and `ball` are the shares that they cover."""
    for c in range(3):
        under = BACKGROUND[c] + paddle * (PADDLE_COLOUR[c] - BACKGROUND[c])
        pixels[3 * pixel + c] = np.uint8(np.rint(under + ball * (ball_colour[c] - under)))


@kernel
def draw(states: Floats, colours: Frames) -> Frames:
    """States (N, 5) with their balls' colours (N, 3) as anti-aliased frames (N, 64, 64, 3)."""
    frames = np.empty((len(states), SIZE * SIZE * 3), np.uint8)
    blank = np.empty(SIZE * SIZE * 3, np.uint8)
    for c in range(3):
        blank[c::3] = BACKGROUND[c]
    for n in range(len(states)):
        pixels = frames[n]
        ball_colour = colours[n]
        for i in range(SIZE * SIZE * 3):  # a plain loop compiles to a fast copy; a slice does not
            pixels[i] = blank[i]
        paddle = states[n, PADDLE] * SIZE
        for row in range(*_span(SIZE, PADDLE_HEIGHT * SIZE)):
            for column in range(*_span(paddle, PADDLE_WIDTH * SIZE / 2)):
                under = _paddle_coverage(row, column, paddle)
                _paint(pixels, row * SIZE + column, under, 0, ball_colour)
        x = states[n, X] * SIZE
        y = (1 - states[n, Y]) * SIZE
        for row in range(*_span(y, RADIUS * SIZE)):
            for column in range(*_span(x, RADIUS * SIZE)):
                distance = math.sqrt((column + 0.5 - x) ** 2 + (row + 0.5 - y) ** 2)
                ball = _coverage(RADIUS * SIZE - distance)
                if ball > 0:
                    under = _paddle_coverage(row, column, paddle)
                    _paint(pixels, row * SIZE + column, under, ball, ball_colour)
    return frames.reshape(-1, SIZE, SIZE, 3)
