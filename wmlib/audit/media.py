"""Reading a model's answers from disk: arrays, videos and pictures. Nothing is unpickled.

An audit shows a model the first frames of some episodes, a *prompt*, which is held in a `Question`.
The *answer* is the `steps` frames that the model predicts for each episode. One episode's frames
are a *film*. `folders.py` says where these files lie.
"""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy
from PIL import Image

from wmlib.arrays import Array
from wmlib.audit.answers import check_form, check_length
from wmlib.audit.checks import Question
from wmlib.errors import InputError, video_library

MOST_SIDE = 1024  # pixels
BYTES_AT_ONCE = 50_000_000
MOST_BYTES = 500_000_000  # that must be held at once
COARSE_CODEC = (
    "These videos use the codec mpeg4 (mp4v), whose default bit rate blurs them so much that even"
    " the true simulator fails. To rule that out, write arrays, PNG files or H.264 (libx264)."
)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn whatever a damaged file makes a library raise into an error that names the file."""
    try:
        yield
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        EOFError,
        LookupError,
        SyntaxError,
        zipfile.BadZipFile,
        zlib.error,
        Image.DecompressionBombError,
    ) as error:
        raise InputError(f"{path} is damaged or unreadable ({error}).") from None


def _check_size(path: Path, *sides: int) -> None:
    if max(sides) > MOST_SIDE:
        raise InputError(
            f"{path} has frames of {' x '.join(map(str, sides))}; the limit is {MOST_SIDE}."
        )


def numbered(folder: Path) -> dict[int, Path]:
    """A folder's films or frames by their numbers, so that 2 comes before 10."""
    entries = [path for path in folder.iterdir() if re.match(r"(?!\.).*\d", path.stem)]
    usable = [path for path in entries if path.is_dir() or path.suffix.lower() in (".mp4", ".png")]
    if entries and not usable:
        raise InputError(
            f"{min(entries)} is of a kind that is not read. Write MP4 videos, PNG frames, or one"
            " .npz or .npy file for the prompt. GIF and JPEG change the colours that are scored."
        )
    # A name may hold several numbers, as 0007_seed0.mp4 does. Line them up in columns from the end,
    # and take the column with the most distinct values, or of those the one that stays smallest.
    in_names = [map(int, reversed(re.findall(r"\d+", path.stem))) for path in usable]
    columns = zip(*in_names, strict=False)
    numbers = max(columns, key=lambda column: (len(set(column)), -max(column)), default=())
    found: dict[int, Path] = {}
    for number, path in sorted(zip(numbers, usable, strict=True)):
        if number in found:
            raise InputError(f"{path} and {found[number].name} have the same number. Keep one.")
        found[number] = path
    return found


def from_arrays(path: Path, question: Question) -> Iterator[Array]:
    """A .npy file, or the array `frames` of a .npz, a few episodes at a time."""
    with _reading(path), ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if path.suffix == ".npz":
            archive = zipfile.ZipFile(file)
            if "frames.npy" not in archive.namelist():
                raise InputError(
                    f"{path} has no array `frames`: write it with np.savez(path, frames=...)."
                )
            file = archive.open("frames.npy")
        # The header is checked before anything is unpacked.
        if npy.read_magic(file) == (1, 0):  # the version of the .npy format
            shape, fortran_order, dtype = npy.read_array_header_1_0(file)
        else:
            shape, fortran_order, dtype = npy.read_array_header_2_0(file)
        check_form(str(path), shape, dtype, question.frames.shape, question.steps)
        count = shape[0]
        episode_bytes = math.prod(shape[1:]) * dtype.itemsize
        fewest = count if fortran_order else 1  # that order interleaves the episodes
        if not 0 < fewest * episode_bytes <= MOST_BYTES:
            raise InputError(f"{path} is empty or too large: it holds {dtype} {shape}.")
        _check_size(path, *shape[2:])
        at_once = max(fewest, BYTES_AT_ONCE // episode_bytes)
        for start in range(0, count, at_once):
            episodes = min(at_once, count - start)
            values = np.frombuffer(file.read(episodes * episode_bytes), dtype)
            yield values.reshape(episodes, *shape[1:], order="F" if fortran_order else "C")


def _video_frames(path: Path) -> Iterator[Array]:
    av = video_library()
    try:
        with path.open("rb") as file, av.open(file, format="mp4") as video:
            stream = video.streams.video[0]
            _check_size(path, stream.height, stream.width)
            for frame in video.decode(stream):
                # Older PyAV heeds a video's colour matrix only if it is asked to convert to
                # another one, and then heeds its range only if it is told that too.
                yield frame.to_ndarray(
                    format="rgb24", dst_colorspace="ITU601", src_color_range=frame.color_range
                )
    except av.FFmpegError as error:
        raise OSError(error.strerror) from None


def codec_notes(path: Path) -> list[str]:
    """A warning about a film that has been read, if its codec is known to spoil the scores."""
    if path.is_dir():
        return []
    with path.open("rb") as file, video_library().open(file, format="mp4") as video:
        return [COARSE_CODEC] if video.streams.video[0].codec_context.name == "mpeg4" else []


def _read_png(path: Path) -> Array:
    with _reading(path), Image.open(path, formats=["PNG"]) as image:
        _check_size(path, *image.size)
        return np.asarray(image.convert("RGB"))


def from_pictures(path: Path, question: Question) -> Array:
    """One episode's frames, from a video or a folder of PNG files. The frame rate is ignored."""
    shown = question.frames.shape[1]
    most = 2 * (shown + question.steps)  # enough to diagnose a wrong length, and no more
    with _reading(path):
        reader = map(_read_png, numbered(path).values()) if path.is_dir() else _video_frames(path)
        frames = list(islice(reader, most))
        name = f"{path} (or more)" if len(frames) == most else str(path)
        check_length(name, len(frames), shown, question.steps)
        return np.stack(frames)
