"""The README's picture. Draw it with `python -m wmbook.figures.lattice.cover book/reversal.png`."""

import sys

from matplotlib.figure import Figure

from wmbook.figures.lattice.films import round_trips
from wmlib.figures.plots import figure
from wmlib.figures.style import SMOKE, label
from wmlib.lattice import Study


def cover(study: Study) -> Figure:
    """The word, the haze that it becomes, and what each way of running it back ends with."""
    forward = study.scene("word").truth[0]
    panels = {"the first frame": forward[0], "the last frame": forward[-1]}
    for name, trip in round_trips(study).items():
        panels["run back by\n" + label(name).removeprefix("backward ")] = trip[-1]
    fig, row = figure(1, len(panels), 10.5, 2.1)
    for axes, (title, frame) in zip(row, panels.items(), strict=True):
        axes.imshow(frame, cmap=SMOKE, vmin=0, vmax=64)
        axes.set_title(title)
        axes.set_axis_off()
    return fig


if __name__ == "__main__":
    cover(Study()).savefig(sys.argv[1], dpi=130)
