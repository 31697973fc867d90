"""The two ways to read where a dreamed ball is: from its pixels, or from its latents.

Explained in the chapter "Vision". Figures from one are never set against figures from the other.
"""

import math
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

from wmlib.ball import box
from wmlib.ball.box import SIZE, Floats, Frames
from wmlib.ball.episodes import WARM_UP_START, Count, Episodes, Seed, render, split
from wmlib.ball.inputs import Temperature, as_dream, as_frames, check_dream_size
from wmlib.compiled import kernel
from wmlib.errors import InputError, RunError
from wmlib.parameters import checked

if TYPE_CHECKING:
    from sklearn.neighbors import KNeighborsRegressor

    from wmlib.ball.models import Model

Instrument = Literal["pixels", "probe"]

RED_FLOOR, RED_CAP = 80, 60
# The study's two are not known to us. With these, the probe has about its published floor.
NEIGHBOURS, LABELLED_EVERY = 10, 6
FRAMES_A_CALL = 8000  # 100 MB


class Dreamer(Protocol):
    """All that the pixel instrument asks of a model."""

    def dream(self, frames: Frames, actions: Any, temperature: float = 0.0, seed: int = 0) -> Any:
        """Frames (B, K, 64, 64, 3) and actions (B, K - 1 + H) -> the next H frames."""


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


def apparent_mass(frames: Any) -> Floats:
    """The mass (...) whose coat is nearest the colour at the ball's centre. NaN with no ball."""
    pixels = as_frames(frames)
    flat = pixels.reshape(-1, SIZE, SIZE, 3)
    # Each frame is scored against every coat, which for many frames at once would take gigabytes.
    groups = np.split(flat, range(FRAMES_A_CALL, len(flat), FRAMES_A_CALL))
    return np.concatenate([_nearest_mass(group) for group in groups]).reshape(pixels.shape[:-3])


def _nearest_mass(flat: Frames) -> Floats:
    x, y = centroid(flat).T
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


def probe(model: Any, z: Floats) -> Floats:
    """Ball x, ball y and paddle x (..., 3), from the labelled frames whose latents are nearest."""
    return (
        _neighbours(_with_latents(model))
        .predict(z.reshape(-1, z.shape[-1]))
        .reshape(*z.shape[:-1], 3)
    )


def _with_latents(model: Any) -> "Model":
    if not all(hasattr(model, part) for part in ("encode", "imagine", "recipe")):
        raise InputError("The probe reads latents, which this model does not show: use 'pixels'.")
    return model


def nearest_neighbours() -> "KNeighborsRegressor":
    """The regression that the position probe uses, not yet fitted."""
    from sklearn.neighbors import KNeighborsRegressor

    return KNeighborsRegressor(NEIGHBOURS, weights="distance", algorithm="brute")


@lru_cache(maxsize=8)
def _neighbours(model: "Model") -> "KNeighborsRegressor":
    train = split("train", world=model.recipe.world)
    states = train.states[:, ::LABELLED_EVERY]
    z = model.encode(render(states, train.mass[:, None]))
    places = states[..., [box.X, box.Y, box.PADDLE]]
    return nearest_neighbours().fit(z.reshape(-1, z.shape[-1]), places.reshape(-1, 3))


def _lengths(episodes: Episodes, warm_up: int, steps: int) -> tuple[int, int]:
    """`warm_up` and `steps` as integers, once the episodes are known to be long enough."""
    if not isinstance(episodes, Episodes) or len(episodes) == 0:
        found = "none" if isinstance(episodes, Episodes) else type(episodes).__name__
        raise InputError(f"A test needs episodes, such as ball.fresh(200) (got {found})")
    warm_up, steps = checked("warm_up", warm_up, Count), checked("steps", steps, Count)
    needed, length = WARM_UP_START + warm_up - 1 + steps, episodes.actions.shape[1]
    if length < needed:
        raise InputError(
            f"This test needs episodes of {needed} steps or more (got {length}): see ball.simulate"
        )
    return warm_up, steps


