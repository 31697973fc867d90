"""Finding the *shipped* weights: the trained models that come with the library.

They lie in the package. But `wmlib reproduce --out DIR` trains new ones into DIR, and the tables of
results that it then computes must use those.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from wmlib.files import PACKAGE, digest

fresh_folder: ContextVar[Path | None] = ContextVar("fresh_folder", default=None)


@contextmanager
def preferring(folder: Path | None) -> Iterator[None]:
    """Within this context, weights in `folder` take the place of the package's."""
    token = fresh_folder.set(folder)
    try:
        yield
    finally:
        fresh_folder.reset(token)


def in_use(package_folder: Path, name: str | Path) -> Path:
    """The file `name` in the preferred folder if it is there, and otherwise the package's."""
    fresh = fresh_folder.get()
    if fresh is not None and (fresh / name).exists():
        return fresh / name
    return package_folder / name


def weights_digest() -> str:
    """A cache key for all the shipped weights that are in use."""
    files = [
        in_use(folder, path.relative_to(folder))
        for folder in sorted(PACKAGE.glob("*/weights"))
        for path in sorted(folder.rglob("*.safetensors"))
    ]
    return digest(*files)
