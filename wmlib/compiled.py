"""Numba kernels, cached outside the package and keyed on every file that they can draw on."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from wmlib.files import PACKAGE, cache_folder, digest

IMPORT = re.compile(r"^from (wmlib[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def _sources(path: Path, found: set[Path]) -> set[Path]:
    """A module's file, and the files of ours that it imports, however indirectly."""
    if path not in found and path.is_file():
        found.add(path)
        for module, names in IMPORT.findall(path.read_text("utf-8")):
            for name in ["", "__init__", *re.findall(r"\w+", names)]:
                _sources(
                    PACKAGE.parent.joinpath(*module.split("."), name).with_suffix(".py"), found
                )
    return found


@cache
def _folder(file: str) -> str:
    """Where a module's kernels are kept, or "" if that cannot be written."""
    # Numba freezes globals into a kernel, and would miss an edit to the file that they came from.
    base = Path(numba.config.CACHE_DIR or cache_folder() / "numba")
    folder = base / digest(file, *sorted(_sources(Path(file), set())))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder) if os.access(folder, os.W_OK) else ""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` when it is first called. It releases the GIL."""
    folder = _folder(function.__code__.co_filename)
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        return numba.njit(function, cache=bool(folder), nogil=True, error_model="numpy")
    finally:
        numba.config.CACHE_DIR = usual


inlined = numba.njit(inline="always")  # part of each kernel that calls it
