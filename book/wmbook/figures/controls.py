"""Live controls above a view. They need a kernel, so the site leaves them out."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import ipywidgets as widgets
from PIL import Image

from wmlib.arrays import Array
from wmlib.errors import InputError
from wmlib.figures.images import data_uri
from wmlib.figures.saving import coloured

View = tuple[Mapping[str, Array], str]  # titled frames, and a sentence about them


def panels(images: Mapping[str, Array], text: str) -> str:
    """Titled frames side by side, above a sentence. Frames are counts, or uint8 colour."""
    cells = []
    for title, frame in images.items():
        cells.append(
            f'<div>{escape(title)}<br><img src="{data_uri(Image.fromarray(coloured(frame, 64)))}" '
            f'alt="{escape(title)}" style="width:160px;image-rendering:pixelated"></div>'
        )
    row = f'<div style="display:flex;flex-wrap:wrap;gap:8px">{"".join(cells)}</div>'
    return f"{row}<p>{escape(text)}</p>"


def controls(view: Callable[..., View], **inputs: Any) -> Any:
    """The input widgets above a view that is redrawn whenever one of them changes."""
    screen = widgets.HTML()

    def redraw(change: object = None) -> None:
        try:
            screen.value = panels(*view(**{name: box.value for name, box in inputs.items()}))
        except InputError as error:
            screen.value = f"<p>{escape(str(error))}</p>"

    for name, box in inputs.items():
        box.description = box.description or name
        box.observe(redraw, "value")
    redraw()
    return widgets.VBox([*inputs.values(), screen])