def prompt(episodes: Episodes, warm_up: int, steps: int) -> tuple[Frames, box.Integers]:
    """What a model is given in a test: warm-up frames from frame 20, and the true actions."""
    warm_up, steps = _lengths(episodes, warm_up, steps)
    stop = WARM_UP_START + warm_up
    actions = episodes.actions[:, WARM_UP_START : stop - 1 + steps].copy()
    return episodes.frames(WARM_UP_START, stop), actions


def dreamed_frames(
    model: Dreamer,
    episodes: Episodes,
    warm_up: int,
    steps: int,
    temperature: float = 0.0,
    seed: int = 0,
) -> Frames:
    """Any model's dream of each episode, checked and rounded, (E, steps, 64, 64, 3)."""
    if not callable(getattr(model, "dream", None)):
        raise InputError(f"A model needs a dream method (got {model!r}): see ball.load.")
    if isinstance(model, type):
        raise InputError(f"Give a model, not its class: {model.__name__}().")
    warm_up, steps = _lengths(episodes, warm_up, steps)
    check_dream_size(len(episodes), steps)
    temperature = checked("temperature", temperature, Temperature)
    seed = checked("seed", seed, Seed)
    frames, actions = prompt(episodes, warm_up, steps)
    scene = f"The dream of {steps} frames after {warm_up}"
    try:
        dream = model.dream(frames, actions, temperature=temperature, seed=seed)
    except InputError:
        raise
    except Exception as error:
        raise RunError(f"{scene} raised {type(error).__name__}: {error}") from error
    dream = as_dream(scene, dream)
    if dream.shape[:-3] != (len(episodes), steps):
        raise InputError(
            f"{scene} must be {(len(episodes), steps, SIZE, SIZE, 3)} (got {dream.shape})"
        )
    return dream


def batches(episodes: Episodes, frames_each: int) -> list[Episodes]:
    """The episodes in groups whose frames fit comfortably in memory."""
    count = min(math.ceil(len(episodes) * frames_each / FRAMES_A_CALL), len(episodes))
    return [episodes[part] for part in np.array_split(np.arange(len(episodes)), max(count, 1))]


def dreamed_track(
    model: Dreamer,
    episodes: Episodes,
    warm_up: int,
    steps: int,
    instrument: Instrument = "pixels",
    temperature: float = 0.0,
) -> Floats:
    """Where the dreamed ball is at each step, (E, steps, 2). NaN where it is lost."""
    instrument = checked("instrument", instrument, Instrument)
    warm_up, steps = _lengths(episodes, warm_up, steps)
    tracks = []
    for seed, batch in enumerate(batches(episodes, max(warm_up, steps))):
        if instrument == "pixels":
            tracks.append(centroid(dreamed_frames(model, batch, warm_up, steps, temperature, seed)))
        else:
            frames, actions = prompt(batch, warm_up, steps)
            z = _with_latents(model).encode(frames)
            dream = _with_latents(model).imagine(z, actions, temperature, seed)
            tracks.append(probe(model, dream)[..., :2])
    return np.concatenate(tracks)


def read_track(
    model: Dreamer, episodes: Episodes, warm_up: int, steps: int, instrument: Instrument = "pixels"
) -> Floats:
    """The instrument's floor: what it reads from the true frames that a dream stands in for."""
    instrument = checked("instrument", instrument, Instrument)
    warm_up, steps = _lengths(episodes, warm_up, steps)
    start, tracks = WARM_UP_START + warm_up, []
    for batch in batches(episodes, steps):
        frames = batch.frames(start, start + steps)
        if instrument == "pixels":
            tracks.append(centroid(frames))
        else:
            tracks.append(probe(model, _with_latents(model).encode(frames))[..., :2])
    return np.concatenate(tracks)


def true_track(episodes: Episodes, warm_up: int, steps: int) -> Floats:
    """Where the ball really was, (E, steps, 2)."""
    return episodes.positions[:, WARM_UP_START + warm_up :][:, :steps]
