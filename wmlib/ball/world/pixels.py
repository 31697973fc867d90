"""Reading a frame, true or predicted: where its ball and paddle are, and the ball's mass.

A frame is a 64 x 64 RGB picture of a ball above a blue paddle, and the ball runs from yellow when
light to purple when heavy. These readings need no training, since every ball is bright in the red
channel, and nothing else is. Positions are in box widths, with y up. In shapes, N counts frames.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Floats
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_frames
from wmlib.ball.world.box import SIZE, Frames
from wmlib.compiled import kernel

RED_FLOOR = 80  # neither the paddle nor the background has more red than this
RED_CAP = 60  # a pixel whose red is this far above the floor counts as wholly ball
FRAMES_A_CALL = 8000  # how many frames are worked on at once: 100 MB


def centroid(frames: ArrayLike) -> Floats:
    """Find the centre of the ball, as the centre of each frame's bright red.

    Parameters
    ----------
    frames : array of shape (..., 64, 64, 3)
        Whole numbers from 0 to 255.

    Returns
    -------
    array of shape (..., 2)
        The ball's x and y in box widths, with y up. Both are NaN if a frame has no ball.
    """
    pixels = as_frames(frames)
    flat = np.require(pixels.reshape(-1, SIZE, SIZE * 3), requirements=["C", "W"])
    return _centroids(flat).reshape(*pixels.shape[:-3], 2)


@kernel
def _centroids(frames: Frames) -> Floats:
    """The balls' x and y, (N, 2), in frames (N, 64, 64 x 3) whose rows are flattened."""
    centres = np.full((len(frames), 2), np.nan)
    for n in range(len(frames)):
        total = across = down = 0
        for row in range(SIZE):
            for column in range(SIZE):
                weight = min(max(frames[n, row, 3 * column] - RED_FLOOR, 0), RED_CAP)
                total += weight
                across += weight * column
                down += weight * row
        if total >= RED_CAP:  # less than one pixel's worth is no ball
            centres[n] = (across / total + 0.5) / SIZE, 1 - (down / total + 0.5) / SIZE
    return centres


def apparent_mass(frames: ArrayLike, centres: Floats | None = None) -> Floats:
    """Read the ball's mass from its colour.

    Parameters
    ----------
    frames : array of shape (..., 64, 64, 3)
        Whole numbers from 0 to 255.
    centres : array of shape (..., 2) or None
        Where each ball is, if that is known. By default `centroid` finds it.

    Returns
    -------
    array of shape (...)
        The mass whose colour is nearest to that at the ball's centre, or NaN if there is no ball.
    """
    pixels = as_frames(frames)
    flat = pixels.reshape(-1, SIZE, SIZE, 3)
    centres = centroid(flat) if centres is None else centres.reshape(-1, 2)
    masses = np.empty(len(flat))
    # Each frame is compared with 1,000 colours, which for many frames at once would take gigabytes.
    for start in range(0, len(flat), FRAMES_A_CALL):
        group = slice(start, start + FRAMES_A_CALL)
        masses[group] = _nearest_mass(flat[group], centres[group])
    return masses.reshape(pixels.shape[:-3])


def _around(position: Floats) -> np.ndarray:
    """The five rows or columns (N, 5) nearest to positions (N,) from 0 to 1."""
    middle = np.nan_to_num(position * SIZE).astype(int)
    return np.clip(middle[:, None] + np.arange(-2, 3), 0, SIZE - 1)


def _nearest_mass(frames: Frames, centres: Floats) -> Floats:
    """The mass (N,) whose colour is nearest to the mean of the 5 x 5 pixels round each centre."""
    x, y = centres.T
    each_frame = np.arange(len(frames))[:, None, None]
    rows = _around(1 - y)[:, :, None]
    columns = _around(x)[:, None]
    patches = frames[each_frame, rows, columns]  # (N, 5, 5, 3)
    seen = patches.mean(axis=(1, 2), dtype=np.float32)
    masses = np.geomspace(*box.PAINTABLE, 1000)
    colours = box.colour(masses).astype(np.float32)
    # Minus the squared distance to each colour, up to a constant for each frame.
    closeness = 2 * seen @ colours.T - (colours**2).sum(axis=1)
    # Neighbouring masses round to the same colour, so take the mean of those that tie. The 0.1
    # allows for float32's rounding.
    nearest = closeness >= closeness.max(axis=1, keepdims=True) - 0.1
    return np.where(np.isnan(x), np.nan, nearest @ masses / nearest.sum(axis=1))


def paddle_blue(frames: Frames) -> Floats:
    """The paddle's blue in each pixel of the bottom row, (..., 64), of frames (..., 64, 64, 3)."""
    bottom_row = frames[..., -1, :, :].astype(float) - box.BACKGROUND
    red = bottom_row[..., 0]
    blue = bottom_row[..., 2]
    # A purple ball is blue too, but it has nearly as much red. Blue of 12 or less counts as noise.
    return np.where((blue > 2 * red) & (blue > 12), blue, 0)


def paddle(frames: Frames) -> Floats:
    """The paddle's x in frames (..., 64, 64, 3): the centre of the blue in the bottom row."""
    weights = paddle_blue(frames) + 1e-9  # so that the result is 0.5 if there is no paddle
    return weights @ (np.arange(SIZE) + 0.5) / SIZE / weights.sum(axis=-1)
