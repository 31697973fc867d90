"""The "linear map": a baseline that treats a video of the gas as a sum of independent waves.

A frame is h x w *blocks*, or pixels, each holding a count of particles. Each frame is split into
its Fourier modes, and least squares predicts each mode from its own past. See the chapter "Rivals".
`runner.Model` explains the methods `start`, `step`, `edit` and `picture`.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from wmlib.arrays import Array
from wmlib.errors import InputError
from wmlib.lattice.models.runner import Model, Notes
from wmlib.lattice.models.video import as_videos, pixel_edit
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.scene import Scene

RIDGE = 1e-6  # only enough to settle what the data leave open, such as the constant total
BLOCKS_AT_ONCE = 2**21  # that are transformed together, which bounds the memory

History = tuple[Frames, tuple[Array, ...]]  # the current frames, and the earlier ones' modes


def _modes(frames: Frames) -> Array:
    """The complex Fourier modes of frames (..., h, w), along one last axis."""
    spectrum = fft.rfft2(frames.astype(np.float64))
    return spectrum.reshape(*spectrum.shape[:-2], -1)


class Linear(Model[History]):
    """Predicts each mode's next change from that mode's whole past, with weights for each frame.

    Left alone, it equals the least-squares map from frames 0 and 1 straight to each later frame.
    Going step by step lets it answer an edit. The weights are real, as the law has no preferred
    direction.

    Parameters
    ----------
    videos : array of int
        The training videos, (videos, frames, h, w).
    block : int
        The side of the square of sites that makes one pixel.
    """

    given = 2

    def __init__(self, videos: ArrayLike, block: int = 4) -> None:
        counts = as_videos(videos, block)
        self.shape = counts.shape[1:]
        gram = np.zeros(())  # becomes (modes, frames, frames): inner products, summed over videos
        chunks = min(len(counts), math.ceil(counts.size / BLOCKS_AT_ONCE))
        for chunk in np.array_split(counts, chunks):
            modes = _modes(chunk).transpose(2, 1, 0)  # (modes, frames, videos)
            parts = np.concatenate([modes.real, modes.imag], axis=2)
            gram = gram + parts @ parts.transpose(0, 2, 1)
        ridge = RIDGE * (gram[:, :1, :1] + 1)  # the 1 is for a mode that is always zero
        self.weights = {}  # t -> (t, modes), from the frames before t to the change at t
        for t in range(2, self.shape[0]):
            covariance = gram[:, :t, :t] + ridge * np.eye(t)
            # The inner product of each earlier frame with the change from frame t - 1 to frame t.
            with_change = gram[:, :t, [t]] - gram[:, :t, [t - 1]]
            self.weights[t] = np.linalg.solve(covariance, with_change)[..., 0].T

    def start(self, scene: Scene, rng: np.random.Generator) -> History:
        if scene.truth.shape[1:] != self.shape:
            raise InputError(
                f"The map was fitted to videos of shape {self.shape}, "
                f"and the scene's have shape {scene.truth.shape[1:]}."
            )
        return scene.truth[:, 1].astype(np.float64), (_modes(scene.truth[:, 0]),)

    def step(self, state: History, rng: np.random.Generator) -> tuple[History, Notes]:
        frames, past = state
        past = (*past, _modes(frames))
        change = sum(map(np.multiply, self.weights[len(past)], past))  # (runs, modes)
        runs, rows, columns = frames.shape
        frames = frames + fft.irfft2(np.reshape(change, (runs, rows, -1)), (rows, columns))
        return (frames, past), {}

    def edit(self, state: History, hole: Bits) -> History:
        frames, past = state
        return pixel_edit(frames, hole), past

    def picture(self, state: History) -> Frames:
        return state[0]
