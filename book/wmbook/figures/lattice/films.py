"""Pictures of the lattice gas, and its models' videos in the form that the film player takes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from wmlib.figures.plots import figure, pictures
from wmlib.figures.style import INK, MODELS, label
from wmlib.lattice import Filming, Scene, Study
from wmlib.lattice.scenarios import word_box
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.parameters import whole

HEADINGS = ((1, 0), (0, -1), (-1, 0), (0, 1))  # (x, y) for each channel, with y downward


def arrows(states: Sequence[Bits], walls: Bits) -> Figure:
    """Draw a few small states side by side, with an arrow for each particle.

    Parameters
    ----------
    states : sequence of arrays
        States (4, H, W) at successive micro-steps.
    walls : array of bool
        (H, W), true at wall sites.

    Returns
    -------
    Figure
        One panel for each state.
    """
    fig, panels = figure(1, len(states), height=1.35)
    rows, columns = walls.shape
    for step, (axes, state) in enumerate(zip(panels, states, strict=True)):
        axes.imshow(walls, cmap="Greys", vmin=0, vmax=2)
        axes.vlines(np.arange(columns + 1) - 0.5, -0.5, rows - 0.5, "#bbbbbb", linewidth=0.8)
        axes.hlines(np.arange(rows + 1) - 0.5, -0.5, columns - 0.5, "#bbbbbb", linewidth=0.8)
        for channel, y, x in np.argwhere(state):
            dx, dy = 0.47 * np.array(HEADINGS[channel])
            tail = 0.7 if state[:, y, x].sum() == 1 else -0.1  # a lone arrow spans its site
            axes.arrow(
                x - tail * dx, y - tail * dy, (1 + tail) * dx, (1 + tail) * dy,
                width=0.08, head_width=0.36, head_length=0.28, length_includes_head=True,
                color=INK, linewidth=0,
            )  # fmt: skip
        axes.set_title(f"step {step}")
        axes.set_axis_off()
    return fig


def films(
    study: Study, scene: str | Scene, models: Sequence[str], run: int = 0
) -> dict[str, Frames]:
    """One run of a scene: the true video, and then each model's version of it.

    Parameters
    ----------
    study : Study
        The study whose models and scenes are shown.
    scene : str or Scene
        A scenario's name, or a scene of your own.
    models : sequence of str
        The models' names.
    run : int
        Which of the scene's runs to take.

    Returns
    -------
    dict
        Videos (frames, h, w), under "truth" and the models' names, for `player` or `strip`.
    """
    models = [models] if isinstance(models, str) else models
    runs = {model: study.run(model, scene) for model in models}
    truth = runs[models[0]].scene.truth
    run = whole("run", run, -len(truth), len(truth) - 1)
    return {"truth": truth[run]} | {model: runs[model].frames[run] for model in models}


def gallery(study: Study, models: Sequence[str]) -> dict[str, dict[str, Frames]]:
    """The first run of all six scenarios, for the player's menu.

    Parameters
    ----------
    study : Study
        The study whose models and scenes are shown.
    models : sequence of str
        The models' names. Their backward twins run the reverse scenario.

    Returns
    -------
    dict
        For each scenario's title, the videos that `films` gives.
    """
    forward = {
        "held-out": "held_out",
        "replay": "replay",
        "word": "word",
        "slit": "slit",
        "hole": "held_out_hole",
    }
    scenes = {title: films(study, scene, models) for title, scene in forward.items()}
    twins = [study.twin(model) for model in models]
    # An added model's twin has no name of its own in the book.
    titles = [twin if twin in MODELS else model for model, twin in zip(models, twins, strict=True)]
    back = films(study, "reverse", twins).values()
    return scenes | {"reverse": dict(zip(["truth", *titles], back, strict=True))}


def boxes(settings: Filming, pictures: Mapping[str, Frames]) -> Figure:
    """The part of each picture where the word should be, with its contrast stretched.

    Parameters
    ----------
    settings : Filming
        The sizes of the frame.
    pictures : mapping
        Frames (h, w), by title.

    Returns
    -------
    Figure
        One panel for each picture.
    """
    box, _ = word_box(settings)
    fig, panels = figure(len(pictures), 1, height=1.3 * len(pictures), squeeze=False)
    for axes, (title, picture) in zip(panels[:, 0], pictures.items(), strict=True):
        inside = picture[box]
        axes.imshow(np.pad(inside, 1, constant_values=inside.min()), cmap="bone")
        axes.set_title(label(title))
        axes.set_axis_off()
    return fig


def strip(videos: dict[str, Frames], frames: Sequence[int], top: float = 64) -> Figure:
    """Chosen frames of some videos, with one video in each row.

    Parameters
    ----------
    videos : dict
        Videos (frames, h, w), by title.
    frames : sequence of int
        Which frames to show. A negative number counts from the end.
    top : float
        The count that is drawn brightest.

    Returns
    -------
    Figure
        The grid of frames.
    """
    length = len(next(iter(videos.values())))
    rows = {name: video[list(frames)] for name, video in videos.items()}
    return pictures(rows, [f"frame {frame % length}" for frame in frames], top=top)
