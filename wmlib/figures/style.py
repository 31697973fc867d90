"""One look for the whole book: each model's name and colour, and the plot settings."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.rcsetup import cycler

INK = "#222222"
GREY = "#777777"

# Key -> (name, colour). Models that share a plot can be told apart with any of the three kinds of
# colour blindness (10 CAM02-UCS units or more). A model that runs backward has the forward colour.
MODELS = {
    "truth": ("truth", INK),
    "W": ("world, W", "#0072B2"),
    "W′": ("guessed world, W′", "#56B4E9"),
    "V1": ("recall, V1", "#E69F00"),
    "V2": ("mosaic, V2", "#D55E00"),
    "V3": ("learned rule, V3", "#009E73"),
    "V1b": ("backward recall, V1b", "#E69F00"),
    "V2b": ("backward mosaic, V2b", "#D55E00"),
    "repeat": ("repeat", "#999999"),
    "ensemble": ("mean of 12 W′", "#222255"),
    "linear map": ("linear map", "#337755"),
    "network": ("plain network", "#785EF0"),
    "one-frame network": ("one-frame network", "#EE99AA"),
    "sampling network": ("sampling network", "#AA3377"),
    "conserving network": ("conserving network", "#997700"),
    "varied network": ("varied network", "#44BB99"),
    "inferred law": ("law with inference", "#004488"),
    "diffusion network": ("diffusion network", "#117733"),
    "speckle network": ("speckle network", "#BB5566"),
    "blob network": ("blob network", "#6699CC"),
    "calibrated law": ("calibrated law", "#88CCEE"),
    "oracle": ("oracle", "#555555"),
    "descent rule": ("descent rule", "#225555"),
    "rnn": ("rnn", "#332288"),
    "rnn-v1-encoder": ("rnn-v1-encoder", "#CC6677"),
    "rnn-blind": ("rnn-blind", "#999933"),
    "rnn-v1": ("rnn-v1", "#44AA99"),
    "objects": ("objects", "#117733"),
    "objects-blind": ("objects-blind", "#AA4499"),
    "formula": ("formula", "#DD7700"),
    "copying": ("copying", GREY),
    "simulator": ("simulator", INK),
}

# Colour maps for particle counts, and for differences between counts.
SMOKE = ListedColormap(mpl.colormaps["bone"](np.linspace(0, 1, 256) ** 0.7), "smoke")
DIFFERENCE = mpl.colormaps["RdBu_r"]

PLOT_SETTINGS: dict[Any, Any] = {
    "figure.constrained_layout.use": True,
    "font.size": 10,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=[INK, GREY, "#CC79A7", "#44AA99"]),
    "legend.frameon": False,
    "legend.fontsize": 9,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "lines.linewidth": 1.8,
    "image.interpolation": "nearest",
}


@contextmanager
def book_style() -> Iterator[None]:
    """Draw in the book's style, and then give matplotlib the reader's own settings back."""
    with style.context(["default", PLOT_SETTINGS]):
        yield


class StyledAxes(Axes):
    """Axes whose drawing methods use the book's style, whenever they are called."""


_DRAWING = "plot errorbar axhline axvline axline hlines vlines scatter imshow legend set_title text"
for _name in _DRAWING.split():
    setattr(StyledAxes, _name, book_style()(getattr(Axes, _name)))


def label(model: str) -> str:
    """A model's name in the book.

    Parameters
    ----------
    model : str
        Its key, such as "V1".

    Returns
    -------
    str
        Its name, such as "recall, V1". An unknown key is returned as it is.
    """
    return MODELS.get(model, (model, GREY))[0]


def colour(model: str) -> str:
    """The colour that a model has throughout the book.

    Parameters
    ----------
    model : str
        Its key, such as "V1".

    Returns
    -------
    str
        A hexadecimal colour. An unknown key gets grey.
    """
    return MODELS.get(model, (model, GREY))[1]
