"""Where the library keeps files, and how it writes them."""

import hashlib
import json
import os
import sys
import uuid
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from wmlib.errors import InputError

PACKAGE = Path(__file__).parent


def as_path(value: str | os.PathLike[str]) -> Path:
    """A path that a user gave. A shell leaves `~` alone in quotes, and in `--out=~/x`."""
    return Path(os.path.expanduser(value))  # noqa: PTH111  pathlib's raises on an unknown user


def make_folder(folder: Path) -> None:
    """Find out now, and not after minutes of work, whether results can be written there."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be made ({error.strerror}).") from None
    if not os.access(folder, os.W_OK):
        raise InputError(f"The folder {folder} is read-only.")


def is_foreign(path: Path, mark: bytes, offset: int = 0) -> bool:
    """Whether `path` holds something that we did not write, and so must not replace.

    Our own files of that kind have the bytes `mark`, starting `offset` bytes in.
    """
    if not path.is_file():
        return os.path.lexists(path)
    with path.open("rb") as file:
        return file.read(offset + len(mark))[offset:] != mark


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that an interruption leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    except OSError as error:  # a full disk names no file, and the draft's name would confuse
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def cache_folder() -> Path:
    """The folder for work that can be redone. It is always safe to delete."""
    return as_path(os.environ.get("WMLIB_CACHE") or user_cache_path("wmlib"))


def digest(*parts: object) -> str:
    """A short key for files' contents and for JSON values."""
    plain = [
        hashlib.sha256(part.read_bytes()).hexdigest() if isinstance(part, Path) else part
        for part in parts
    ]
    return hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:20]


@cache
def source_digest(*modules: str) -> str:
    """A key for the whole library and for other `modules`, so that no cache outlives an edit."""
    files = sorted(PACKAGE.rglob("*.py"))
    for name in modules:
        file = getattr(sys.modules.get(name), "__file__", None)  # a notebook has none
        if file:
            files.append(Path(file))
    return digest(*files)
