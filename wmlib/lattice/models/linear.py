"""A least-squares linear map for each Fourier mode."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from wmlib.arrays import Array
from wmlib.errors import InputError
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import as_videos, pixel_edit
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.scene import Scene

RIDGE = 1e-6  # only enough to settle what the data leave open, such as the constant total
BLOCKS_AT_ONCE = 2**21

History = tuple[Frames, tuple[Array, ...]]  # the current frames, and the earlier ones' modes


def _modes(frames: Frames) -> Array:
    spectrum = fft.rfft2(frames.astype(np.float64))
    return spectrum.reshape(*spectrum.shape[:-2], -1)


class Linear:
    """Predicts each mode's next change from that mode's whole past, with weights for each frame.

    Left alone, it equals the least-squares map from frames 0 and 1 straight to each later frame.
    Going step by step lets it answer an edit. The weights are real, as the law has no preferred
    direction.
    """

    given = 2

    def __init__(self, videos: ArrayLike, block: int = 4) -> None:
        counts = as_videos(videos, block)
        self.shape = counts.shape[1:]
        gram = np.zeros(())  # (modes, frames, frames)
        for chunk in np.array_split(counts, min(len(counts), -(-counts.size // BLOCKS_AT_ONCE))):
            modes = _modes(chunk).transpose(2, 1, 0)
            parts = np.concatenate([modes.real, modes.imag], axis=2)
            gram = gram + parts @ parts.transpose(0, 2, 1)
        ridge = RIDGE * (gram[:, :1, :1] + 1)
        self.weights = {
            t: np.linalg.solve(
                gram[:, :t, :t] + ridge * np.eye(t),
                (gram[:, :t, t] - gram[:, :t, t - 1])[..., None],
            )[..., 0].T
            for t in range(2, self.shape[0])
        }

    def start(self, scene: Scene, rng: np.random.Generator) -> History:
        if scene.truth.shape[1:] != self.shape:
            raise InputError(
                f"The map was fitted to videos of shape {self.shape}, "
                f"and the scene's have shape {scene.truth.shape[1:]}."
            )
        return scene.truth[:, 1].astype(np.float64), (_modes(scene.truth[:, 0]),)

    def step(self, state: History, rng: np.random.Generator) -> tuple[History, Notes]:
        now, past = state[0], (*state[1], _modes(state[0]))
        change = sum(map(np.multiply, self.weights[len(past)], past))
        return (now + fft.irfft2(np.reshape(change, (*now.shape[:2], -1)), now.shape[1:]), past), {}

    def edit(self, state: History, hole: Bits) -> History:
        return pixel_edit(state[0], hole), state[1]

    def picture(self, state: History) -> Frames:
        return state[0]
