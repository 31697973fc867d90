"""A temporary copy of the user's folder, in which an audit trains their model.

Training code often saves files, such as checkpoints. In a copy, it can overwrite nothing of the
user's. The copy is limited in size, and the user is told what it leaves out.
"""

import filecmp
import inspect
import os
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import shorten

from joblib.externals.loky.backend import resource_tracker

from wmlib.errors import InputError

MOST_BYTES = 500_000_000  # that are copied
MOST_ENTRIES = 2000  # files and folders


def _copy_files(folder: Path, copy: Path) -> list[str]:
    """Copy a folder, shallowest files first and up to the limits. Returns the names left out."""
    left_out = []
    bytes_left = MOST_BYTES
    entries_left = MOST_ENTRIES
    waiting = deque([folder])
    while waiting:
        entry = waiting.popleft()
        name = entry.relative_to(folder)
        with suppress(OSError):  # what cannot be read is left out too
            if entry.name == "__pycache__":
                continue
            if entry.is_file() and entry.stat().st_size <= bytes_left:
                bytes_left -= entry.stat().st_size
                shutil.copy2(entry, copy / name)
                continue
            # Hidden entries are mostly tools' caches, so they get what room is left.
            inside = sorted(entry.iterdir(), key=lambda path: (path.name.startswith("."), path))
            is_tool = entry.name == ".git" or entry / "pyvenv.cfg" in inside  # or a virtualenv
            if entry == folder or (len(inside) <= entries_left and not is_tool):
                entries_left -= len(inside)
                (copy / name).mkdir()
                # The temporary folder may itself lie inside the one that is being copied.
                waiting += [path for path in inside if path != copy.parent]
                continue
        left_out.append(str(name))
    return left_out


def _keep_new_files(folder: Path, copy: Path) -> None:
    """Move the files that the model made to the user's folder, unless their names are taken."""
    for written in copy.rglob("*"):
        name = written.relative_to(copy)
        original = folder / name
        if not written.is_file() or "__pycache__" in name.parts:
            continue
        if not os.path.lexists(original):
            original.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(written, original)
        elif not (original.is_file() and filecmp.cmp(written, original)):
            print(f"The model wrote to {name}. Yours was left as it was.", file=sys.stderr)


def _forget_modules(copy: Path) -> None:
    """Drop the modules that were imported from the copy, whose files are about to go."""
    for name, module in list(sys.modules.items()):
        if str(inspect.getattr_static(module, "__file__", "")).startswith(str(copy)):
            del sys.modules[name]


@contextmanager
def temporary_copy(folder: Path, keep_new_files: bool) -> Iterator[Path]:
    """A copy of `folder` for one fit. Nothing is linked, and what the copy lacks is named."""
    with tempfile.TemporaryDirectory(prefix="wmlib-", ignore_cleanup_errors=True) as scratch:
        # If this process is killed, loky's tracker outlives it and removes the folder.
        resource_tracker.register(scratch, "folder")
        copy = Path(scratch).resolve() / (folder.name or "root")
        left_out = _copy_files(folder, copy)
        gaps = ", ".join(["all that is outside it", *left_out])
        warning = (
            f"The fit works in a copy of {folder}, which leaves out: {shorten(gaps, width=2000)}. "
            "If the model needs any of that, give it an absolute path."
        )
        if left_out:
            print(warning, file=sys.stderr)
        try:
            yield copy
        except InputError as error:
            raise InputError(f"{error}\n{warning}") from error
        finally:
            _forget_modules(copy)
            if keep_new_files:
                _keep_new_files(folder, copy)
            resource_tracker.unregister(scratch, "folder")
