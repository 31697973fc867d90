"""What is measured on frames and runs. See the chapter "Scenarios, measures and readings"."""

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Array, Booleans, Floats, Integers
from wmlib.errors import InputError, expect
from wmlib.lattice.models.runner import Run, unroll
from wmlib.lattice.models.world import Microstate, World, particles
from wmlib.lattice.scenarios import word_box
from wmlib.lattice.world.arrays import MAX_BLOCK, Bits, Frames, as_counts, as_frames, check_size
from wmlib.lattice.world.camera import STEPS_PER_FRAME, render
from wmlib.lattice.world.font import lettering
from wmlib.lattice.world.gas import evolve, reverse
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import validated, whole


@dataclass(frozen=True)
class Correlation:
    """`values` has an r for each pair of frames. `flat` pairs held a flat frame, so count as 0."""

    values: Floats
    flat: int


def correlation(frames: ArrayLike, others: ArrayLike) -> Correlation:
    """Pearson's r between matching frames, (..., h, w). Leading axes broadcast."""
    pair = as_frames("frames", frames), as_frames("others", others)
    mismatch = InputError(f"Frames of shapes {pair[0].shape} and {pair[1].shape} do not match.")
    try:
        both = np.broadcast(*pair)
    except ValueError:
        raise mismatch from None
    if pair[0].shape[-2:] != pair[1].shape[-2:]:
        raise mismatch
    check_size("The pairs of frames", both.size)
    a, b = (x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1]).astype(np.float64) for x in pair)
    ranges = np.ptp(a, axis=-1), np.ptp(b, axis=-1)
    flat = (ranges[0] == 0) | (ranges[1] == 0)
    for x, extent in zip((a, b), ranges, strict=True):
        x -= x.mean(axis=-1, keepdims=True)
        # A diverging model's squares would overflow. Scaling by a power of two changes no digit.
        np.ldexp(x, -np.frexp(extent)[1][..., None], out=x)
    spread = np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))
    values = np.where(flat, 0.0, (a * b).sum(axis=-1) / np.where(flat, 1.0, spread))
    return Correlation(values, int(flat.sum()))


@validated
def accuracy(run: Run, frames: int | slice = slice(None)) -> Correlation:
    """A run's correlation with the truth: (runs, frames), or (runs,) for one frame."""
    if np.isscalar(frames):
        frames = whole("frames", frames, -run.frames.shape[1], run.frames.shape[1] - 1)
    return correlation(run.frames[:, frames], run.scene.truth[:, frames])


def total(frames: ArrayLike) -> Array:
    """The particles that each frame shows. Signed, so that totals can be subtracted."""
    array = as_frames("frames", frames)
    return array.sum(axis=(-2, -1), dtype=np.float64 if array.dtype.kind == "f" else np.int64)


@validated
def drift(run: Run) -> Floats:
    """The total's relative error, (runs, frames)."""
    truth = total(run.scene.truth)
    if not truth.all():
        raise InputError("A run has no particles, so its total has no relative error.")
    return (total(run.frames) - truth) / truth


@validated
def effect(holed: Run, plain: Run) -> Frames:
    """The holed run minus its unholed twin, (runs, frames, h, w)."""
    if holed.scene.hole is None or plain.scene.hole is not None:
        raise InputError("Give the run with the hole first, and then its twin without one.")
    if not np.array_equal(holed.scene.states, plain.scene.states):
        raise InputError("The two runs must start from the same states.")
    return np.subtract(holed.frames, plain.frames, dtype=np.result_type(holed.frames, np.int16))


def deficit(holed: Run, plain: Run) -> Array:
    """The particles that the holed run lacks, (runs, frames)."""
    return -total(effect(holed, plain))


def whole_counts(frames: ArrayLike, block: int = 4) -> Integers:
    """Frames as a camera could have taken them: rounded, and clipped to what a block holds."""
    array = as_frames("frames", frames)
    rounded = np.rint(array) if array.dtype.kind == "f" else array.astype(np.int64)
    capacity = 4 * whole("block", block, 1, MAX_BLOCK) ** 2
    return rounded.clip(0, capacity).astype(np.int64, copy=False)


def histogram(frames: ArrayLike, block: int = 4) -> Floats:
    """The share of blocks that hold each count. Floats are rounded and clipped."""
    block, array = whole("block", block, 1, MAX_BLOCK), as_frames("frames", frames)
    if array.dtype.kind == "f" and array.max(initial=0) > 1:  # else it may be scaled to 0-1
        array = whole_counts(array, block)
    counts = as_counts("frames", array, block).ravel()
    if not len(counts):
        raise InputError("A histogram needs at least one frame.")
    return np.bincount(counts, minlength=4 * block * block + 1) / len(counts)


