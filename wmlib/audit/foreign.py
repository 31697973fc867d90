"""Loading and calling code that a reader wrote."""

import importlib
import random
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from wmlib.errors import InputError, unknown
from wmlib.files import PACKAGE, as_path

MODULE = "wmlib_audited"  # not the file's own name, which might hide a library
_last: list[tuple[Path, set[str]]] = []  # the last file's folder, and the modules older than it


@contextmanager
def their_code(where: str) -> Iterator[None]:
    """Send what the code prints to standard error, and report any failure with its place."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        frames = [
            frame
            for frame in traceback.extract_tb(error.__traceback__)
            if not Path(frame.filename).is_relative_to(PACKAGE)
            and "contextlib" not in frame.filename
            and not frame.filename.startswith("<frozen")
        ]
        trace = "".join(traceback.format_list(frames[-6:])).rstrip()
        raise InputError(f"{where}: {type(error).__name__}: {error}\n{trace}".rstrip()) from error


def load(target: str) -> Any:
    """The class that FILE.py:NAME names. The file may import its neighbours."""
    file, _, name = target.rpartition(":")
    path = as_path(file).resolve()
    if path.suffix != ".py" or not name.isidentifier():
        raise InputError(f"Name the model as FILE.py:NAME, such as model.py:Mine (got {target!r}).")
    if not path.is_file():
        raise InputError(f"There is no file {file}.")
    _import_from(path.parent)
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__ = str(path)
    with their_code(f"Importing {file}"):
        # Not through importlib, whose bytecode cache misses an edit made within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    if not hasattr(module, name):
        classes = (key for key, value in vars(module).items() if isinstance(value, type))
        raise unknown("class", name, classes)
    return getattr(module, name)


def _import_from(folder: Path) -> None:
    """Forget the last file's neighbours, which would stand in for new ones of the same names."""
    if _last:
        previous, older = _last.pop()
        for name, module in list(sys.modules.items()):
            package = name.partition(".")[0]
            if package not in older and (spec := getattr(module, "__spec__", None)):
                home = Path(spec.origin or previous / package)  # a bare folder has no origin
                if home.with_suffix("").is_relative_to(previous / package) and home.exists():
                    del sys.modules[name]
        with suppress(ValueError):
            sys.path.remove(str(previous))
    _last.append((folder, set(sys.modules)))
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()


def seed_globals(seed: int) -> None:
    """Many models ignore the generator that they are handed, so the global ones are seeded too."""
    import torch  # even if the model has not yet: it may do so inside a method

    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    torch.manual_seed(seed)


def instance(kind: Any, methods: Sequence[str], seed: int) -> Any:
    """A new model, made with no arguments, that has each of `methods`."""
    if not callable(kind) or (not isinstance(kind, type) and hasattr(kind, methods[0])):
        raise InputError(f"Give the model's class, not a {type(kind).__name__} object.")
    seed_globals(seed % 2**32)
    with their_code("Making the model with no arguments"):
        model = kind()
    for method in methods:
        if not callable(getattr(model, method, None)):
            raise InputError(f"The model needs a method `{method}`.")
    return model
