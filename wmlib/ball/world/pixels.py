"""The pixel instrument: where a frame's ball is, and what its coat says."""

from typing import Any

import numpy as np

from wmlib.arrays import Floats
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_frames
from wmlib.ball.world.box import SIZE, Frames
from wmlib.compiled import kernel

RED_FLOOR, RED_CAP = 80, 60
FRAMES_A_CALL = 8000  # 100 MB


def centroid(frames: Any) -> Floats:
    """The ball's centre (..., 2), weighing each pixel by its red above 80. NaN if there is none."""
    pixels = as_frames(frames)
    flat = np.require(pixels.reshape(-1, SIZE, SIZE * 3), requirements=["C", "W"])
    return _centroids(flat).reshape(*pixels.shape[:-3], 2)


@kernel
def _centroids(frames: Frames) -> Floats:
    centres = np.full((len(frames), 2), np.nan)
    for n in range(len(frames)):
        total = across = down = 0
        for row in range(SIZE):
            for column in range(SIZE):
                weight = min(max(frames[n, row, 3 * column] - RED_FLOOR, 0), RED_CAP)
                total, across, down = total + weight, across + weight * column, down + weight * row
        if total >= RED_CAP:  # less than one pixel's worth is no ball
            centres[n] = (across / total + 0.5) / SIZE, 1 - (down / total + 0.5) / SIZE
    return centres


def apparent_mass(frames: Any, centres: Floats | None = None) -> Floats:
    """The mass (...) whose coat is nearest the colour at the ball's centre. NaN with no ball."""
    pixels = as_frames(frames)
    flat = pixels.reshape(-1, SIZE, SIZE, 3)
    # Each frame is scored against every coat, which for many frames at once would take gigabytes.
    places = centroid(flat) if centres is None else centres.reshape(-1, 2)
    groups = (np.split(x, range(FRAMES_A_CALL, len(x), FRAMES_A_CALL)) for x in (flat, places))
    return np.concatenate(list(map(_nearest_mass, *groups))).reshape(pixels.shape[:-3])


def _nearest_mass(flat: Frames, centres: Floats) -> Floats:
    x, y = centres.T
    near = np.arange(-2, 3)
    rows, columns = (
        np.clip(np.nan_to_num(at * SIZE).astype(int)[:, None] + near, 0, SIZE - 1)
        for at in (1 - y, x)
    )
    patch = flat[np.arange(len(flat))[:, None, None], rows[:, :, None], columns[:, None, :]]
    masses = np.geomspace(*box.PAINTABLE, 1000)
    coats = box.colour(masses).astype(np.float32)
    scores = 2 * patch.mean(axis=(1, 2), dtype=np.float32) @ coats.T - (coats**2).sum(axis=1)
    best = scores >= scores.max(axis=1, keepdims=True, initial=-np.inf) - 0.1  # coats repeat
    return np.where(np.isnan(x), np.nan, best @ masses / best.sum(axis=1))


def paddle(frames: Frames) -> Floats:
    """The paddle's x, from the blue that the red does not explain in the bottom row."""
    row = frames[..., -1, :, :].astype(float) - box.BACKGROUND
    weights = np.where((row[..., 2] > 2 * row[..., 0]) & (row[..., 2] > 12), row[..., 2], 0) + 1e-9
    return weights @ (np.arange(SIZE) + 0.5) / SIZE / weights.sum(axis=-1)
