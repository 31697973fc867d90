"""A film as a GIF or an MP4 file.

A film is T frames of h x w pixels. The gas's hold *counts* of particles, which are drawn in shades
from 0 up to the count `top`, and the ball's hold colours. Several films play side by side.
"""

from __future__ import annotations

import io
import os
from collections.abc import Mapping

import numpy as np
from matplotlib import font_manager
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

from wmlib.arrays import Array, as_numpy
from wmlib.errors import InputError, video_library
from wmlib.figures.style import SMOKE, label
from wmlib.files import as_path, write_atomically

RATE = 8  # frames a second
SIDE = 256  # pixels across a panel, roughly
TITLE = 24  # pixels above the panels, for their names
GAP = 8  # pixels between panels


def as_films(films: Mapping[str, ArrayLike]) -> list[Array]:
    """Films that play in step: counts (T, h, w), or colours from 0 to 255 (T, h, w, 3)."""
    arrays = [as_numpy(film) for film in films.values()]
    shapes = {array.shape for array in arrays}
    if len(shapes) != 1 or arrays[0].ndim not in (3, 4) or arrays[0].shape[3:] not in ((), (3,)):
        raise InputError(f"Films must share a shape, (T, h, w) or (T, h, w, 3) (got {shapes}).")
    fractions = (x.ndim == 4 and x.dtype.kind == "f" and x.max() <= 1 for x in arrays)
    if not arrays[0].size or any(fractions):
        raise InputError("A film needs a frame, and its colours must run from 0 to 255.")
    return arrays


def coloured(frame: Array, top: float) -> Array:
    """One frame of counts or colours, as uint8 RGB."""
    if frame.ndim == 3:
        return frame.clip(0, 255).astype(np.uint8)
    return SMOKE(frame / top, bytes=True)[..., :3]


def _frames(films: Mapping[str, ArrayLike], top: float) -> list[Image.Image]:
    """One image for each frame, with the films enlarged side by side under their names."""
    arrays = [np.stack([coloured(x, top) for x in film]) for film in as_films(films)]
    zoom = max(2, SIDE // arrays[0].shape[2] // 2 * 2)  # video needs even sides
    height, width = (zoom * side for side in arrays[0].shape[1:3])
    above = TITLE if any(films) else 0
    blank = Image.new("RGB", (len(arrays) * (width + GAP) - GAP, above + height), "#222222")
    font = ImageFont.truetype(font_manager.findfont("DejaVu Sans"), 14)
    for place, name in enumerate(films):
        ImageDraw.Draw(blank).text((place * (width + GAP) + 2, 4), label(name), "white", font)
    frames = [blank.copy() for _ in arrays[0]]
    for place, film in enumerate(arrays):
        for frame, pixels in zip(frames, film, strict=True):
            enlarged = Image.fromarray(pixels.repeat(zoom, 0).repeat(zoom, 1))
            frame.paste(enlarged, (place * (width + GAP), above))
    return frames


def save_film(
    path: str | os.PathLike[str],
    films: ArrayLike | Mapping[str, ArrayLike],
    top: float = 64,
    replace: bool = False,
) -> None:
    """Write a film as a GIF or an MP4 file.

    Parameters
    ----------
    path : str or path
        A name that ends in .gif or .mp4. MP4 needs the `video` extra.
    films : array or mapping
        One film, or {title: film} for several side by side. A film is particle counts (T, h, w), or
        colours from 0 to 255 (T, h, w, 3).
    top : float
        The count that is drawn brightest.
    replace : bool
        Whether a file that is already there may be replaced.
    """
    target = as_path(path)
    if target.suffix.lower() not in (".gif", ".mp4"):
        raise InputError(f"A film's name must end in .gif or .mp4 (got {path}).")
    if os.path.lexists(target) and not replace:
        raise InputError(f"{path} exists. Choose another name, or pass replace=True.")
    first, *rest = _frames(films if isinstance(films, Mapping) else {"": films}, top)
    stream = io.BytesIO()
    if target.suffix.lower() == ".gif":
        first.save(stream, "GIF", save_all=True, append_images=rest, duration=1000 // RATE, loop=0)
    else:
        av = video_library()
        with av.open(stream, "w", format="mp4") as video:
            track = video.add_stream(
                "libx264",
                RATE,
                {"crf": "16"},  # H.264's quality, where 0 is lossless and 23 is usual
                width=first.width,
                height=first.height,
                pix_fmt="yuv420p",
            )
            for image in (first, *rest):
                video.mux(track.encode(av.VideoFrame.from_image(image)))
            video.mux(track.encode(None))  # the frames that the encoder still holds
    write_atomically(target, stream.getvalue())
