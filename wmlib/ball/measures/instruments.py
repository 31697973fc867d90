"""Reading where a dreamed ball is: from its pixels, or from its latents by the position probe.

Explained in the chapter "Vision". Figures from one are never set against figures from the other.
"""

import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from wmlib.arrays import Floats
from wmlib.ball.measures.prompts import Dreamer, Prompt, answer
from wmlib.ball.world import box
from wmlib.ball.world.episodes import render, split
from wmlib.ball.world.pixels import centroid
from wmlib.errors import InputError
from wmlib.parameters import validated

Instrument = Literal["pixels", "probe"]
# The study's two are not known to us. With these, the probe has about its published floor.
NEIGHBOURS, LABELLED_EVERY = 10, 6


def nearest_neighbours() -> Any:
    """The regression that the position probe uses, not yet fitted."""
    from sklearn.neighbors import KNeighborsRegressor

    return KNeighborsRegressor(NEIGHBOURS, weights="distance", algorithm="brute")


@lru_cache(maxsize=8)
def _fitted(model: Any, *identity: Any) -> Any:
    train = split("train", world=model.recipe.world)
    states = train.states[:, ::LABELLED_EVERY]
    z = model.encode(render(states, train.mass[:, None]))
    places = states[..., [box.X, box.Y, box.PADDLE]]
    return nearest_neighbours().fit(z.reshape(-1, z.shape[-1]), places.reshape(-1, 3))


def probe(model: Any) -> Callable[[Floats], Floats]:
    """Latents (..., D) -> ball x, ball y and paddle x (..., 3), from the nearest labelled ones."""
    if not all(hasattr(model, part) for part in ("encode", "imagine", "recipe")):
        raise InputError("The probe reads latents, which this model does not show: use 'pixels'.")
    # A model's weights can be replaced, so it is known by what it makes of a few frames.
    fitted = _fitted(model, model.recipe, zlib.crc32(model.encode(split("probe")[:8].frames(0, 1))))
    return lambda z: fitted.predict(z.reshape(-1, z.shape[-1])).reshape(*z.shape[:-1], 3)


def decodes_on_demand(model: Dreamer) -> bool:
    """Whether its `dream` is our own, whose frames can be decoded one by one."""
    dream = getattr(getattr(model, "dream", None), "__func__", None)
    return getattr(dream, "__module__", "") == "wmlib.ball.models.model" and hasattr(
        model, "decode"
    )


@validated
def follow(
    model: Dreamer,
    prompt: Prompt,
    instrument: Instrument = "pixels",
    needed: slice = slice(None),
    within: float = np.inf,
) -> Floats:
    """Where the dreamed ball is at each step, (E, steps, 2). NaN where it is lost.

    Decoding is most of the cost. So steps that are not `needed` may be left NaN, and so may those
    after the ball has once been more than `within` from the truth.
    """
    read = probe(model) if instrument == "probe" else lambda z: centroid(model.decode(z))
    tracks = []
    for seed, batch in enumerate(prompt.batches()):
        if instrument == "pixels" and not decodes_on_demand(model):
            tracks.append(centroid(answer(model, batch, seed)))
            continue
        z = model.imagine(model.encode(batch.frames), batch.actions, batch.temperature, seed)
        true, rows = batch.true_track, np.arange(len(z))[:, None]
        track, steps = np.full(true.shape, np.nan), np.arange(batch.steps)[needed]
        for part in np.array_split(steps, 1 if within == np.inf else -(-len(steps) // 5)):
            if len(rows):
                track[rows, part] = read(z[rows, part])[..., :2]
                errors = np.linalg.norm(track[rows, part] - true[rows, part], axis=-1)
                rows = rows[(errors <= within).all(axis=1)]
        tracks.append(track)
    return np.concatenate(tracks)


@validated
def floor(model: Dreamer, prompt: Prompt, instrument: Instrument = "pixels") -> Floats:
    """What the instrument reads from the true frames that a dream stands in for."""
    films = (batch.truth.frames(1) for batch in prompt.batches())
    if instrument == "pixels":
        return np.concatenate([centroid(film) for film in films])
    read = probe(model)
    return np.concatenate([read(model.encode(film))[..., :2] for film in films])
