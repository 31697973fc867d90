"""What is measured on the gas's frames and on models' runs.

A *frame* is an array (..., h, w) of *counts*: the number of particles in each *block*, a square of
the gas's grid sites. A *scene* is a batch of starts of the true gas, and a `Run` is the video that
a model predicts for it. `Study.model` and `Study.scene` explain the models' labels, such as V1, and
the scenes: a hole, a slit in a wall, a word. See the chapter "Scenarios, measures and readings".
"""

from __future__ import annotations

from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Array, Booleans, Floats, Integers
from wmlib.errors import InputError, expect
from wmlib.lattice.models.runner import Run, unroll
from wmlib.lattice.models.world import Microstate, World, particles
from wmlib.lattice.scenarios import word_box
from wmlib.lattice.world.arrays import (
    MAX_BLOCK,
    Frames,
    as_counts,
    as_frames,
    capacity_of,
    check_size,
)
from wmlib.lattice.world.camera import STEPS_PER_FRAME, render
from wmlib.lattice.world.font import LETTER_PITCH, LETTER_WIDTH, lettering
from wmlib.lattice.world.gas import evolve, reverse
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import validated, whole


@dataclass(frozen=True)
class Correlation:
    """Pearson's r for each of some pairs of frames.

    Attributes
    ----------
    values : array
        One r for each pair.
    flat : int
        How many pairs had a frame whose counts were all equal. Their r is undefined, and counts
        as 0.
    """

    values: Floats
    flat: int

    def __repr__(self) -> str:
        shape = self.values.shape
        return f"Correlation(mean r {self.values.mean():.3f}, values {shape}, {self.flat} flat)"


def _centred(frames: Frames) -> Floats:
    """Each frame as a vector (..., h x w) with mean 0, on a scale of about 1. A flat one is 0."""
    *batch, rows, columns = frames.shape
    vectors = frames.reshape(*batch, rows * columns).astype(np.float64)
    extent = np.ptp(vectors, axis=-1)
    vectors -= vectors.mean(axis=-1, keepdims=True)
    vectors[extent == 0] = 0  # rounding in the mean could leave a little
    # A diverging model's squares would overflow. Scaling by a power of two changes no digit.
    _, exponent = np.frexp(extent)
    return np.ldexp(vectors, -exponent[..., None], out=vectors)


def correlation(frames: ArrayLike, others: ArrayLike) -> Correlation:
    """Pearson's r between matching frames, taken over their blocks.

    Parameters
    ----------
    frames, others : array
        Frames (..., h, w) of the same height and width. Their leading axes broadcast.

    Returns
    -------
    Correlation
        Its `values` hold one r for each pair of frames, and `flat` counts the pairs that had none.
    """
    frames = as_frames("frames", frames)
    others = as_frames("others", others)
    mismatch = InputError(f"Frames of shapes {frames.shape} and {others.shape} do not match.")
    if frames.shape[-2:] != others.shape[-2:]:
        raise mismatch
    try:
        pairs = np.broadcast(frames, others)
    except ValueError:
        raise mismatch from None
    check_size("The pairs of frames", pairs.size)
    a = _centred(frames)
    b = _centred(others)
    norms = np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))
    flat = norms == 0
    values = np.where(flat, 0.0, (a * b).sum(axis=-1) / np.where(flat, 1.0, norms))
    return Correlation(values, int(flat.sum()))


@validated
def accuracy(run: Run, frames: int | slice = slice(None)) -> Correlation:
    """A run's correlation with the true video, where 1 is perfect.

    Parameters
    ----------
    run : Run
        A model's run.
    frames : int or slice
        Which frames to score. By default all are scored, the given ones included.

    Returns
    -------
    Correlation
        Its `values` have shape (runs, frames), or (runs,) for a single frame.
    """
    if np.isscalar(frames):
        length = run.frames.shape[1]
        frames = whole("frames", frames, -length, length - 1)
    return correlation(run.frames[:, frames], run.scene.truth[:, frames])


def total(frames: ArrayLike) -> Array:
    """The number of particles that each frame shows.

    Parameters
    ----------
    frames : array
        Frames (..., h, w).

    Returns
    -------
    array
        One total for each frame. Its type is signed, so totals can be subtracted.
    """
    array = as_frames("frames", frames)
    return array.sum(axis=(-2, -1), dtype=np.float64 if array.dtype.kind == "f" else np.int64)


@validated
def drift(run: Run) -> Floats:
    """The relative error in the total number of particles. The true gas's is always 0.

    Parameters
    ----------
    run : Run
        A model's run.

    Returns
    -------
    array
        (model's total - true total) / true total, with shape (runs, frames).
    """
    truth = total(run.scene.truth)
    if not truth.all():
        raise InputError("A run has no particles, so its total has no relative error.")
    return (total(run.frames) - truth) / truth


