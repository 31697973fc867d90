"""A film player that needs no kernel and no network: sprite sheets and a small script."""

import json
import os
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np
from matplotlib.colors import Colormap, to_hex
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from wmlib.errors import unknown
from wmlib.figures.images import data_uri
from wmlib.figures.page import Html, flowed
from wmlib.figures.saving import as_films, coloured, save_film
from wmlib.figures.style import DIFFERENCE, SMOKE, colour, label

Films = Mapping[str, ArrayLike]  # panel name -> counts (T, h, w), or uint8 colour (T, h, w, 3)


class Player(Html):
    scenes: Mapping[str, Films]
    top: float

    def save(
        self, path: str | os.PathLike[str], scene: str | None = None, replace: bool = False
    ) -> None:
        """Write a scene, by default the first, as GIF or MP4."""
        if scene is not None and scene not in self.scenes:
            raise unknown("scene", scene, self.scenes)
        save_film(path, self.scenes[scene or next(iter(self.scenes))], self.top, replace)


def asset(name: str) -> str:
    """A script or style sheet of this package as an inline element, on one line."""
    tag = "script" if name.endswith(".js") else "style"
    lines = (line.strip() for line in (files(__package__) / name).read_text("utf-8").splitlines())
    return f"<{tag}>{' '.join(x for x in lines if not x.startswith('//'))}</{tag}>"


def element(name: str, config: Mapping[str, Any], caption: str, poster: str) -> Html:
    """A figure that holds the custom element <wm-NAME>, with the script NAME.js that defines it.

    `poster` shows where no script runs, as in a notebook that JupyterLab does not yet trust.
    """
    # Single quotes round the attribute keep the JSON's many double quotes short.
    data = escape(json.dumps(config, ensure_ascii=False), quote=False).replace("'", "&#39;")
    return Html(
        '<figure class="wm-figure">\n'
        f"<wm-{name} class='wm-live' data-config='{data}'>{poster}</wm-{name}>\n"
        f"<figcaption>{flowed(caption)}</figcaption>\n"
        f"{asset('player.css')}{asset(f'{name}.js')}</figure>"
    )


def poster(films: Films, frame: int, top: float, alt: str) -> str:
    """One frame of each film, side by side."""
    stills = (np.pad(coloured(x[frame], top), [(1, 1), (1, 1), (0, 0)]) for x in as_films(films))
    image = Image.fromarray(np.hstack(list(stills)))
    names = escape("; ".join(map(label, films)))
    return (
        f'<img src="{data_uri(image)}" alt="{flowed(alt)}" width="{min(150 * len(films), 700)}">'
        f"<br>Frame {frame} of: {names}."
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
    arrays = as_films(films)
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
    still: int | None = None,
) -> Player:
    """Films that play in step. Give {panel: frames}, or {scene: {panel: frames}} for a choice.

    `top` is the brightest count. With `difference`, count films can be shown minus the first
    panel. The scenes are a menu named `choice`, or a `slider`, and open at number `first`.
    Print shows frame `still`, by default the one a third of the way through.
    """
    nested = bool(films) and all(isinstance(value, Mapping) for value in films.values())
    scenes: Any = films if nested else {"": films}
    shown = [_scene(name, panels) for name, panels in scenes.items()]
    length = shown[first]["shape"][0]
    frame = length // 3 if still is None else still % length
    config = {
        "scenes": shown,
        "still": frame,
        "alt": " ".join(alt.split()),
        "choice": choice,
        "slider": slider,
        "first": first,
    }
    if len(shown[0]["shape"]) == 3:
        config |= {"top": top, "smoke": palette(SMOKE)}
        if difference and len(shown[0]["panels"]) > 1:
            config["diverging"] = palette(DIFFERENCE)
    film = Player(
        element("player", config, caption, poster(list(scenes.values())[first], frame, top, alt))
    )
    film.scenes, film.top = scenes, top
    return film
