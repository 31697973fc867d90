"""Pictures inside HTML, with numbers beside them that a regression run can compare."""

import base64
import io
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image


def data_uri(image: Image.Image) -> str:
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()


def summary(arrays: Iterable[ArrayLike]) -> str:
    """Two numbers for each array: its mean, and a weighted mean that changes when values move.

    Image bytes differ between machines, so nbval compares these in their place.
    """
    numbers = []
    for array in arrays:
        values = np.ma.masked_invalid(np.ma.asarray(array, np.float64)).compressed()
        if len(values):
            numbers += [values.mean(), np.average(values, weights=np.arange(len(values)) + 1)]
    return " ".join(f"{round(number, 9) + 0.0:.6g}" for number in numbers)
