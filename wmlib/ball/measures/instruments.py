"""Reading where a dreamed ball is: from its pixels, or from its latents by the position probe.

Explained in the chapter "Vision". Figures from one are never set against figures from the other.
"""

import zlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from wmlib.arrays import Floats
from wmlib.ball.measures.pixels import centroid
from wmlib.ball.measures.prompts import Dreamer, Prompt, answer
from wmlib.ball.world import box
from wmlib.ball.world.episodes import render, split
from wmlib.errors import InputError
from wmlib.parameters import door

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


@door
def follow(model: Dreamer, prompt: Prompt, instrument: Instrument = "pixels") -> Floats:
    """Where the dreamed ball is at each step, (E, steps, 2). NaN where it is lost."""
    batches = enumerate(prompt.batches())
    if instrument == "pixels":
        return np.concatenate([centroid(answer(model, batch, seed)) for seed, batch in batches])
    read = probe(model)
    dreams = (
        model.imagine(model.encode(x.frames), x.actions, x.temperature, n) for n, x in batches
    )
    return np.concatenate([read(z)[..., :2] for z in dreams])


@door
def floor(model: Dreamer, prompt: Prompt, instrument: Instrument = "pixels") -> Floats:
    """What the instrument reads from the true frames that a dream stands in for."""
    films = (batch.truth.frames(1) for batch in prompt.batches())
    if instrument == "pixels":
        return np.concatenate([centroid(film) for film in films])
    read = probe(model)
    return np.concatenate([read(model.encode(film))[..., :2] for film in films])
