"""Sliders and text boxes for the lattice chapters, which work in a running notebook.

Each `..._controls` function pairs some widgets with a function that draws the view for them.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import ipywidgets as widgets
import numpy as np

from wmbook.figures.controls import View, controls
from wmbook.figures.lattice.films import films
from wmlib import lattice
from wmlib.figures.style import label
from wmlib.lattice import Filming, Study, measures, scenarios
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.settings import HOLE_FRAME

MODELS = ("W′", "V1", "V2")


def round_trip(settings: Filming, word: str, frames: int, flip: bool) -> View:
    """Run a word forward, reverse it, perhaps flip one bit, and run it back."""
    first = scenarios.word(settings, word).states[0]
    turned = lattice.reverse(lattice.evolve(first, STEPS_PER_FRAME * frames))
    turned[lattice.EAST, settings.size // 2, settings.size // 2] ^= flip
    back = lattice.reverse(lattice.evolve(turned, STEPS_PER_FRAME * frames))
    states = {"start": first, f"frame {frames}": turned, "run back": back}
    shown = {title: lattice.render(state, settings.block) for title, state in states.items()}
    return shown, f"Wrong bits after the return: {np.count_nonzero(back != first):,}."


def recovery(settings: Filming, word: str, last: int, seen: int) -> View:
    """Let a word dissolve until frame `last`, and infer it from the last few frames."""
    scene = scenarios.word(settings, word)
    film = lattice.film(scene.states[0], last + 1)
    start = lattice.infer_start(film[-seen:], last)
    shown = {"start": film[0], f"frame {last}": film[-1], "inferred start": start}
    return shown, f"Correlation with the letters: {measures.likeness(start, scene):.2f}."


def recovery_controls(study: Study) -> widgets.Widget:
    """Type a word, let it dissolve, and see it inferred from the last few frames.

    Parameters
    ----------
    study : Study
        The study whose models and scenes are shown.

    Returns
    -------
    Widget
        The controls and their pictures. They need a running kernel.
    """
    return controls(
        partial(recovery, study.settings),
        word=widgets.Text("HELLO"),
        last=widgets.IntSlider(29, 8, 120, description="last frame", continuous_update=False),
        seen=widgets.IntSlider(2, 1, 8, description="frames seen", continuous_update=False),
    )


def _at_frame(videos: Mapping[str, Frames], frame: int) -> dict[str, Frames]:
    return {label(name): video[frame] for name, video in videos.items()}


def hole(study: Study, row: int, column: int, radius: int, frame: int) -> View:
    """The first held-out run, with a hole wherever the reader puts it."""
    plain = scenarios.held_out(study.settings, runs=1)
    holed = films(study, plain.with_hole((row, column), radius), MODELS)
    whole = films(study, plain, MODELS)
    lacking = {
        name: measures.total(whole[name][frame]) - measures.total(holed[name][frame])
        for name in holed
    }
    text = "; ".join(f"{label(name)}: {count:,}" for name, count in lacking.items())
    return _at_frame(holed, frame), f"Deficit — {text}."


def slit(study: Study, top: int, frame: int) -> View:
    """The slit scenario, with the opening wherever the reader puts it."""
    videos = films(study, scenarios.slit(study.settings, top), MODELS)
    right = {name: measures.beyond_wall(video[frame]) for name, video in videos.items()}
    text = "; ".join(f"{label(name)}: {count:,}" for name, count in right.items())
    return _at_frame(videos, frame), f"Particles right of the wall — {text}."


def word_controls(study: Study) -> widgets.Widget:
    """Type a word, and run it forward and back, with or without one flipped bit.

    Parameters
    ----------
    study : Study
        The study whose models and scenes are shown.

    Returns
    -------
    Widget
        The controls and their pictures. They need a running kernel.
    """
    return controls(
        partial(round_trip, study.settings),
        word=widgets.Text("HELLO"),
        frames=widgets.IntSlider(100, 1, 500),
        flip=widgets.Checkbox(False, description="flip one bit before going back"),
    )


def hole_controls(study: Study) -> widgets.Widget:
    """Move and resize the hole, and see what each model makes of it.

    Parameters
    ----------
    study : Study
        The study whose models and scenes are shown.

    Returns
    -------
    Widget
        The controls and their pictures. They need a running kernel.
    """
    size = study.settings.size
    last = study.settings.frames - 1
    return controls(
        partial(hole, study),
        row=widgets.IntSlider(size // 2, 0, size - 1),
        column=widgets.IntSlider(size // 2, 0, size - 1),
        radius=widgets.IntSlider(size // 8, 1, size // 2),
        frame=widgets.IntSlider(HOLE_FRAME + 2, 0, last),
    )


def slit_controls(study: Study) -> widgets.Widget:
    """Move the slit, and see how much gas each model lets through.

    Parameters
    ----------
    study : Study
        The study whose models and scenes are shown.

    Returns
    -------
    Widget
        The controls and their pictures. They need a running kernel.
    """
    lowest = scenarios.slit_room(study.settings)
    last = study.settings.frames - 1
    return controls(
        partial(slit, study),
        top=widgets.IntSlider(lowest // 2, 0, lowest, description="slit's row"),
        frame=widgets.IntSlider(last, 0, last),
    )
