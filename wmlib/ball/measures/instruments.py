"""Two ways to measure where the ball is in a model's predicted film, or *dream*: the *instruments*.

"pixels" finds the ball in the predicted frames, and works on any model. "probe" is the way of the
published study that the book reproduces: a nearest-neighbour regression reads the position from the
*latents*, the D numbers into which a model encodes each frame. Either gives a *track*, the ball's x
and y at each step, in box widths. Their errors differ, so a figure from one is never compared with
a figure from the other. The chapter "Vision" explains them.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, cast

import numpy as np

from wmlib.arrays import Floats
from wmlib.ball.measures.prompts import Prompt, answer
from wmlib.ball.models.interface import Dreamer, LatentModel
from wmlib.ball.world import box
from wmlib.ball.world.box import World
from wmlib.ball.world.episodes import render, split
from wmlib.ball.world.pixels import centroid
from wmlib.errors import InputError
from wmlib.parameters import validated

if TYPE_CHECKING:
    from sklearn.neighbors import KNeighborsRegressor

    from wmlib.ball.models.model import Model

Instrument = Literal["pixels", "probe"]
# The published study does not state these two. With ours, the probe has about its published error.
NEIGHBOURS = 10
LABELLED_EVERY = 6  # the probe is fitted on every sixth training frame
STEPS_AT_A_TIME = 5  # that are read before looking for balls that have strayed


def nearest_neighbours() -> KNeighborsRegressor:
    """The regression that the position probe uses, not yet fitted."""
    from sklearn.neighbors import KNeighborsRegressor  # slow to import, and few calls need it

    return KNeighborsRegressor(NEIGHBOURS, weights="distance", algorithm="brute")


@lru_cache(maxsize=8)
def _fitted_probe(model: LatentModel, world: World, fingerprint: int) -> KNeighborsRegressor:
    """The probe for a model that was trained in `world`. `fingerprint` only keys the cache."""
    train = split("train", world=world)
    states = train.states[:, ::LABELLED_EVERY]
    z = model.encode(render(states, train.mass[:, None]))
    positions = states[..., [box.X, box.Y, box.PADDLE]]
    return nearest_neighbours().fit(z.reshape(-1, z.shape[-1]), positions.reshape(-1, 3))


def position_probe(model: Model) -> Callable[[Floats], Floats]:
    """A function from the model's latents (..., D) to ball x, ball y and paddle x (..., 3)."""
    if not all(hasattr(model, name) for name in ("encode", "imagine", "recipe")):
        raise InputError("The probe reads latents, which this model does not show: use 'pixels'.")
    # A model's weights can change, so the cache is also keyed on its latents for a few frames.
    few_frames = split("probe")[:8].frames(0, 1)
    fingerprint = zlib.crc32(model.encode(few_frames).tobytes())
    probe = _fitted_probe(model, model.recipe.world, fingerprint)
    return lambda z: probe.predict(z.reshape(-1, z.shape[-1])).reshape(*z.shape[:-1], 3)


def _dreams_in_stages(model: Dreamer) -> bool:
    """Whether `dream` is just encode, imagine and decode, with nothing overridden or added."""
    method = getattr(model, "dream", None)
    return getattr(method, "__func__", None) is LatentModel.dream and hasattr(model, "decode")


@validated
def dreamed_track(
    model: Dreamer,
    prompt: Prompt,
    instrument: Instrument = "pixels",
    needed: slice = slice(None),
    within: float = np.inf,
) -> Floats:
    """Have a model dream, and measure where its ball goes.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    prompt : Prompt
        The frames to show, and the actions to give.
    instrument : "pixels" or "probe"
        Whether to find the ball in the dreamed frames, or to read it from the latents.
    needed : slice
        The steps that the caller will use. Reading is most of the cost, so others may be left NaN.
    within : float
        Once a ball is farther than this from the true one, its later steps may be left NaN too.

    Returns
    -------
    array of shape (episodes, steps, 2)
        The ball's x and y at each step. Both are NaN where the dream has lost its ball.
    """
    batches = enumerate(prompt.batches())  # each batch's number seeds its sampling
    if instrument == "pixels" and not _dreams_in_stages(model):
        return np.concatenate([centroid(answer(model, batch, seed)) for seed, batch in batches])

    # Predict every latent, but read only the steps that are needed.
    network = cast("Model", model)
    read = (
        position_probe(network) if instrument == "probe" else lambda z: centroid(network.decode(z))
    )
    steps = np.arange(prompt.steps)[needed]
    tracks = []
    for seed, batch in batches:
        shown = network.encode(batch.frames)
        z = network.imagine(shown, batch.actions, batch.temperature, seed)
        true_track = batch.true_track
        track = np.full(true_track.shape, np.nan)
        on_course = np.arange(len(z))[:, None]  # the episodes that are still being read
        for first in range(0, len(steps), STEPS_AT_A_TIME):
            cells = on_course, steps[first : first + STEPS_AT_A_TIME]  # an index: episodes, steps
            track[cells] = read(z[cells])[..., :2]  # a probe also gives the paddle's x
            errors = np.linalg.norm(track[cells] - true_track[cells], axis=-1)
            on_course = on_course[~(errors > within).any(axis=1)]
            if len(on_course) == 0:
                break
        tracks.append(track)
    return np.concatenate(tracks)


@validated
def measured_true_track(
    model: Dreamer, prompt: Prompt, instrument: Instrument = "pixels"
) -> Floats:
    """Measure where the ball goes in the true frames, which shows the instrument's own error.

    Parameters
    ----------
    model : Dreamer
        The model whose latents the probe reads. With "pixels" it is not used.
    prompt : Prompt
        The prompt whose true continuation is measured.
    instrument : "pixels" or "probe"
        Whether to find the ball in the frames, or to read it from their latents.

    Returns
    -------
    array of shape (episodes, steps, 2)
        The ball's x and y at each step, as the instrument reads them.
    """
    films = (batch.truth.frames(start=1) for batch in prompt.batches())
    if instrument == "pixels":
        return np.concatenate([centroid(film) for film in films])
    network = cast("Model", model)
    read = position_probe(network)
    return np.concatenate([read(network.encode(film))[..., :2] for film in films])
