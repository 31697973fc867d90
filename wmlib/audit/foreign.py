"""Loading and calling code that a reader wrote."""

import importlib.util
import random
import sys
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

from wmlib.errors import InputError, unknown
from wmlib.files import PACKAGE

MODULE = "wmlib_audited"  # not the file's own name, which might hide a library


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
    path = Path(file).expanduser().resolve()
    if path.suffix != ".py" or not name.isidentifier():
        raise InputError(f"Name the model as FILE.py:NAME, such as model.py:Mine (got {target!r}).")
    spec = importlib.util.spec_from_file_location(MODULE, path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no file {file}.")
    sys.path.insert(0, str(path.parent))
    module = sys.modules[MODULE] = importlib.util.module_from_spec(spec)
    with their_code(f"Importing {file}"):
        spec.loader.exec_module(module)
    if not hasattr(module, name):
        classes = (key for key, value in vars(module).items() if isinstance(value, type))
        raise unknown("class", name, classes)
    return getattr(module, name)


def seed_globals(seed: int) -> None:
    """Many models ignore the generator that they are handed, so the global ones are seeded too."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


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


def as_numpy(output: Any) -> Any:
    """A copy of a NumPy or torch result, so that a model may reuse its buffer."""
    if hasattr(output, "detach"):
        output = output.detach().cpu()
        output = (output.float() if output.is_floating_point() else output).numpy()
    return np.array(output)
