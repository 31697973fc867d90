"""A mosaic frame in which the reader can point at a block and see where it came from."""

import numpy as np

from wmlib.figures.film import element, palette, poster, sprite_sheet
from wmlib.figures.page import Html
from wmlib.figures.style import SMOKE
from wmlib.lattice import Study
from wmlib.lattice.models.contexts import CONTEXTS
from wmlib.parameters import whole

REACH = 3  # blocks shown on each side of the one that was asked about


def inspector(study: Study, run: int, frame: int, caption: str) -> Html:
    """One frame of one of the mosaic's held-out runs, with each block's training example."""
    made = study.run("V2", "held_out").frames
    run = whole("run", run, 0, len(made) - 1)
    frame = whole("frame", frame, 2, made.shape[1] - 1)
    source = {
        name: field[run, frame - 2].ravel() for name, field in vars(study.attribution).items()
    }
    blocks, near = study.settings.blocks, np.arange(-REACH, REACH + 1)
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
        "top": 4 * study.settings.block**2,
        "smoke": palette(SMOKE),
        "contexts": [read.__name__.replace("_", " ") for read in CONTEXTS],
        "source": {name: source[name].tolist() for name in shown},
        "frames": sprite_sheet([made[run, frame - 1 : frame + 1]]),
        "crops": sprite_sheet([crops]),
    }
    return element(
        "inspector",
        config,
        caption,
        poster({"V2": made[run]}, frame, 4 * study.settings.block**2, "A mosaic frame."),
    )
