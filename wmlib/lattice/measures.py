"""What is measured on frames and runs. See the chapter "Scenarios, measures and readings"."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from wmlib.errors import InputError
from wmlib.lattice.arrays import Bits, Floats, Frames, Integers, as_numbers
from wmlib.lattice.camera import STEPS_PER_FRAME, render
from wmlib.lattice.gas import evolve, reverse
from wmlib.lattice.models.world import World, particles
from wmlib.lattice.runner import Run, unroll
from wmlib.lattice.scenarios import Scene, word_box


@dataclass(frozen=True)
class Correlation:
    values: Floats  # one for each pair of frames
    flat: int  # how many pairs held a flat frame, and so count as 0


def _frames(frames: ArrayLike) -> Frames:
    array = as_numbers("frames", frames)
    if array.ndim < 2 or 0 in array.shape[-2:]:
        raise InputError(f"frames must have shape (..., rows, columns) (got {array.shape}).")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError("frames hold a NaN or an infinity.")
    return array


def correlation(frames: ArrayLike, others: ArrayLike) -> Correlation:
    """Pearson's r between matching frames, (..., h, w). Leading axes broadcast."""
    pair = _frames(frames), _frames(others)
    if pair[0].shape[-2:] != pair[1].shape[-2:]:
        raise InputError(f"Frames of shapes {pair[0].shape} and {pair[1].shape} do not match.")
    a, b = (x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1]).astype(np.float64) for x in pair)
    flat = (np.ptp(a, axis=-1) == 0) | (np.ptp(b, axis=-1) == 0)
    a -= a.mean(axis=-1, keepdims=True)
    b -= b.mean(axis=-1, keepdims=True)
    spread = np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))
    values = np.where(flat, 0.0, (a * b).sum(axis=-1) / np.where(flat, 1.0, spread))
    return Correlation(values, int(flat.sum()))


def accuracy(run: Run, frames: int | slice = slice(None)) -> Correlation:
    """A run's correlation with the truth: (runs, frames), or (runs,) for one frame."""
    return correlation(run.frames[:, frames], run.scene.truth[:, frames])


def total(frames: ArrayLike) -> Frames:
    """The particles that each frame shows. Signed, so that totals can be subtracted."""
    array = _frames(frames)
    return array.sum(axis=(-2, -1), dtype=np.float64 if array.dtype.kind == "f" else np.int64)


def drift(run: Run) -> Floats:
    """The total's relative error, (runs, frames)."""
    truth = total(run.scene.truth)
    return (total(run.frames) - truth) / truth


def effect(holed: Run, plain: Run) -> Frames:
    """The holed run minus its unholed twin, (runs, frames, h, w)."""
    return np.subtract(holed.frames, plain.frames, dtype=np.result_type(holed.frames, np.int16))


def deficit(holed: Run, plain: Run) -> Frames:
    """The particles that the holed run lacks, (runs, frames)."""
    return -total(effect(holed, plain))


def whole_counts(frames: ArrayLike, block: int = 4) -> Integers:
    """Frames as a camera could have taken them: rounded, and clipped to what a block holds."""
    array = _frames(frames)
    rounded = np.rint(array) if array.dtype.kind == "f" else array.astype(np.int64)
    return rounded.clip(0, 4 * block * block).astype(np.int64, copy=False)


def histogram(frames: ArrayLike, block: int = 4) -> Floats:
    """The share of blocks that hold each count."""
    counts = whole_counts(frames, block).ravel()
    return np.bincount(counts, minlength=4 * block * block + 1) / len(counts)


def histogram_distance(run: Run) -> float:
    """Total variation between the run's block counts and the truth's, from frame 2 on."""
    block = run.scene.settings.block
    made, true = (histogram(x[:, 2:], block) for x in (run.frames, run.scene.truth))
    return float(np.abs(made - true).sum() / 2)


def occupied_walls(run: Run) -> Integers:
    """How many wall blocks show particles, (runs, frames)."""
    walls, block = run.scene.walls, run.scene.settings.block
    if walls is None:
        raise InputError(f"The scene {run.scene.name!r} has no walls.")
    return (whole_counts(run.frames, block)[..., walls[::block, ::block]] > 0).sum(axis=-1)


def beyond_wall(frames: ArrayLike) -> Frames:
    """The particles that each frame shows to the right of the slit's wall."""
    array = _frames(frames)
    return total(array[..., array.shape[-1] // 2 + 1 :])


def legibility(run: Run, text: str = "WORLD") -> Correlation:
    """Each frame's correlation with the letters, inside the word's box: (runs, frames)."""
    (rows, columns), letters = word_box(run.scene.settings, text)
    return correlation(run.frames[..., rows, columns], letters)


def follows_on(run: Run) -> Bits:
    """For recall: whether frame t is the training successor of frame t - 1, for t = 3 onward."""
    return (np.diff(run.notes["video"]) == 0) & (np.diff(run.notes["frame"]) == 1)


def distinct_videos(video: Integers) -> Integers:
    """How many training videos each mosaic frame draws on: (..., h, w) -> (...)."""
    frames = video.reshape(-1, video.shape[-2] * video.shape[-1])
    counts = [np.count_nonzero(np.bincount(frame)) for frame in frames]
    return np.reshape(counts, video.shape[:-2])


def wrong_bits(model: World, scene: Scene) -> Integers:
    """The bits in which a particle model's state differs from the world's, (runs, frames)."""
    rng = scene.settings.stream("wrong bits")
    pairs = zip(unroll(model, scene, rng), unroll(World(), scene, rng), strict=True)
    return np.stack([particles(made.bits ^ true.bits) for (made, _), (true, _) in pairs], axis=1)


def run_back(run: Run) -> Frames:
    """The first frames as a world model recovers them, by reversing its own last state."""
    settings = run.scene.settings
    steps = STEPS_PER_FRAME * (settings.frames - 1)
    return render(reverse(evolve(reverse(run.last.bits), steps, run.scene.walls)), settings.block)


def cost_per_frame(run: Run) -> float:
    """The operations counted for one predicted frame of one run, on average."""
    return float(run.notes["cost"].mean())
