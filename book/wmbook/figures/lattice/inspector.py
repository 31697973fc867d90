"""A mosaic frame in which the reader can point at a block and see where it came from."""

import numpy as np

from wmlib.figures.film import element, palette, poster, sprite_sheet
from wmlib.figures.page import Html
from wmlib.figures.style import SMOKE
from wmlib.lattice import Study
from wmlib.parameters import whole

REACH = 3  # blocks shown on each side of the one that was asked about
# The mosaic's four kinds of context, the most specific first.
CONTEXT_NAMES = ["patch and past", "patch", "centre and surround", "centre"]


def inspector(study: Study, run: int, frame: int, caption: str) -> Html:
    """A mosaic frame in which pointing at a block shows the training example behind it.

    Parameters
    ----------
    study : Study
        The study whose models and scenes are shown.
    run : int
        Which of the mosaic's held-out runs to take.
    frame : int
        Which frame to show. The first predicted one is 2.
    caption : str
        The text under the picture.

    Returns
    -------
    Html
        The interactive picture, which needs no kernel.
    """
    predicted = study.run("V2", "held_out").frames
    run = whole("run", run, 0, len(predicted) - 1)
    frame = whole("frame", frame, 2, predicted.shape[1] - 1)
    source = {
        name: field[run, frame - 2].ravel() for name, field in vars(study.attribution).items()
    }
    blocks = study.settings.blocks
    capacity = 4 * study.settings.block**2
    near = np.arange(-REACH, REACH + 1)
    rows = (source["row"][:, None, None] + near[:, None]) % blocks
    columns = (source["column"][:, None, None] + near) % blocks
    # The context lies in the training frame before the one whose count was copied.
    crops = study.videos[
        source["video"][:, None, None], source["frame"][:, None, None] - 1, rows, columns
    ]
    shown = ("video", "frame", "row", "column", "context", "crowd")
    config = {
        "frame": frame,
        "blocks": blocks,
        "reach": REACH,
        "top": capacity,
        "smoke": palette(SMOKE),
        "contexts": CONTEXT_NAMES,
        "source": {name: source[name].tolist() for name in shown},
        "frames": sprite_sheet([predicted[run, frame - 1 : frame + 1]]),
        "crops": sprite_sheet([crops]),
    }
    return element(
        "inspector",
        config,
        caption,
        poster({"V2": predicted[run]}, frame, capacity, "A mosaic frame."),
    )
