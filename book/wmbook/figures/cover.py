"""The README's picture. Draw it with `python -m wmbook.figures.cover book/worlds.png`."""

import sys

from matplotlib.figure import Figure

from wmlib import ball, lattice
from wmlib.figures import figure
from wmlib.figures.style import SMOKE


def cover() -> Figure:
    """Three frames of the gas, and three balls that have flown from one start for the same time."""
    fig, panels = figure(1, 6, 10.5, 2.1)
    video = lattice.scenarios.held_out(lattice.Settings(), runs=1).truth[0]
    for axes, frame in zip(panels[:3], (0, 10, 25), strict=True):
        axes.imshow(video[frame], cmap=SMOKE, vmin=0, vmax=64)
        axes.set_title(f"the gas, frame {frame}")
    for axes, mass in zip(panels[3:], (0.5, 1, 2), strict=True):
        frames = ball.simulate(1, 16, masses=(mass, mass), without=None).frames()[0]
        axes.imshow(frames[::4].max(axis=0))  # a multiple exposure
        axes.set_title(f"a ball of mass {mass:g}")
    for axes in panels:
        axes.set_axis_off()
    return fig


if __name__ == "__main__":
    cover().savefig(sys.argv[1], dpi=130)
