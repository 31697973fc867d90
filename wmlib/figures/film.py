"""A film player that needs no kernel and no network.

All the frames go into the page as one image, a sprite sheet, and player.js shows them in turn.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np
from matplotlib.colors import Colormap, to_hex
from numpy.typing import ArrayLike
from PIL import Image

from wmlib.arrays import Array
from wmlib.errors import unknown
from wmlib.figures.images import data_uri
from wmlib.figures.page import Html, flowed
from wmlib.figures.saving import as_films, coloured, save_film
from wmlib.figures.style import DIFFERENCE, SMOKE, colour, label
from wmlib.formats import Record

Films = Mapping[str, ArrayLike]  # panel name -> counts (T, h, w), or uint8 colour (T, h, w, 3)


class Player(Html):
    """A film on the page, which keeps its frames so that it can also be saved."""

    scenes: Mapping[str, Films]
    top: float

    def save(
        self, path: str | os.PathLike[str], scene: str | None = None, replace: bool = False
    ) -> None:
        """Write one scene as a GIF or an MP4 file.

        Parameters
        ----------
        path : str or path
            A name that ends in .gif or .mp4.
        scene : str, optional
            Which scene to write. The default is the first.
        replace : bool
            Whether a file that is already there may be replaced.
        """
        if scene is not None and scene not in self.scenes:
            raise unknown("scene", scene, self.scenes)
        save_film(path, self.scenes[scene or next(iter(self.scenes))], self.top, replace)


def asset(name: str) -> str:
    """A script or style sheet of this package as an inline element, on one line."""
    tag = "script" if name.endswith(".js") else "style"
    lines = (line.strip() for line in (files(__package__) / name).read_text("utf-8").splitlines())
    return f"<{tag}>{' '.join(x for x in lines if not x.startswith('//'))}</{tag}>"


def element(name: str, config: Record, caption: str, poster: str) -> Html:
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


def sprite_sheet(films: Sequence[Array]) -> str:
    """One column for each film and one row for each frame. Counts are stored as grey levels."""
    sheet = np.concatenate([film.reshape(-1, *film.shape[2:]) for film in films], axis=1)
    image = Image.fromarray(np.rint(sheet.astype(np.float32)).clip(0, 255).astype(np.uint8))
    if image.mode == "RGB":
        image = image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    return data_uri(image)


def palette(colours: Colormap) -> str:
    """A colour map as 65 hexadecimal colours in one string, for player.js."""
    return "".join(to_hex(colours(x))[1:] for x in np.linspace(0, 1, 65))


def _scene(name: str, films: Films) -> Record:
    """What player.js needs in order to play one scene."""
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
    """Films that play side by side, in step.

    Parameters
    ----------
    films : mapping
        {panel: frames}, or {scene: {panel: frames}} to offer a choice of scenes. Frames are
        particle counts (T, h, w), or colours from 0 to 255 (T, h, w, 3).
    caption : str
        What to look for.
    alt : str
        A description for a reader who cannot see it.
    top : float
        The count that is drawn brightest.
    difference : bool
        Whether the reader may subtract the first panel from the others. Only for counts.
    choice : str
        The name of the menu of scenes.
    slider : bool
        Whether the scenes are chosen by a slider in place of a menu.
    first : int
        The number of the scene that shows at first.
    still : int, optional
        The frame that shows in print. The default is a third of the way through.

    Returns
    -------
    Player
        Shown when it ends a cell. Its `save` writes a GIF or an MP4.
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
    if len(shown[0]["shape"]) == 3:  # counts, which the script colours itself
        config |= {"top": top, "smoke": palette(SMOKE)}
        if difference and len(shown[0]["panels"]) > 1:
            config["diverging"] = palette(DIFFERENCE)
    opening_scene = list(scenes.values())[first]
    film = Player(element("player", config, caption, poster(opening_scene, frame, top, alt)))
    film.scenes = scenes
    film.top = top
    return film
