"""Checks on the frames, latents and actions that callers pass, and on what their models return.

A model of the ball is shown K frames of each of B episodes, with the paddle's actions, and predicts
the next H frames. What it is shown is its *prompt*, and what it predicts is its *dream*. A *latent*
is the D numbers into which it encodes one frame.

Each `as_` function returns a NumPy array of the right type, or raises an `InputError` that names
the cause. `name` is what that message calls the argument.
"""

from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from wmlib.arrays import Array, Floats, Integers, as_numbers, is_whole
from wmlib.ball.world.box import BACKGROUND, RIGHT, SIZE, Frames
from wmlib.ball.world.episodes import MOST_FRAMES
from wmlib.errors import InputError

Temperature = Annotated[float, Field(ge=0, le=10, allow_inf_nan=False)]
FRAME = (SIZE, SIZE, 3)  # the shape of one frame


def _shaped_as_frames(name: str, value: ArrayLike) -> Array:
    array = as_numbers(name, value)
    if array.shape[-3:] != FRAME:
        hint = ": move the channels last" if array.shape[-3:] == FRAME[::-1] else ""
        raise InputError(f"{name} must end in the shape {FRAME} (got {array.shape}){hint}")
    if array.size // np.prod(FRAME) > MOST_FRAMES:
        raise InputError(f"{name} must hold {MOST_FRAMES:,} frames at most: pass them in batches")
    return array


def _checked_range(name: str, frames: Array) -> tuple[float, float]:
    """The least and the greatest value, if they are plausible for the scale 0-255.

    Frames on another scale, such as 0-1, would otherwise be scored as if they held no ball.
    """
    if not frames.size:
        return 0, 0
    low = float(frames.min())
    high = float(frames.max())
    if not np.isfinite([low, high]).all():
        first_bad = np.argwhere(~np.isfinite(frames))[0, :-3].tolist()  # the frame, not the pixel
        raise InputError(f"{name} must be finite (frame {tuple(first_bad)} holds NaN or infinity)")
    all_black = low == high == 0  # allowed: it is scored as a lost ball
    if low > 255 or (high < min(BACKGROUND) and not all_black):
        hint = ": if they are in 0-1, multiply by 255" if high <= 2 else ""
        raise InputError(f"{name} must be on the scale 0-255 (got {low:.3g} to {high:.3g}){hint}")
    return low, high


def as_frames(value: ArrayLike) -> Frames:
    """`value`, whole numbers in 0-255 of any type, as uint8 frames (..., 64, 64, 3)."""
    array = _shaped_as_frames("frames", value)
    if array.dtype != np.uint8:
        low, high = _checked_range("frames", array)
        if not is_whole(array):
            raise InputError("frames must be whole numbers, as uint8 holds: round them")
        if low < 0 or high > 255:
            raise InputError(f"frames must lie in 0-255 (got {low:g} to {high:g})")
    return array.astype(np.uint8, copy=False)


def as_dream(name: str, value: ArrayLike) -> Frames:
    """A model's predicted frames as uint8. A decoder may overshoot, so they are clipped."""
    array = _shaped_as_frames(name, value)
    _checked_range(name, array)
    if array.dtype == np.uint8:
        return array
    clipped = np.clip(array, 0, 255)
    return clipped.round(out=clipped).astype(np.uint8)


def as_latents(value: ArrayLike, size: int) -> Floats:
    """`value` as a new float32 array (..., size)."""
    array = as_numbers("z", value)
    if array.shape[-1:] != (size,) or array.size > size * MOST_FRAMES:
        raise InputError(f"z must be (..., {size}), {MOST_FRAMES:,} at most (got {array.shape})")
    if not (np.abs(array) <= np.finfo(np.float32).max).all():
        raise InputError("z must be finite, as float32")
    return np.array(array, dtype=np.float32, order="C")


def as_actions(value: ArrayLike, shown: tuple[int, ...], steps: int | None = None) -> Integers:
    """`value` as the actions (B, K - 1 + H) that go with frames whose leading shape is `shown`.

    `shown` must be (B, K). If `steps` is given, H must equal it, and otherwise H is at least 1.
    """
    actions = as_numbers("actions", value)
    if len(shown) != 2 or shown[1] == 0:
        raise InputError(
            "A model is shown frames (B, K, 64, 64, 3) or latents (B, K, D), with K ≥ 1"
            f" (got {shown} in place of (B, K))"
        )
    batch, frames_shown = shown
    if steps is not None:
        expected = (batch, frames_shown - 1 + steps)
        if actions.shape != expected:
            raise InputError(f"actions must be {expected} here (got {actions.shape})")
    elif actions.ndim != 2 or len(actions) != batch or actions.shape[1] < frames_shown:
        raise InputError(
            f"actions must be (B, K - 1 + H) with H ≥ 1, so ({batch}, {frames_shown} or more)"
            f" for these frames (got {actions.shape})"
        )
    check_dream_size(batch, steps=actions.shape[1] - (frames_shown - 1))
    if not is_whole(actions):
        raise InputError("actions must be integers (got fractions or NaN)")
    if actions.size and (actions.min() < 0 or actions.max() > RIGHT):
        raise InputError(
            "actions must be 0 (left), 1 (stay) or 2 (right)"
            f" (got {actions.min()} to {actions.max()})"
        )
    return np.array(actions, dtype=np.int64, order="C")


def check_dream_size(batch: int, steps: int) -> None:
    """Refuse to predict so many frames at once that they would fill the memory."""
    if batch * steps > MOST_FRAMES:
        raise InputError(f"One call dreams {MOST_FRAMES:,} frames at most: split the batch")


def as_prompt(frames: ArrayLike, actions: ArrayLike) -> tuple[Frames, Integers]:
    """The arguments of a model's `dream`: frames (B, K, 64, 64, 3) and actions (B, K - 1 + H)."""
    frames = as_frames(frames)
    return frames, as_actions(actions, frames.shape[:-3])
