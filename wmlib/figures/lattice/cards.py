"""Report cards: as table cells, and as one shaded table for all the models."""

from collections.abc import Mapping

import numpy as np

from wmlib.figures.page import Html, flowed, table, typeset
from wmlib.figures.style import label
from wmlib.lattice.card import Card

# Title -> (format, the distance from the world's own figure at which a cell is fully shaded).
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
SHADE = "rgb(230 110 0 / {:.2f})"  # translucent, to suit a light or a dark page
KEY = (
    "Held-out and word: correlation with the truth at the last frame. "
    "Histogram: distance from the true block counts. "
    "Drift: size of the total's error at the last frame. "
    "Wall: wall blocks with gas at frame 3. "
    "Flow: gas beyond the wall at the last frame, over the truth's. "
    "Deficit: the median share of the hole's deficit that is left at frame 20. "
    "Effect: correlation of the hole's effect with the true one, at frame 20. "
    "Letters: correlation with the word's letters after running back. "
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
        "none" if np.isnan(value) else typeset(format(value, "z" + form))
        for value, (form, _) in zip(_values(card), COLUMNS.values(), strict=True)
    ]


def report_card(
    cards: Mapping[str, Card], groups: Mapping[str, tuple[str, ...]], caption: str
) -> Html:
    """A row for each model, in groups. A cell's shade is its distance from the world's figure."""
    scales = [scale for _, scale in COLUMNS.values()]

    def row(name: str) -> list[str]:
        off = np.nan_to_num(np.abs(np.subtract(_values(cards[name]), _values(cards["W"]))) / scales)
        shaded = (
            Html(f'<div class="wm-shade" style="background:{SHADE.format(0.6 * x)}">{text}</div>')
            for x, text in zip(off.clip(0, 1), cells(cards[name]), strict=True)
        )
        return [label(name), *shaded]

    tables = (table([title, *COLUMNS], map(row, names)) for title, names in groups.items())
    return Html(
        f'<figure class="wm-figure">{"".join(tables)}'
        f"<figcaption>{flowed(caption)}</figcaption></figure>"
    )
