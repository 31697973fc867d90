"""Report cards: as table cells, and as one picture for all the models."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from wmlib.figures.plots import figure
from wmlib.figures.style import label
from wmlib.lattice.card import Card

# Title -> (format, the distance from the world's own figure at which a cell is darkest).
COLUMNS = {
    "held-out": (".2f", 1.0),
    "word": (".2f", 1.0),
    "histogram": (".2f", 0.3),
    "drift": (".1%", 0.1),
    "wall": (".0f", 60),
    "flow": (".1f", 3.0),
    "deficit": (".2f", 1.0),
    "effect": (".2f", 1.0),
    "letters": (".2f", 1.0),
}
KEY = (
    "Held-out and word: correlation with the truth at the last frame. "
    "Histogram: distance from the true block counts. "
    "Drift: size of the total's error at the last frame. "
    "Wall: wall blocks with gas at frame 3. "
    "Flow: gas beyond the wall at the last frame, over the truth's. "
    "Deficit: the median share of it that is left at frame 20. "
    "Effect: the hole's correlation with the true one at frame 20. "
    "Letters: correlation with them after running back. "
    "The word, the wall and the reversal are single runs, and the rest use 20. "
    "The world, W, gives the ideal figures."
)


def _values(card: Card) -> list[float]:
    return [
        card.correlation["held_out"][-1],
        card.correlation["word"][-1],
        card.histogram_distance,
        card.total_drift,
        card.wall_blocks,
        card.slit_flow,
        np.nan if card.deficit_kept is None else card.deficit_kept,
        card.effect_correlation,
        card.letters,
    ]


def cells(card: Card) -> list[str]:
    return [
        "none" if np.isnan(value) else format(value, "z" + form).replace("-", "−")
        for value, (form, _) in zip(_values(card), COLUMNS.values(), strict=True)
    ]


def report_card(cards: Mapping[str, Card], groups: Mapping[str, tuple[str, ...]]) -> Figure:
    """A row for each model, in groups. A cell is darker the further it is from the world's."""
    sizes = [len(names) for names in groups.values()]
    fig, panels = figure(len(groups), 1, 5.6, 0.3 * sum(sizes) + 1.5, height_ratios=sizes)
    scales = [scale for _, scale in COLUMNS.values()]
    for axes, (title, names) in zip(panels, groups.items(), strict=True):
        values = np.array([_values(cards[name]) for name in names])
        off = np.minimum(np.abs(values - _values(cards["W"])) / scales, 1)
        axes.imshow(off, cmap="Oranges", vmin=0, vmax=1.5, aspect="auto")
        for row, name in enumerate(names):
            for column, text in enumerate(cells(cards[name])):
                axes.text(column, row, text, ha="center", va="center", fontsize=9)
        axes.set_yticks(range(len(names)), [label(name) for name in names])
        axes.set_xticks([])
        axes.set_title(title, loc="left", fontweight="bold")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    panels[-1].set_xticks(
        range(len(COLUMNS)), COLUMNS, rotation=45, ha="right", rotation_mode="anchor"
    )
    return fig
