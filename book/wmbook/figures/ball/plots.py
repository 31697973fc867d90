"""Plots and tables that the chapters on the ball share."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from wmbook.experiments.ball.published import Published
from wmbook.experiments.sweeps import Table
from wmlib.ball.measures.causal import COATS, Speeds
from wmlib.ball.world import box
from wmlib.figures.page import Html, stacked, table
from wmlib.figures.plots import figure
from wmlib.figures.style import INK, label


def mass_axis(axes: Axes, text: str = "mass", band: tuple[float, float] | None = box.BAND) -> None:
    """Make x a logarithmic axis of mass, with the held-out band shaded."""
    axes.set_xscale("log")
    axes.set_xticks(COATS, [f"{mass:g}" for mass in COATS])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(text)
    if band:
        axes.axvspan(*band, color="#e8e8e8", zorder=0, label="held-out band")


def law(axes: Axes, masses: tuple[float, float] = box.MASSES) -> None:
    """Draw the true speed against mass, as a dashed line."""
    along = np.geomspace(*masses, 40)
    axes.plot(along, box.speed(along), color=INK, linestyle="--", linewidth=1.2, label="the law")


def speed_scatter(results: Mapping[str, Speeds]) -> Figure:
    """Dreamed against true speed, one panel for each model. Each dot has its ball's colour."""
    fig, panels = figure(1, len(results), height=2.2, sharex=True, sharey=True, squeeze=False)
    ticks = [0, 0.02, 0.04]
    for axes, (name, speeds) in zip(panels[0], results.items(), strict=True):
        colours = box.colour(speeds.mass) / 255
        axes.scatter(speeds.true, speeds.dreamed, 12, colours, edgecolors="#555555", linewidths=0.2)
        axes.plot([0, 0.047], [0, 0.047], color=INK, linestyle="--", linewidth=1)
        axes.set_title(label(name))
        axes.set_xticks(ticks, map(str, ticks))
    panels[0, 0].set_yticks(ticks, map(str, ticks))
    panels[0, 0].set_ylabel("dreamed speed")
    fig.supxlabel("true speed", fontsize=10)
    return fig


def against_published(entries: Sequence[Published], stored: Table, caption: str) -> Html:
    """A table with a row for each published figure: theirs, ours by seed, and how they compare."""
    rows = []
    for entry in entries:
        ours = stored.seeds(entry.model, entry.key)
        cells = [stacked(estimate, f".{entry.decimals}f") for estimate in ours]
        name = Html(f"{entry.label} <small>{entry.model}</small>")
        rows.append([name, entry.figure, *cells, entry.standing(ours)])
    seeds = [f"Seed {seed}" for seed in range(len(ours))]
    return table(["Measure", "Published", *seeds, "Ours is"], rows, caption)
