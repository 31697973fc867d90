"""Checks on the frames and actions that callers pass, and on the dreams that models return."""

from typing import Annotated, Any

import numpy as np
from pydantic import Field

from wmlib.ball.box import RIGHT, SIZE, Floats, Frames, Integers
from wmlib.ball.episodes import MOST_FRAMES
from wmlib.errors import InputError

Temperature = Annotated[float, Field(ge=0, le=10, allow_inf_nan=False)]
FRAME = (SIZE, SIZE, 3)


def _as_array(name: str, value: Any) -> np.ndarray:
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers ({error})") from None
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be an array of numbers (got {array.dtype})")
    return array


def as_frames(value: Any, name: str = "frames", *, rounding: bool = False) -> Frames:
    """`value` as uint8 frames (..., 64, 64, 3). Fractions are refused unless `rounding`."""
    array = _as_array(name, value)
    if array.shape[-3:] != FRAME:
        hint = ": move the channels last" if array.shape[-3:] == FRAME[::-1] else ""
        raise InputError(f"{name} must end in the shape {FRAME} (got {array.shape}){hint}")
    if array.size // np.prod(FRAME) > MOST_FRAMES:
        raise InputError(f"{name} must hold {MOST_FRAMES:,} frames at most: pass them in batches")
    if array.dtype == np.uint8 or array.size == 0:
        return array.astype(np.uint8, copy=False)
    low, high = array.min(), array.max()
    if not np.isfinite([low, high]).all():
        where = tuple(np.argwhere(~np.isfinite(array))[0, :-3].tolist())
        raise InputError(f"{name} must be finite (frame {where} holds NaN or infinity)")
    if array.dtype.kind == "f" and 0 < high <= 2:
        raise InputError(f"{name} must be uint8 in 0-255, not floats in 0-1: multiply by 255")
    if rounding:
        return np.rint(np.clip(array, 0, 255)).astype(np.uint8)
    if array.dtype.kind == "f":
        raise InputError(f"{name} must be uint8 (got {array.dtype}): round and convert them")
    if low < 0 or high > 255:
        raise InputError(f"{name} must lie in 0-255 (got {low} to {high})")
    return array.astype(np.uint8)


def as_latents(value: Any, size: int) -> Floats:
    """`value` as a fresh float32 array (..., size)."""
    array = _as_array("z", value)
    if array.shape[-1:] != (size,) or array.size > size * MOST_FRAMES:
        raise InputError(f"z must be (..., {size}), {MOST_FRAMES:,} at most (got {array.shape})")
    if not np.isfinite(array).all():
        raise InputError("z must be finite")
    return np.array(array, dtype=np.float32, order="C")


def as_actions(value: Any, shown: tuple[int, ...]) -> Integers:
    """`value` as the actions (B, K - 1 + H) of a dream that is shown (B, K) frames."""
    actions = _as_array("actions", value)
    if len(shown) != 2 or shown[1] == 0:
        raise InputError(f"frames must be (B, K, 64, 64, 3) with K ≥ 1 (got {shown} frames)")
    batch, seen = shown
    if actions.ndim != 2 or len(actions) != batch or actions.shape[1] < seen:
        raise InputError(
            f"actions must be (B, K - 1 + H) with H ≥ 1, so ({batch}, {seen} or more)"
            f" for these frames (got {actions.shape})"
        )
    if batch * (actions.shape[1] - seen + 1) > MOST_FRAMES:
        raise InputError(f"One call dreams {MOST_FRAMES:,} frames at most: split the batch")
    if actions.size and actions.dtype.kind == "f":
        raise InputError(f"actions must be integers (got {actions.dtype})")
    if actions.size and (actions.min() < 0 or actions.max() > RIGHT):
        found = f"{actions.min()} to {actions.max()}"
        raise InputError(f"actions must be 0 (left), 1 (stay) or 2 (right) (got {found})")
    return np.array(actions, dtype=np.int64, order="C")


def as_prompt(frames: Any, actions: Any) -> tuple[Frames, Integers]:
    """The arguments of `dream`: frames (B, K, 64, 64, 3) and actions (B, K - 1 + H)."""
    frames = as_frames(frames)
    return frames, as_actions(actions, frames.shape[:-3])
