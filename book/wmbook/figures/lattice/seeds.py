"""Pictures of stored sweeps."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from wmbook.experiments.sweeps import Row
from wmlib.arrays import Array
from wmlib.figures.plots import figure, legend_above, threshold
from wmlib.figures.style import colour, label
from wmlib.formats import Record
from wmlib.lattice import Settings
from wmlib.lattice.predictions.verdicts import Clause

MET, MISSED = "#0072B2", "#D55E00"


def distributions(clauses: Mapping[str, tuple[Clause, Array]]) -> Figure:
    """A histogram over seeds for each titled clause, against its threshold."""
    rows = -(-len(clauses) // 2)
    fig, grid = figure(rows, 2, height=1.25 * rows + 0.4, squeeze=False)
    for axes, (title, (clause, values)) in zip(grid.flat, clauses.items(), strict=False):
        bound, met = clause.bound(Settings()), clause.holds(values, Settings())
        low, high = min(values.min(), bound), max(values.max(), bound)
        margin = 0.05 * (high - low) or 1
        edges = np.linspace(low - margin, high + margin, 32)
        axes.hist(
            [values[met], values[~met]],
            edges,
            stacked=True,
            color=[MET, MISSED],
            label=["met", "missed"],
        )
        threshold(axes, bound, "threshold", vertical=True)
        axes.set_title(f"{title}\nneeds {clause.requirement(Settings())}", fontsize=9)
        axes.tick_params(labelsize=9)
        axes.locator_params(nbins=4)
    for axes in grid.flat[len(clauses) :]:
        axes.set_axis_off()
    fig.supylabel("seeds", fontsize=10)
    legend_above(fig)
    return fig


def by_seed(rows: Sequence[Row], varied: str, read: Callable[[Record], float]) -> dict[int, Array]:
    """For each value of the varied setting, every seed's result."""
    settings = sorted({row.config[varied] for row in rows})
    return {x: np.array([read(r.result) for r in rows if r.config[varied] == x]) for x in settings}


def seed_curve(axes: Axes, model: str, results: Mapping[int, Array]) -> None:
    """A dot for each seed, and a line through their means, on a logarithmic axis."""
    x, values = list(results), np.array(list(results.values()))
    axes.plot(x, values, ".", color=colour(model), markersize=4)
    axes.plot(x, values.mean(axis=1), color=colour(model), label=label(model))
    axes.set_xscale("log")
    axes.set_xticks(x, map(str, x))
    axes.minorticks_off()
