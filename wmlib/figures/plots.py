"""Making a figure in the book's style, and showing it with a caption and alt text.

A model's *key*, such as "V1" or "rnn", picks its name and colour from `style.py`. A frame of the
gas holds *counts* of particles, up to 64 in a pixel, and a frame of the ball holds colours.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import ArrayLike
from PIL import Image

from wmlib.arrays import Array
from wmlib.figures.images import data_uri, summary
from wmlib.figures.page import Html, flowed
from wmlib.figures.style import DIFFERENCE, SMOKE, StyledAxes, book_style, colour, label
from wmlib.statistics import Estimate, margin

DPI = 200
PIXELS_PER_INCH = 120  # on the page
WIDTH = 4.2  # inches: on a phone, 9-point labels are then 10 pixels high


def figure(
    rows: int = 1, columns: int = 1, width: float = WIDTH, height: float = 3.1, **options: Any
) -> tuple[Figure, Any]:
    """A figure in the book's style, narrow enough to be read on a phone.

    Parameters
    ----------
    rows, columns : int
        The grid of plots.
    width, height : float
        The figure's size in inches.
    **options
        Passed to matplotlib's `Figure.subplots`, as `sharey=True` is.

    Returns
    -------
    fig : Figure
        To be passed to `show`.
    axes : Axes or array of Axes
        As `Figure.subplots` returns them.
    """
    with book_style():
        fig = Figure((width, height), DPI)
        FigureCanvasAgg(fig)  # so that a legend can be measured
        return fig, fig.subplots(rows, columns, subplot_kw={"axes_class": StyledAxes}, **options)


@book_style()
def show(fig: Figure, caption: str, alt: str) -> Html:
    """A figure as page content.

    Parameters
    ----------
    fig : Figure
        From `figure` or `pictures`.
    caption : str
        The finding that it shows.
    alt : str
        A description for a reader who cannot see it.

    Returns
    -------
    Html
        Shown when it ends a cell.
    """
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


@book_style()
def pictures(
    rows: Mapping[str, Sequence[ArrayLike] | Array],
    titles: Sequence[str] = (),
    top: float = 64,
    signed: bool = False,
) -> Figure:
    """A grid of still frames.

    Parameters
    ----------
    rows : mapping
        Each row's name and frames: particle counts (h, w), or colours (h, w, 3).
    titles : sequence of str
        The heading of each column.
    top : float
        The count that is drawn brightest.
    signed : bool
        Whether the frames are differences, drawn from -`top` to `top`.

    Returns
    -------
    Figure
        To be passed to `show`.
    """
    columns = max(map(len, rows.values()))
    first_row = next(iter(rows.values()))
    coloured = np.ndim(first_row[0]) == 3
    # In inches: the room beside the frames, which for counts holds a colour bar, a frame's side,
    # and the figure's height, with its margins and titles.
    beside = 0.4 if coloured else 1.0
    side = min((WIDTH - beside) / columns, 1.8)
    title_lines = max((title.count("\n") + 1 for title in titles), default=0)
    height = side * len(rows) + 0.25 + 0.15 * title_lines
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
    """Plot the mean of several runs, with its 95% interval as a band.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    model : str
        The model's key, which gives the colour and the legend's entry.
    values : array of shape (runs, points)
        One curve for each run.
    x : array of shape (points,), optional
        Where the points lie. The default is 0, 1, 2 and so on.
    **look
        Matplotlib's options for the line, such as `label` or `linestyle`.
    """
    runs = np.asarray(values, np.float64)
    x = np.arange(runs.shape[1]) if x is None else x
    look = {"color": colour(model), "label": label(model)} | look
    middle = runs.mean(axis=0)
    axes.plot(x, middle, **look)
    if len(runs) > 1:
        half = margin(runs)
        axes.fill_between(
            x, middle - half, middle + half, color=look["color"], alpha=0.2, linewidth=0
        )


def threshold(
    axes: Axes, value: float, text: str = "registered threshold", vertical: bool = False
) -> None:
    """Draw a dotted line across a plot.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    value : float
        Where the line lies.
    text : str
        The legend's entry.
    vertical : bool
        Whether `value` is on the x axis.
    """
    line = axes.axvline if vertical else axes.axhline
    line(value, color="#555555", linestyle=":", linewidth=1.2, label=text)


@book_style()
def legend_above(fig: Figure) -> None:
    """Put one legend above a whole figure, in as many columns as fit.

    Parameters
    ----------
    fig : Figure
        A figure whose lines have labels.
    """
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
    axes: Axes, model: str, x: ArrayLike, estimates: Sequence[Estimate], **look: Any
) -> None:
    """Plot a line of estimates, with their intervals as bars.

    Parameters
    ----------
    axes : Axes
        Where to draw.
    model : str
        The model's key, which gives the colour and the legend's entry.
    x : array of shape (points,)
        Where the points lie.
    estimates : sequence of Estimate
        One for each point.
    **look
        Matplotlib's options for the line, such as `label` or `linestyle`.
    """
    values, low, high = np.transpose([tuple(estimate) for estimate in estimates])
    usual: dict[str, Any] = {"color": colour(model), "label": label(model), "marker": "o", "ms": 4}
    lengths = np.maximum([values - low, high - values], 0)  # of the bars below and above
    axes.errorbar(x, values, lengths, **usual | look)
