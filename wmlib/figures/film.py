"""A film player that needs no kernel and no network: sprite sheets and a small script."""

import json
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np
from matplotlib.colors import Colormap, to_hex
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from wmlib.errors import InputError
from wmlib.figures.images import data_uri
from wmlib.figures.page import Html, flowed
from wmlib.figures.style import DIFFERENCE, SMOKE, colour, label

Films = Mapping[str, ArrayLike]  # panel name -> counts (T, h, w), or uint8 colour (T, h, w, 3)


def asset(name: str) -> str:
    """A script or style sheet of this package as an inline element, on one line."""
    tag = "script" if name.endswith(".js") else "style"
    lines = (line.strip() for line in (files(__package__) / name).read_text("utf-8").splitlines())
    return f"<{tag}>{' '.join(x for x in lines if not x.startswith('//'))}</{tag}>"


def element(name: str, config: Mapping[str, Any], caption: str) -> Html:
    """A figure that holds the custom element <wm-NAME>, with the script NAME.js that defines it."""
    # Single quotes round the attribute keep the JSON's many double quotes short.
    data = escape(json.dumps(config, ensure_ascii=False), quote=False).replace("'", "&#39;")
    return Html(
        '<figure class="wm-figure">\n'
        f"<wm-{name} class='wm-live' data-config='{data}'>Run this cell to see it.</wm-{name}>\n"
        f"<figcaption>{flowed(caption)}</figcaption>\n"
        f"{asset('player.css')}{asset(f'{name}.js')}</figure>"
    )


def sprite_sheet(films: Sequence[NDArray[Any]]) -> str:
    """One column for each film and one row for each frame. Counts are stored as grey levels."""
    sheet = np.concatenate([film.reshape(-1, *film.shape[2:]) for film in films], axis=1)
    image = Image.fromarray(np.rint(sheet.astype(np.float32)).clip(0, 255).astype(np.uint8))
    if image.mode == "RGB":
        image = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    return data_uri(image)


def palette(colours: Colormap) -> str:
    return "".join(to_hex(colours(x))[1:] for x in np.linspace(0, 1, 65))


def _scene(name: str, films: Films) -> dict[str, Any]:
    arrays = [np.asarray(film) for film in films.values()]
    shapes = {array.shape for array in arrays}
    if len(shapes) != 1 or arrays[0].ndim not in (3, 4) or arrays[0].shape[3:] not in ((), (3,)):
        raise InputError(f"Films must share a shape, (T, h, w) or (T, h, w, 3) (got {shapes}).")
    if not arrays[0].size or any(
        x.ndim == 4 and x.dtype.kind == "f" and x.max() <= 1 for x in arrays
    ):
        raise InputError("A film needs a frame, and its colours must run from 0 to 255.")
    return {
        "name": name,
        "shape": arrays[0].shape,
        "panels": [{"name": label(panel), "colour": colour(panel)} for panel in films],
        "sheet": sprite_sheet(arrays),
    }


def player(
    films: Films | Mapping[str, Films],
    caption: str,
    alt: str,
    *,
    top: float = 64,
    difference: bool = True,
    choice: str = "Scenario",
    slider: bool = False,
    first: int = 0,
) -> Html:
    """Films that play in step. Give {panel: frames}, or {scene: {panel: frames}} for a choice.

    `top` is the brightest count. With `difference`, count films can be shown minus the first
    panel. The scenes are a menu named `choice`, or a `slider`, and open at number `first`.
    """
    nested = bool(films) and all(isinstance(value, Mapping) for value in films.values())
    scenes: Any = films if nested else {"": films}
    shown = [_scene(name, panels) for name, panels in scenes.items()]
    config = {
        "scenes": shown,
        "alt": " ".join(alt.split()),
        "choice": choice,
        "slider": slider,
        "first": first,
    }
    if len(shown[0]["shape"]) == 3:
        config |= {"top": top, "smoke": palette(SMOKE)}
        if difference and len(shown[0]["panels"]) > 1:
            config["diverging"] = palette(DIFFERENCE)
    return element("player", config, caption)