@validated
def effect(holed: Run, plain: Run) -> Frames:
    """What difference it made to a model's video that a hole was cut in the gas.

    Parameters
    ----------
    holed : Run
        The model's run on a scene with a hole.
    plain : Run
        Its run on the same scene without the hole.

    Returns
    -------
    array
        The first video minus the second, (runs, frames, h, w).
    """
    if holed.scene.hole is None or plain.scene.hole is not None:
        raise InputError("Give the run with the hole first, and then its twin without one.")
    if not np.array_equal(holed.scene.states, plain.scene.states):
        raise InputError("The two runs must start from the same states.")
    return np.subtract(holed.frames, plain.frames, dtype=np.result_type(holed.frames, np.int16))


def deficit(holed: Run, plain: Run) -> Array:
    """The particles that a run lacks because of a hole. In the true gas they never come back.

    Parameters
    ----------
    holed : Run
        The model's run on a scene with a hole.
    plain : Run
        Its run on the same scene without the hole.

    Returns
    -------
    array
        The second run's total minus the first's, (runs, frames).
    """
    return -total(effect(holed, plain))


def whole_counts(frames: ArrayLike, block: int = 4) -> Integers:
    """Frames as a camera could have taken them: rounded, and clipped to what a block holds.

    Parameters
    ----------
    frames : array
        Frames (..., h, w) of any numbers.
    block : int
        A block's side in sites. It holds up to 4 x `block` x `block` particles.

    Returns
    -------
    array of int
        Frames of the same shape.
    """
    array = as_frames("frames", frames)
    rounded = np.rint(array) if array.dtype.kind == "f" else array.astype(np.int64)
    capacity = capacity_of(whole("block", block, 1, MAX_BLOCK))
    return rounded.clip(0, capacity).astype(np.int64, copy=False)


def histogram(frames: ArrayLike, block: int = 4) -> Floats:
    """The share of blocks that hold each count.

    Parameters
    ----------
    frames : array
        Frames (..., h, w), which are pooled. Floats are rounded and clipped.
    block : int
        A block's side in sites.

    Returns
    -------
    array
        The shares for the counts from 0 to 4 x `block` x `block`. They sum to 1.
    """
    block = whole("block", block, 1, MAX_BLOCK)
    array = as_frames("frames", frames)
    # Fractions that never pass 1 were probably scaled to 0-1, and are left to be refused below.
    if array.dtype.kind == "f" and array.max(initial=0) > 1:
        array = whole_counts(array, block)
    counts = as_counts("frames", array, block).ravel()
    if not len(counts):
        raise InputError("A histogram needs at least one frame.")
    return np.bincount(counts, minlength=capacity_of(block) + 1) / len(counts)


@validated
def histogram_distance(run: Run) -> float:
    """How far a run's histogram of counts is from the true video's, from frame 2 on.

    Parameters
    ----------
    run : Run
        A model's run.

    Returns
    -------
    float
        The total variation distance: 0 for equal histograms, and 1 if they do not overlap.
    """
    block = run.scene.settings.block
    # Frames 0 and 1 are left out, since most models are given them.
    predicted = histogram(whole_counts(run.frames[:, 2:], block), block)
    true = histogram(run.scene.truth[:, 2:], block)
    return float(np.abs(predicted - true).sum() / 2)


def roughness(frames: ArrayLike) -> Floats:
    """How much neighbouring blocks differ. Blur lowers it.

    Parameters
    ----------
    frames : array
        Frames (..., h, w).

    Returns
    -------
    array
        For each frame, the root mean square difference between neighbours, in particles.
    """
    array = as_frames("frames", frames).astype(float)
    differences = [array - np.roll(array, 1, axis) for axis in (-2, -1)]
    return np.sqrt(np.square(differences).mean(axis=(0, -2, -1)))


@validated
def occupied_walls(run: Run) -> Integers:
    """How many wall blocks show particles. In the true gas none does.

    Parameters
    ----------
    run : Run
        A model's run on a scene that has walls.

    Returns
    -------
    array of int
        The number of such blocks, (runs, frames).
    """
    if run.scene.walls is None:
        raise InputError(f"The scene {run.scene.name!r} has no walls.")
    block = run.scene.settings.block
    wall_blocks = run.scene.walls[::block, ::block]
    return (whole_counts(run.frames, block)[..., wall_blocks] > 0).sum(axis=-1)


