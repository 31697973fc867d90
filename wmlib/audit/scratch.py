"""A stand-in for a reader's folder, so that fitting a model overwrites nothing of theirs."""

import os
import shutil
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MOST_BYTES, MOST_ENTRIES = 500_000_000, 2000  # to copy. The rest is linked, and so not protected


def _mirror(folder: Path, copy: Path) -> dict[Path, int]:
    """Copy a folder, nearest files first. Returns when each file's copy was written."""
    waiting, room, entries, written = deque([Path()]), MOST_BYTES, 0, {}
    while waiting:
        for path in sorted((folder / waiting.popleft()).iterdir()):
            name, entries = path.relative_to(folder), entries + 1
            tools = path.name[0] in "._" or (path / "pyvenv.cfg").exists() or path in copy.parents
            with suppress(OSError):  # what we may not read, neither may the model
                if path.is_file() and entries < MOST_ENTRIES and path.stat().st_size < room:
                    room -= path.stat().st_size
                    written[name] = Path(shutil.copy2(path, copy / name)).stat().st_mtime_ns
                elif (
                    path.is_dir()
                    and entries < MOST_ENTRIES
                    and not tools
                    and os.access(path, os.R_OK)
                ):
                    (copy / name).mkdir()
                    waiting.append(name)
                else:
                    (copy / name).symlink_to(path)
    return written


@contextmanager
def stand_in(folder: Path, keep_new: bool) -> Iterator[Path]:
    """A copy of `folder`. With `keep_new`, files that are made there are then moved to `folder`."""
    with tempfile.TemporaryDirectory(prefix="wmlib-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch).resolve() / (folder.name or "root")
        copy.mkdir()
        written = _mirror(folder, copy)
        try:
            yield copy
        finally:
            for path in sorted(copy.rglob("*")) if keep_new else ():
                name = path.relative_to(copy)
                if path.is_symlink() or not path.is_file() or "__pycache__" in name.parts:
                    continue
                if name not in written and not (folder / name).exists():
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(path, folder / name)
                elif written.get(name) != path.stat().st_mtime_ns:
                    print(f"The model wrote to {name}. Yours was left as it was.", file=sys.stderr)
