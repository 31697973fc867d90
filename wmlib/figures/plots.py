"""Making a figure in the book's style, and showing it with a caption and alt text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from wmlib.figures.images import data_uri, summary
from wmlib.figures.page import Html, flowed
from wmlib.figures.style import DIFFERENCE, PLOT_SETTINGS, SMOKE, colour, label
from wmlib.statistics import Estimate, margin

DPI = 200
PIXELS_PER_INCH = 120  # on the page
WIDTH = 4.2  # inches: on a phone, 9-point labels are then 10 pixels high


def figure(
    rows: int = 1, columns: int = 1, width: float = WIDTH, height: float = 3.1, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, narrow enough to be read on a phone."""
    style.use(["default", PLOT_SETTINGS])  # whatever the reader's matplotlibrc says
    fig = Figure((width, height), DPI)
    FigureCanvasAgg(fig)  # so that a legend can be measured
    return fig, fig.subplots(rows, columns, **options)


def show(fig: Figure, caption: str, alt: str) -> Html:
    """The figure as page content. `caption` states the finding; `alt` describes the picture."""
    canvas = FigureCanvasAgg(fig)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    small = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    return Html(
        f'<figure class="wm-figure" data-plotted="{summary(fig)}">\n'
        f'<img src="{data_uri(small)}" alt="{flowed(alt)}" '
        f'width="{round(fig.get_figwidth() * PIXELS_PER_INCH)}" style="max-width:100%">\n'
        f"<figcaption>{flowed(caption)}</figcaption></figure>"
    )


def pictures(
    rows: Mapping[str, Sequence[ArrayLike] | Any],
    titles: Sequence[str] = (),
    top: float = 64,
    signed: bool = False,
) -> Figure:
    """A grid of colour frames, or of counts on one scale from 0 (or -`top`) to `top`."""
    columns, coloured = max(map(len, rows.values())), np.ndim(next(iter(rows.values()))[0]) == 3
    beside = 0.4 if coloured else 1.0  # counts need a colour bar
    side = min((WIDTH - beside) / columns, 1.8)
    height = side * len(rows) + 0.25 + 0.15 * max((t.count("\n") + 1 for t in titles), default=0)
    fig, grid = figure(len(rows), columns, side * columns + beside, height, squeeze=False)
    scale = {"cmap": DIFFERENCE, "vmin": -top} if signed else {"cmap": SMOKE, "vmin": 0}
    for line, (name, frames) in zip(grid, rows.items(), strict=True):
        for axes, frame in zip(line, frames, strict=True):
            image = axes.imshow(frame, vmax=top, **scale)
            axes.set(xticks=[], yticks=[])
            axes.spines[:].set(visible=True, color="#bbbbbb")
        line[0].set_ylabel(label(name).replace(", ", ",\n"), fontsize=9)
    for axes, title in zip(grid[0], titles, strict=False):
        axes.set_title(title, fontsize=9)
    if not coloured:
        bar = fig.colorbar(image, ax=grid, shrink=0.8, aspect=12 * len(rows), pad=0.02)
        bar.set_label("difference" if signed else "particles", fontsize=9)
    return fig


def mean_curve(
    axes: Axes, model: str, values: ArrayLike, x: ArrayLike | None = None, **look: Any
) -> None:
    """Plot the mean of (runs, points) in the model's colour, with its 95% interval as a band."""
    runs = np.asarray(values, np.float64)
    x = np.arange(runs.shape[1]) if x is None else x
    look = {"color": colour(model), "label": label(model)} | look
    axes.plot(x, middle := runs.mean(axis=0), **look)
    if len(runs) > 1:
        half = margin(runs)
        axes.fill_between(
            x, middle - half, middle + half, color=look["color"], alpha=0.2, linewidth=0
        )


def threshold(
    axes: Axes, value: float, text: str = "registered threshold", vertical: bool = False
) -> None:
    line = axes.axvline if vertical else axes.axhline
    line(value, color="#555555", linestyle=":", linewidth=1.2, label=text)


def legend_above(fig: Figure) -> None:
    """One legend for the whole figure, clear of the data, in as many columns as fit."""
    entries = {
        name: handle
        for axes in fig.axes
        for handle, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    for columns in range(len(entries), 0, -1):
        legend = fig.legend(entries.values(), entries, loc="outside upper center", ncols=columns)
        if columns == 1 or legend.get_window_extent().width <= fig.bbox.width:
            return
        legend.remove()


def points(
    axes: Axes, model: str, x: ArrayLike, estimates: Sequence[Estimate], **style: Any
) -> None:
    """A line of estimates in the model's colour, with their intervals as bars."""
    values, low, high = np.transpose([tuple(estimate) for estimate in estimates])
    usual: dict[str, Any] = {"color": colour(model), "label": label(model), "marker": "o", "ms": 4}
    axes.errorbar(x, values, np.maximum([values - low, high - values], 0), **usual | style)