@validated
def histogram_distance(run: Run) -> float:
    """Total variation between the run's block counts and the truth's, from frame 2 on."""
    block = run.scene.settings.block
    made = histogram(whole_counts(run.frames[:, 2:], block), block)
    true = histogram(run.scene.truth[:, 2:], block)
    return float(np.abs(made - true).sum() / 2)


def roughness(frames: ArrayLike) -> Floats:
    """The spread of the differences between neighbouring blocks, which blur lowers: (...)."""
    array = as_frames("frames", frames).astype(float)
    steps = [array - np.roll(array, 1, axis) for axis in (-2, -1)]
    return np.sqrt(np.square(steps).mean(axis=(0, -2, -1)))


@validated
def occupied_walls(run: Run) -> Integers:
    """How many wall blocks show particles, (runs, frames)."""
    walls, block = run.scene.walls, run.scene.settings.block
    if walls is None:
        raise InputError(f"The scene {run.scene.name!r} has no walls.")
    return (whole_counts(run.frames, block)[..., walls[::block, ::block]] > 0).sum(axis=-1)


def beyond_wall(frames: ArrayLike) -> Array:
    """The particles that each frame shows to the right of the slit's wall."""
    array = as_frames("frames", frames)
    return total(array[..., array.shape[-1] // 2 + 1 :])


@validated
def legibility(run: Run, text: str | None = None) -> Correlation:
    """Each frame's correlation with its scene's word, or `text`, in its box: (runs, frames)."""
    (rows, columns), letters = word_box(run.scene.settings, text or run.scene.text)
    return correlation(run.frames[..., rows, columns], letters)


def follows_on(run: Run) -> Booleans:
    """For recall: whether frame t is the training successor of frame t - 1, for t = 3 onward."""
    return (np.diff(run.note("video")) == 0) & (np.diff(run.note("frame")) == 1)


def distinct_videos(video: Integers) -> Integers:
    """How many training videos each mosaic frame draws on: (..., h, w) -> (...)."""
    if as_frames("video", video).dtype.kind not in "iu":
        raise InputError("video must hold the numbers of training videos, as an attribution does.")
    frames = video.reshape(-1, video.shape[-2] * video.shape[-1])
    counts = [np.count_nonzero(np.bincount(frame)) for frame in frames]
    return np.reshape(counts, video.shape[:-2])


@validated
def wrong_bits(model: World, scene: Scene) -> Integers:
    """The bits in which a particle model's state differs from the world's, (runs, frames)."""
    rng = scene.settings.stream("wrong bits")
    pairs = zip(unroll(model, scene, rng), unroll(World(), scene, rng), strict=True)
    return np.stack([particles(made.bits ^ true.bits) for (made, _), (true, _) in pairs], axis=1)


def run_back(run: Run) -> Frames:
    """The first frames as a world model recovers them, by reversing its own last state."""
    expect("The run's last state", run.last, Microstate)
    settings = run.scene.settings
    steps = STEPS_PER_FRAME * (settings.frames - 1)
    return render(reverse(evolve(reverse(run.last.bits), steps, run.scene.walls)), settings.block)


def cost_per_frame(run: Run) -> float:
    """The operations counted for one predicted frame of one run, on average."""
    return float(run.note("cost").mean())


def dense_room(first: Frames, walls: Booleans) -> Booleans:
    """The blocks on the dense side of a slit scene, from its first frame and its wall blocks."""
    down = walls.sum(axis=0).max() > walls.sum(axis=1).max()  # which way the walls run
    lines = first.mean(axis=1 - down, keepdims=True)
    return np.broadcast_to(lines > (lines.max() + lines.min()) / 2, first.shape) & ~walls


def escaped(frames: Frames, walls: Booleans) -> Floats:
    """The gas that the dense room has lost since the first of `frames` (T, h, w), unrounded."""
    inside = frames[:, dense_room(frames[0], walls)].sum(axis=1, dtype=float)
    return inside[0] - inside


def likeness(picture: Frames, scene: Scene) -> float:
    """A picture's correlation with the letters of a word's scene, inside their box."""
    box, letters = word_box(scene.settings, scene.text)
    return float(correlation(picture[box], letters).values)


def reading(picture: Frames, scene: Scene) -> str:
    """What a picture spells in a word's box: for each letter's place, the likest of the 26."""
    strip = picture[word_box(scene.settings, scene.text)[0]]
    glyphs = np.stack([lettering(letter) for letter in ascii_uppercase])
    places = (strip[:, left : left + 5] for left in range(0, strip.shape[1], 6))
    return "".join(ascii_uppercase[correlation(x, glyphs).values.argmax()] for x in places)
