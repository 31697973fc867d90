"""Finding the *shipped* weights: the trained models that come with the library.

They lie in the package. But `wmlib reproduce --out DIR` trains new ones into DIR, and the tables of
results that it then computes must use those.
"""

from contextvars import ContextVar
from pathlib import Path

# The folder whose weights take the place of the package's, if any. `wmlib reproduce` sets it.
fresh_folder: ContextVar[Path | None] = ContextVar("fresh_folder", default=None)


def in_use(package_folder: Path, name: str | Path) -> Path:
    """The file `name` in `fresh_folder` if it is there, and otherwise the package's."""
    fresh = fresh_folder.get()
    if fresh is not None and (fresh / name).exists():
        return fresh / name
    return package_folder / name
