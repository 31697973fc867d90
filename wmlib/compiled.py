"""Compiling fast loops ("kernels") with Numba, and keeping them in the user's cache folder.

Numba copies the constants that a kernel uses into its machine code, but recompiles only when the
kernel's own file changes. So we name each cache folder after every file that the kernel imports.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

from wmlib.files import PACKAGE, cache_folder, digest

# Matches `from wmlib.MODULE import NAMES`, on one line or in brackets.
IMPORT = re.compile(r"^from (wmlib[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def _collect_sources(path: Path, found: set[Path]) -> None:
    """Add to `found` a module's file, and the files of ours that it imports, however indirectly."""
    if path in found or not path.is_file():
        return
    found.add(path)
    for module, names in IMPORT.findall(path.read_text("utf-8")):
        base = PACKAGE.parent.joinpath(*module.split("."))
        # The module may be a file or a package, and each name may be a module of that package.
        for name in ["", "__init__", *re.findall(r"\w+", names)]:
            _collect_sources((base / name).with_suffix(".py"), found)


@cache
def _folder(file: str) -> str:
    """Where the kernels of the module in `file` are kept, or "" if that cannot be written."""
    sources: set[Path] = set()
    _collect_sources(Path(file), sources)
    base = Path(numba.config.CACHE_DIR or cache_folder() / "numba")
    folder = base / digest(file, *sorted(sources))
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return str(folder) if os.access(folder, os.W_OK) else ""


def kernel(function: Callable[..., Any]) -> Any:
    """Compile `function` when it is first called. It releases the GIL."""
    folder = _folder(function.__code__.co_filename)
    usual = numba.config.CACHE_DIR  # Numba takes the folder from this global, as it wraps
    numba.config.CACHE_DIR = folder
    try:
        return numba.njit(function, cache=bool(folder), nogil=True, error_model="numpy")
    finally:
        numba.config.CACHE_DIR = usual


inlined = numba.njit(inline="always")  # for a helper, which is copied into each kernel