def beyond_wall(frames: ArrayLike) -> Array:
    """The particles to the right of the middle wall, in the registered slit scene.

    Parameters
    ----------
    frames : array
        Frames (..., h, w) of that scene.

    Returns
    -------
    array
        One total for each frame.
    """
    array = as_frames("frames", frames)
    return total(array[..., array.shape[-1] // 2 + 1 :])


@validated
def legibility(run: Run, text: str | None = None) -> Correlation:
    """How clearly each frame spells a word: its correlation with the letters, inside their box.

    Parameters
    ----------
    run : Run
        A model's run.
    text : str, optional
        The word to look for. By default it is the scene's own.

    Returns
    -------
    Correlation
        Its `values` have shape (runs, frames).
    """
    (rows, columns), letters = word_box(run.scene.settings, text or run.scene.text)
    return correlation(run.frames[..., rows, columns], letters)


def follows_on(run: Run) -> Booleans:
    """Whether recall, the model that copies whole frames, is simply playing one video on.

    Parameters
    ----------
    run : Run
        A run of recall (V1).

    Returns
    -------
    array of bool
        (runs, frames - 3): for t = 3 onward, whether the frames copied at t - 1 and t are
        consecutive frames of one training video.
    """
    return (np.diff(run.note("video")) == 0) & (np.diff(run.note("frame")) == 1)


def distinct_videos(video: Integers) -> Integers:
    """How many training videos each frame draws on, for the mosaic, which copies single blocks.

    Parameters
    ----------
    video : array of int
        The training video behind each block, (..., h, w), such as `study.attribution.video`.

    Returns
    -------
    array of int
        One number for each frame.
    """
    if as_frames("video", video).dtype.kind not in "iu":
        raise InputError("video must hold the numbers of training videos, as an attribution does.")
    frames = video.reshape(-1, video.shape[-2] * video.shape[-1])
    counts = [np.count_nonzero(np.bincount(frame)) for frame in frames]
    return np.reshape(counts, video.shape[:-2])


@validated
def wrong_bits(model: World, scene: Scene) -> Integers:
    """The number of bits in which a model's state differs from the true one.

    Parameters
    ----------
    model : World
        A model whose state is particles, such as `study.model("V3")`.
    scene : Scene
        The scene to run it on.

    Returns
    -------
    array of int
        The number of wrong bits, (runs, frames).
    """
    rng = scene.settings.stream("wrong bits")
    # Each gives a state and its notes for every frame. `World` is the true gas.
    pairs = zip(unroll(model, scene, rng), unroll(World(), scene, rng), strict=True)
    wrong = [particles(predicted.bits ^ true.bits) for (predicted, _), (true, _) in pairs]
    return np.stack(wrong, axis=1)


def run_back(run: Run) -> Frames:
    """The first frames, as a model recovers them by running its own last state backward.

    Parameters
    ----------
    run : Run
        A run of a model whose state is particles, such as W or W′.

    Returns
    -------
    array
        Frames (runs, h, w).
    """
    if not isinstance(run.last, Microstate):
        raise InputError("The run's last state must be of type Microstate, as W's and W′'s are.")
    settings = run.scene.settings
    steps = STEPS_PER_FRAME * (settings.frames - 1)
    retraced = evolve(reverse(run.last.bits), steps, run.scene.walls)
    return render(reverse(retraced), settings.block)


def cost_per_frame(run: Run) -> float:
    """The operations that a model counted for one predicted frame of one run.

    Parameters
    ----------
    run : Run
        A run of a registered model.

    Returns
    -------
    float
        The mean count, in the model's `cost_unit`.
    """
    return float(run.note("cost").mean())


def dense_room(first: Frames, walls: Booleans) -> Booleans:
    """Which side of the wall the gas starts on, in any slit scene.

    Parameters
    ----------
    first : array
        The scene's first frame, (h, w).
    walls : array of bool
        (h, w), true where a block is wall.

    Returns
    -------
    array of bool
        (h, w), true for the blocks on the dense side.
    """
    walls_are_vertical = walls.sum(axis=0).max() > walls.sum(axis=1).max()
    # The mean count across the room: it is dense where that is in the upper half of its range.
    profile = first.mean(axis=0 if walls_are_vertical else 1, keepdims=True)
    return (profile > (profile.max() + profile.min()) / 2) & ~walls


def escaped(frames: Frames, walls: Booleans) -> Floats:
    """The gas that has left the dense side of any slit scene.

    Parameters
    ----------
    frames : array
        One run's video, (frames, h, w). It is not rounded.
    walls : array of bool
        (h, w), true where a block is wall.

    Returns
    -------
    array
        For each frame, the particles that the dense side has lost since the first.
    """
    inside = frames[:, dense_room(frames[0], walls)].sum(axis=1, dtype=float)
    return inside[0] - inside


def likeness(picture: Frames, scene: Scene) -> float:
    """How clearly one picture spells a scene's word.

    Parameters
    ----------
    picture : array
        One frame, (h, w).
    scene : Scene
        A scene from `scenarios.word`.

    Returns
    -------
    float
        The picture's correlation with the letters, inside their box.
    """
    box, letters = word_box(scene.settings, scene.text)
    return float(correlation(picture[box], letters).values)


def reading(picture: Frames, scene: Scene) -> str:
    """What a picture spells in the place of a scene's word.

    Parameters
    ----------
    picture : array
        One frame, (h, w).
    scene : Scene
        A scene from `scenarios.word`. It says where the letters are, and how many.

    Returns
    -------
    str
        For each letter's place, whichever of the 26 capitals correlates best with the picture.
    """
    box, _ = word_box(scene.settings, scene.text)
    word = picture[box]
    alphabet = np.stack([lettering(letter) for letter in ascii_uppercase])
    places = (word[:, x : x + LETTER_WIDTH] for x in range(0, word.shape[1], LETTER_PITCH))
    return "".join(ascii_uppercase[correlation(x, alphabet).values.argmax()] for x in places)
