"""Short names for kinds of array, and turning a caller's lists and tensors into arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from wmlib.errors import InputError

Array = NDArray[Any]
Booleans = NDArray[np.bool_]
Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.integer[Any]]


def as_numpy(value: Any) -> Array:
    """An array, a list, or a torch tensor on any device. Nothing is copied that need not be."""
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        if value.is_floating_point() and value.element_size() < 4:  # NumPy has no bfloat16
            value = value.float()
    return np.asarray(value)


def as_numbers(name: str, value: Any, kinds: str = "iuf") -> Array:
    """`value` as an array, or an error that calls it `name`.

    `kinds` holds NumPy's letters for the types allowed: "i" and "u" for signed and unsigned
    integers, "f" for floats, and "b" for Booleans.
    """
    try:
        array = as_numpy(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{name} must be an array of numbers ({error})") from None
    if array.dtype.kind not in kinds:
        found = array.dtype if array.ndim else type(value).__name__
        raise InputError(f"{name} must be a number or an array of numbers (got {found})")
    return array


def is_whole(array: Array) -> bool:
    """Whether every number is a whole one, whatever its type."""
    return array.dtype.kind != "f" or bool((array == np.rint(array)).all())
