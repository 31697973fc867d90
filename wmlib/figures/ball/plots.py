"""Pictures and plots for the ball chapters."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from numpy.typing import ArrayLike

from wmlib.ball.experiments.published import Published
from wmlib.ball.measures.causal import COATS, Speeds
from wmlib.ball.world import box
from wmlib.figures.page import Html, table
from wmlib.figures.plots import figure
from wmlib.figures.style import INK, colour, label
from wmlib.statistics import Estimate
from wmlib.sweeps import Table


def mass_axis(axes: Axes, text: str = "mass", band: tuple[float, float] | None = box.BAND) -> None:
    """Make x a logarithmic axis of mass, with the held-out band shaded."""
    axes.set_xscale("log")
    axes.set_xticks(COATS, [f"{mass:g}" for mass in COATS])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel(text)
    if band:
        axes.axvspan(*band, color="#e8e8e8", zorder=0, label="held-out band")


def law(axes: Axes, masses: tuple[float, float] = box.MASSES) -> None:
    """The true speed against mass."""
    along = np.geomspace(*masses, 40)
    axes.plot(along, box.speed(along), color=INK, linestyle="--", linewidth=1.2, label="the law")


def points(
    axes: Axes, model: str, x: ArrayLike, estimates: Sequence[Estimate], **style: Any
) -> None:
    """A line of estimates in the model's colour, with their intervals as bars."""
    values, low, high = np.transpose([tuple(estimate) for estimate in estimates])
    usual: dict[str, Any] = {"color": colour(model), "label": label(model), "marker": "o", "ms": 4}
    axes.errorbar(x, values, np.maximum([values - low, high - values], 0), **usual | style)


def speed_scatter(results: Mapping[str, Speeds]) -> Figure:
    """Dreamed against true speed, one panel for each model. Each dot wears its ball's coat."""
    fig, panels = figure(1, len(results), height=2.2, sharex=True, sharey=True, squeeze=False)
    ticks = [0, 0.02, 0.04]
    for axes, (name, speeds) in zip(panels[0], results.items(), strict=True):
        coats = box.colour(speeds.mass) / 255
        axes.scatter(speeds.true, speeds.dreamed, 12, coats, edgecolors="#555555", linewidths=0.2)
        axes.plot([0, 0.047], [0, 0.047], color=INK, linestyle="--", linewidth=1)
        axes.set_title(label(name))
        axes.set_xticks(ticks, map(str, ticks))
    panels[0, 0].set_yticks(ticks, map(str, ticks))
    panels[0, 0].set_ylabel("dreamed speed")
    fig.supxlabel("true speed", fontsize=10)
    return fig


def stacked(estimate: Estimate, form: str = ".2f") -> Html:
    """A table cell: the value, with its interval in small type beneath."""
    value, _, interval = format(estimate, form).partition(" ")
    return Html(f"{value}<br><small>{interval}</small>")


def figures_table(
    header: Sequence[str], rows: Mapping[str, Sequence[Any]], caption: str, form: str = ".2f"
) -> Html:
    """A table with a name for each row. Estimates are stacked, and floats are rounded."""

    def cell(value: Any) -> Any:
        if isinstance(value, Estimate):
            return stacked(value, form)
        return format(value, f"z{form}") if isinstance(value, float) else value

    return table(header, [[name, *map(cell, row)] for name, row in rows.items()], caption)


def against_published(entries: Sequence[Published], stored: Table, caption: str) -> Html:
    """Each published figure, then ours for each seed, then how they stand."""
    rows = []
    for entry in entries:
        ours = stored.seeds(entry.model, entry.key)
        cells = (stacked(x, f".{entry.decimals}f") for x in ours)
        name = Html(f"{entry.label} <small>{entry.model}</small>")
        rows.append([name, entry.figure, *cells, entry.standing(ours)])
    seeds = [f"Seed {seed}" for seed in range(len(ours))]
    return table(["Measure", "Published", *seeds, "Ours is"], rows, caption)
