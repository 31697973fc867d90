"""Where the library keeps files, and how it writes them."""

import hashlib
import os
import uuid
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent


def write_atomically(path: Path, content: str | bytes) -> None:
    """Replace `path` in one step, so that an interruption leaves the old file whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def cache_folder() -> Path:
    """The folder for work that can be redone. It is always safe to delete."""
    return Path(os.environ.get("WMLIB_CACHE") or user_cache_path("wmlib"))


@cache
def source_digest(subpackage: str) -> str:
    """A fingerprint of a subpackage's code, so that a cached result cannot outlive an edit."""
    digest = hashlib.sha256()
    for path in sorted((PACKAGE / subpackage).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]
