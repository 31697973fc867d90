"""Pictures inside HTML, and a summary of a plot's data that tests can compare.

The book's tests run each notebook again, with nbval, and compare its outputs with the stored ones.
A plot's pixels vary between machines, so they compare its `summary`. A *series* is any list of
numbers that a plot draws, such as a line's x values.
"""

import base64
import io
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from PIL import Image

WAVES = 4  # a series is summarised by this many cosine terms, which depend on its order


def data_uri(image: Image.Image) -> str:
    """An image as a PNG inside a URL, so that a page needs no other file."""
    stream = io.BytesIO()
    image.save(stream, "PNG")
    return "data:image/png;base64," + base64.b64encode(stream.getvalue()).decode()


def _series(axes: Axes) -> Iterator[object]:
    """Everything that is drawn to scale. x and y come apart, or the larger would hide the other."""
    yield from (axes.get_xlim(), axes.get_ylim())
    for line in axes.lines:
        yield from np.transpose(line.get_xydata())
    for image in axes.images:
        values: Any = np.ma.asarray(image.get_array())
        yield from (values, values.swapaxes(0, 1), image.get_clim())
    for dots in axes.collections:
        if isinstance(dots, PathCollection):
            yield from (*np.transpose(dots.get_offsets()), dots.get_facecolor())
    shapes = [c.get_paths() for c in axes.collections if not isinstance(c, PathCollection)]
    shapes.append([p.get_path().transformed(p.get_patch_transform()) for p in axes.patches])
    for paths in shapes:
        outlines = [np.asarray(path.vertices).T for path in paths if len(path)]  # each (2, points)
        if outlines:
            yield from np.concatenate(outlines, axis=1)
            # A thin band or a short bar barely moves its outline, so sizes are series too.
            yield from np.transpose([np.ptp(outline, axis=1) for outline in outlines])
            yield [abs(np.trapezoid(y, x)) for x, y in outlines]


def _wording(fig: Figure) -> Iterator[object]:
    """Everything in a figure that is not a number: its words, scales, colours and dashes."""
    yield fig.get_supxlabel(), fig.get_supylabel()
    for axes in fig.axes:
        yield axes.get_title(), axes.get_xlabel(), axes.get_ylabel()
        yield axes.get_xscale(), axes.get_yscale(), axes.get_legend_handles_labels()[1]
        yield [text.get_text() for text in axes.texts], [x.get_cmap().name for x in axes.images]
        yield [(to_rgba(line.get_color()), line.get_linestyle()) for line in axes.lines]
        ticks = [tick.get_text() for tick in axes.get_xticklabels() + axes.get_yticklabels()]
        # Numbered ticks are left out, since how many of them fit is up to the font.
        yield [name for name in ticks if name[:1].isalpha()]


def summary(fig: Figure) -> str:
    """A checksum of a plot's labels, then a few numbers for each series, between semicolons."""
    parts = [f"{zlib.crc32(repr(list(_wording(fig))).encode()):x}"]
    for series in (series for axes in fig.axes for series in _series(axes)):
        values = np.ma.masked_invalid(np.ma.asarray(series, np.float64)).compressed()
        if len(values):
            angles = np.pi * (np.arange(len(values)) + 0.5) / len(values)
            waves = np.cos(np.outer(range(WAVES), angles))
            moments = values.std(), *(waves @ values / len(values))
            # Rounding removes float noise round zero, and "z" drops the sign that it leaves.
            parts.append(" ".join(f"{round(x, 9):z.5g}" for x in moments))
    return ";".join(parts)
