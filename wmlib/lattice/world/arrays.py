"""The types of the gas's arrays, their size limits, and the checks on what a caller passes.

A *state* has four bits at each *site* of an H x W grid, one for a particle moving in each
direction. A *frame* is a picture of it, whose h x w pixels hold the *count* of particles in each
square *block* of sites. The argument `block` is that square's side.

Each `as_...` function returns its argument in the form that the rest of the code trusts, or raises
an `InputError` that says what is wrong. `name` is what that message calls the argument.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wmlib.arrays import Array, as_numbers, is_whole
from wmlib.errors import InputError
from wmlib.parameters import whole

Bits = NDArray[np.bool_]  # states, and masks over sites
Frames = Array  # particle counts: unsigned integers, or floats from a model that averages

MAX_VALUES = 2**31  # in any one array of states or frames: thirty-two states of 4096 x 4096
MAX_STEPS = 10**9  # of the law, in one call
MAX_BLOCK = 64  # a block's side, in sites
MAX_MODEL_BLOCK = 8  # the same for a model: models/recall.py sums squared counts in 32 bits


def check_size(what: str, values: int) -> None:
    """Refuse an array of this many values if it is too large, before any memory is taken."""
    if values > MAX_VALUES:
        raise InputError(f"{what} would hold {values:,} values; the limit is {MAX_VALUES:,}.")


def as_generator(rng: np.random.Generator | int) -> np.random.Generator:
    """`rng` itself, or a generator that it seeds."""
    return np.random.default_rng(whole("rng", rng, 0, 2**128) if np.isscalar(rng) else rng)


def as_values(name: str, values: ArrayLike) -> Array:
    """Booleans or real numbers, of any shape."""
    array = as_numbers(name, values, kinds="buif")
    check_size(name, array.size)
    return array


def _as_bits(name: str, array: Array) -> Bits:
    bits = np.ascontiguousarray(array, np.bool_)
    if array.dtype != np.bool_ and (bits != array).any():
        wrong = array[bits != array][0]
        raise InputError(f"{name} must hold only 0 and 1, or Booleans (found {wrong}).")
    return bits


def as_state(state: ArrayLike) -> Bits:
    """A contiguous Boolean state, (..., 4, H, W)."""
    array = as_values("state", state)
    if array.ndim < 3 or array.shape[-3] != 4 or 0 in array.shape[-2:]:
        raise InputError(
            "state must have shape (..., 4, H, W), with the channels east, north, west and south "
            f"before the rows and columns, and H and W at least 1 (got {array.shape})."
        )
    return _as_bits("state", array)


def as_sites(name: str, sites: ArrayLike, state: Bits) -> Bits:
    """A Boolean mask over the sites of `state`."""
    array = as_values(name, sites)
    if array.shape != state.shape[-2:]:
        raise InputError(
            f"{name} must have shape {state.shape[-2:]}, as the state's rows and "
            f"columns do (got {array.shape})."
        )
    return _as_bits(name, array)


def as_walls(walls: ArrayLike | None, state: Bits) -> Bits | None:
    """A mask of wall sites, on none of which `state` has a particle."""
    if walls is None:
        return None
    mask = as_sites("walls", walls, state)
    trapped = state.reshape(-1, *mask.shape).any(axis=0) & mask
    if trapped.any():
        row, column = np.argwhere(trapped)[0]
        raise InputError(
            f"state has a particle on a wall, at row {row}, column {column}. "
            "Wall sites must be empty: use `state & ~walls`."
        )
    return mask


def capacity_of(block: int) -> int:
    """The count of a full block, which has four particles on each of its sites."""
    return 4 * block * block


def count_type(block: int) -> np.dtype[np.unsignedinteger]:
    """The smallest type that holds a full block's count: uint8 up to 7 x 7, then uint16."""
    return np.min_scalar_type(capacity_of(block))


def as_frames(name: str, frames: ArrayLike) -> Frames:
    """Frames (..., h, w) of finite numbers."""
    array = as_values(name, frames)
    if array.ndim < 2 or 0 in array.shape[-2:]:
        raise InputError(f"{name} must have shape (..., rows, columns) (got {array.shape}).")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise InputError(f"{name} must not hold a NaN or an infinity.")
    return array


def as_counts(name: str, frames: ArrayLike, block: int) -> Frames:
    """Frames (..., h, w) as contiguous whole counts, each of which fits its block."""
    array = as_frames(name, frames)
    capacity = capacity_of(block)
    in_range = not array.size or 0 <= array.min() <= array.max() <= capacity
    if not in_range or not is_whole(array):
        raise InputError(
            f"{name} must hold whole particle counts from 0 to {capacity} "
            f"(got {array.dtype} values from {array.min()} to {array.max()})."
        )
    return np.ascontiguousarray(array, count_type(block))
