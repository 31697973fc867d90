"""Reading answers from disk: arrays, videos and pictures. Nothing is unpickled."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.lib import format as npy
from PIL import Image

from wmlib.arrays import Array
from wmlib.audit.checks import Question
from wmlib.audit.scoring import check_length
from wmlib.errors import InputError, video_library

MOST_SIDE = 1024  # pixels
BYTES_AT_ONCE = 50_000_000


@contextmanager
def _reading(path: Path) -> Iterator[None]:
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
    """A folder's entries by the last number in their names, so that 2 comes before 10."""
    found: dict[int, Path] = {}
    for path in folder.iterdir():
        digits = re.findall(r"\d+", path.stem)
        wanted = path.name[0] != "." and (path.is_dir() or path.suffix.lower() in (".mp4", ".png"))
        if digits and wanted and (other := found.setdefault(int(digits[-1]), path)) != path:
            raise InputError(f"{path} and {other.name} have the same number. Remove one.")
    return dict(sorted(found.items()))


def from_npz(path: Path, question: Question) -> Iterator[Array]:
    """The array `frames`, a few episodes at a time. Its header is checked before it is unpacked."""
    with _reading(path), zipfile.ZipFile(path) as archive:
        if "frames.npy" not in archive.namelist():
            raise InputError(
                f"{path} has no array `frames`: write it with np.savez(path, frames=...)."
            )
        with archive.open("frames.npy") as file:
            reader = (
                npy.read_array_header_1_0
                if npy.read_magic(file) == (1, 0)
                else npy.read_array_header_2_0
            )
            shape, by_columns, kind = reader(file)
            expected = (len(question.frames), question.steps, *question.frames.shape[2:])
            if kind.kind not in "iuf" or len(shape) != len(expected) or shape[0] != expected[0]:
                raise InputError(
                    f"{path} must hold numbers in a shape like {expected} (got {kind} {shape})."
                )
            check_length(str(path), question, shape[1])
            each = math.prod(shape[1:]) * kind.itemsize
            if not 0 < each * (shape[0] if by_columns else 1) <= 10 * BYTES_AT_ONCE:
                raise InputError(f"{path} is empty or too large: it holds {kind} {shape}.")
            _check_size(path, *shape[2:])
            rows = shape[0] if by_columns else max(1, BYTES_AT_ONCE // each)
            for start in range(0, shape[0], rows):
                part = (min(rows, shape[0] - start), *shape[1:])
                data = np.frombuffer(file.read(part[0] * each), kind)
                yield data.reshape(part, order="F" if by_columns else "C")


def _decoded(path: Path) -> Iterator[Array]:
    av = video_library()
    try:
        with path.open("rb") as file, av.open(file, format="mp4") as video:
            stream = video.streams.video[0]
            _check_size(path, stream.height, stream.width)
            yield from (frame.to_ndarray(format="rgb24") for frame in video.decode(stream))
    except av.FFmpegError as error:
        raise OSError(error.strerror) from None


def _opened(path: Path) -> Array:
    with _reading(path), Image.open(path, formats=["PNG"]) as image:
        _check_size(path, *image.size)
        return np.asarray(image.convert("RGB"))


def from_pictures(path: Path, question: Question) -> Array:
    """One episode's frames, from a video or a folder of PNG files. The frame rate is ignored."""
    most = 2 * (question.frames.shape[1] + question.steps)
    with _reading(path):
        frames = list(
            islice(map(_opened, numbered(path).values()) if path.is_dir() else _decoded(path), most)
        )
        check_length(str(path) + " (or more)" * (len(frames) == most), question, len(frames))
        return np.stack(frames)
