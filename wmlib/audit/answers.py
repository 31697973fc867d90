"""Checking the type, shape and scale of a model's answer, and naming the usual mistakes in them.

An audit shows a model a *prompt*, the first frames of some episodes, and the *answer* is the
`steps` frames that it predicts for each. One episode's frames are a *film*. The ball's frames are
RGB pictures, and the gas's hold *counts* of particles, from 0 to 64 in a pixel. `name` is what a
message calls the answer.
"""

import numpy as np

from wmlib.arrays import Array, as_numpy
from wmlib.errors import InputError

Shape = tuple[int, ...]

WRONG_SCALE = (
    "The answers seem to be on the scale {}. If they are, turn them back into counts, from 0 to 64."
    " If not, the model {} most of its gas in its first step."
)


def as_array(result: object) -> Array:
    """What a model returned, as a NumPy array of one of NumPy's own types."""
    try:
        array = as_numpy(result)
    except (TypeError, RuntimeError):  # NumPy cannot read every kind of tensor in a list
        if not isinstance(result, list | tuple):
            raise
        array = np.array([as_array(item) for item in result])
    is_foreign_float = array.dtype.kind != "f" and "float" in array.dtype.name  # JAX's bfloat16
    return array.astype(np.float32) if is_foreign_float else array


def check_length(name: str, length: int, shown: int, steps: int) -> None:
    """Refuse a film that does not have `steps` frames. Its length alone cannot tell the cause."""
    if length == steps:
        return
    message = f"{name} has {length} frames, and must have {steps}."
    if length == 2 * steps:
        message += " If every frame was doubled, keep one of each pair."
    if length > steps:
        extra = "the prompt was left in"
        if length < shown + steps:
            extra = "it starts with the prompt's last frame"
        message += (
            f" If {extra}, leave that out. If it is padded at the end, as by a model that makes"
            f" 4n + 1 frames, keep the first {steps} that follow the prompt."
        )
    raise InputError(message)


def check_form(
    name: str, shape: Shape, dtype: np.dtype[np.generic], prompt_shape: Shape, steps: int
) -> None:
    """Refuse an answer that is not `steps` frames of numbers for each film of the prompt."""
    count, shown, *frame = prompt_shape
    expected = (count, steps, *frame)
    message = f"{name} must hold numbers in a shape like {expected} (got {dtype} {shape})."
    if dtype.kind == "V":  # raw bytes, which is how NumPy saves a type that it lacks
        raise InputError(f"{message} NumPy cannot store bfloat16: convert it to float32 first.")
    if dtype.kind not in "iuf" or len(shape) != len(expected):
        raise InputError(message)
    has_colour = len(frame) == 3
    if has_colour and shape[4] not in (3, 4):  # RGB or RGBA
        raise InputError(f"{message} The colour channels must be the last axis.")
    if shape[0] != count or shape[2] != shape[3]:
        raise InputError(f"{message} The axes are episodes, frames, rows, and as many columns.")
    check_length(name, shape[1], shown, steps)


def scale_slips(predicted: Array, shown: Array) -> list[str]:
    """A note if the gas's first predicted frames are on another scale than the last ones shown."""
    # Counts that are stretched to 0-255 are four times too large, and normalised ones are about 1.
    if predicted.mean() > 2.5 * shown.mean():
        return [WRONG_SCALE.format("0 to 255", "creates")]
    if predicted.any() and np.abs(predicted).max() < 1.5:
        return [WRONG_SCALE.format("−1 to 1" if predicted.mean() < 0 else "0 to 1", "loses")]
    return []
