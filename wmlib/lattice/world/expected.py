"""The gas's law applied to chances, and its gradient. See the chapter "The word comes back".

Chances are float32 (4, H, W): how likely each bit is to be set. Bits are taken to be independent.
"""

import numpy as np

from wmlib.arrays import Floats, Integers
from wmlib.compiled import inlined, kernel
from wmlib.lattice.world.camera import STEPS_PER_FRAME

ONE = np.float32(1)


@inlined
def _site(chances: Floats, y: int, x: int) -> tuple[float, float, float, float]:
    return chances[0, y, x], chances[1, y, x], chances[2, y, x], chances[3, y, x]


@kernel
def micro_step(now: Floats, out: Floats) -> None:
    """Collide and stream. Each loop writes to one row, and takes no view, so that it vectorises."""
    _, height, width = now.shape
    turned = np.empty(width, np.float32)  # east-west pairs that turn, less north-south pairs
    for y in range(height):
        above, below = (y or height) - 1, (y + 1) % height
        for x in range(width):
            e, n, w, s = _site(now, y, x)
            turned[x] = e * w * (ONE - n - s) - n * s * (ONE - e - w)
        for x in range(width):
            out[1, above, x] = now[1, y, x] + turned[x]
        for x in range(width):
            out[3, below, x] = now[3, y, x] + turned[x]
        for x in range(width - 1):
            out[0, y, x + 1] = now[0, y, x] - turned[x]
        for x in range(width - 1):
            out[2, y, x] = now[2, y, x + 1] - turned[x + 1]
        out[0, y, 0], out[2, y, -1] = now[0, y, -1] - turned[-1], now[2, y, 0] - turned[0]


@kernel
def _pull_back(now: Floats, later: Floats, out: Floats) -> None:
    """From the gradient `later`, after a micro-step that began at `now`, the gradient before it."""
    _, height, width = now.shape
    east, west, gain = np.empty(width, "f4"), np.empty(width, "f4"), np.empty(width, "f4")
    for y in range(height):
        above, below = (y or height) - 1, (y + 1) % height
        for x in range(width - 1):
            east[x], west[x + 1] = later[0, y, x + 1], later[2, y, x]
        east[-1], west[0] = later[0, y, 0], later[2, y, -1]
        for x in range(width):  # from one more turn
            gain[x] = later[1, above, x] + later[3, below, x] - east[x] - west[x]
        for x in range(width):
            e, n, w, s = _site(now, y, x)
            out[0, y, x] = east[x] + gain[x] * (w * (ONE - n - s) + n * s)
            out[2, y, x] = west[x] + gain[x] * (e * (ONE - n - s) + n * s)
        for x in range(width):
            e, n, w, s = _site(now, y, x)
            out[1, y, x] = later[1, above, x] - gain[x] * (s * (ONE - e - w) + e * w)
            out[3, y, x] = later[3, below, x] - gain[x] * (n * (ONE - e - w) + e * w)


@kernel
def summed(chances: Floats, block: int) -> Floats:
    """The expected count in each block, (h, w), of planes (C, H, W)."""
    planes, height, width = chances.shape
    row, counts = np.empty(width, "f4"), np.zeros((height // block, width // block), "f4")
    for y in range(len(counts)):
        row[:] = 0
        for i in range(planes * block):
            line = chances[i // block, y * block + i % block]
            for x in range(width):
                row[x] += line[x]
        for i in range(block):
            for x in range(counts.shape[1]):
                counts[y, x] += row[np.uint64(x * block + i)]
    return counts


@kernel
def spread(values: Floats, chances: Floats, block: int) -> None:
    """Add each block's value, (h, w), to all of its sites in planes (C, H, W)."""
    for y in range(len(values)):
        line = values[y].repeat(block)
        for i in range(len(chances) * block):
            row = chances[i // block, y * block + i % block]
            for x in range(len(row)):
                row[x] += line[x]


@kernel
def run_forward(history: Floats) -> None:
    """Fill in every micro-step of `history`, (steps + 1, 4, H, W), from its first."""
    for step in range(len(history) - 1):
        micro_step(history[step], history[step + 1])


@kernel
def run_back(history: Floats, slopes: Floats, block: int) -> Floats:
    """A loss's gradient at the start, from its `slopes` on the last frames, (K, h, w)."""
    gradient, spare = np.zeros_like(history[0]), np.empty_like(history[0])
    for back in range(len(history)):
        if back % STEPS_PER_FRAME == 0 and back // STEPS_PER_FRAME < len(slopes):
            spread(slopes[-1 - back // STEPS_PER_FRAME], gradient, block)
        if back + 1 < len(history):
            _pull_back(history[-2 - back], gradient, spare)
            gradient, spare = spare, gradient
    return gradient


@kernel
def next_frame(chances: Floats, walls: Integers) -> Floats:
    """The chances one frame later. `walls` lists the row and column of each wall site."""
    _, height, width = chances.shape
    for _ in range(STEPS_PER_FRAME):
        out = np.empty_like(chances)
        micro_step(chances, out)
        for y, x in walls:  # what streamed into a wall goes back, turned round
            out[2, y, x - 1] += out[0, y, x]
            out[3, y + 1 - height, x] += out[1, y, x]
            out[0, y, x + 1 - width] += out[2, y, x]
            out[1, y - 1, x] += out[3, y, x]
            out[:, y, x] = 0
        chances = out
    return chances
