"""Calling code that a reader wrote: making a model, fitting it, and asking it for frames."""

import random
import sys
import traceback
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from threading import RLock
from typing import Any
from unittest.mock import patch

import numpy as np

from wmlib.arrays import Array, as_numpy
from wmlib.errors import InputError
from wmlib.files import PACKAGE

_ONE_AT_A_TIME = RLock()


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


def _seed_globals(seed: int) -> None:
    """Many models ignore the generator that they are handed, so the global ones are seeded too."""
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextmanager
def _evaluating(model: Any) -> Iterator[None]:
    """No gradients, and every torch module in evaluation mode, wherever the model keeps it.

    A property hides each module's own flag, so nothing has to be found, or put back.
    """
    if not (torch := sys.modules.get("torch")):
        yield
        return
    chosen: dict[int, bool] = {}  # by the model itself, as for dropout that is meant to stay on

    def choose(module: Any, mode: bool) -> None:
        if "training" in vars(module):  # otherwise it is being made
            chosen[id(module)] = mode
        vars(module).setdefault("training", mode)

    flag = property(lambda module: chosen.get(id(module), False), choose)
    with _ONE_AT_A_TIME, torch.no_grad(), ExitStack() as stack:
        for part in (model, *getattr(model, "__dict__", {}).values()):
            if isinstance(part, torch.jit.ScriptModule):  # its flag is kept in C++
                stack.callback(part.train, part.training)
                part.eval()
        stack.enter_context(patch.object(torch.nn.Module, "training", flag, create=True))
        yield


def is_class(source: Any) -> bool:
    return isinstance(source.func if isinstance(source, partial) else source, type)


class Subject:
    """A model, from a class, a factory or a built object."""

    def __init__(
        self, source: Any, methods: Sequence[str], arguments: Mapping[str, Any], seed: int
    ) -> None:
        built = not is_class(source) and (
            not callable(source) or any(hasattr(source, x) for x in methods)
        )
        if built and arguments:
            raise InputError(f"A built model takes no arguments (got {', '.join(arguments)}).")
        codes = (
            getattr(x, "__code__", None)
            for x in (source, *getattr(source, "__dict__", {}).values())
        )
        if any(code and any(x.startswith("torch") for x in code.co_names) for code in codes):
            import_module("torch")  # it would do so inside a method, too late to be seeded
        _seed_globals(seed)
        with their_code("Making the model"):
            self.model = source if built else source(**arguments)
        if "rollout" in methods and all(
            hasattr(self.model, x) for x in ("given", "step", "picture")
        ):
            self.model = import_module("wmlib.lattice.models.runner").Rollouts(self.model)
        self.method = next((x for x in methods if callable(getattr(self.model, x, None))), "")
        if not self.method:
            raise InputError(f"The model needs a method {' or '.join(f'`{x}`' for x in methods)}.")
        self.seed = seed
        self.fits = is_class(source) and self.method != "dream" and hasattr(self.model, "fit")

    def fit(self, name: str, videos: Array) -> None:
        _seed_globals(self.seed)
        with their_code(f"Fitting the set {name!r}"):
            self.model.fit(videos)

    def answer(
        self, name: str, frames: Array, actions: Any, steps: int, temperature: float, seed: int
    ) -> Array:
        """It only ever gets copies. Twins get one `seed`, and so share their random numbers."""
        _seed_globals(seed)
        rng = np.random.default_rng(seed)
        with their_code(f"Answering {name!r}"), _evaluating(self.model):
            if self.method == "dream":
                made = self.model.dream(
                    frames.copy(), actions.copy(), temperature=temperature, seed=seed
                )
            elif self.method == "rollout":
                made = self.model.rollout(frames.astype(np.float32), steps, rng)
            else:
                made = self._predicted(frames.astype(np.float32), steps, rng)
            made = as_numpy(made)
        if made.shape[:1] != frames.shape[:1]:
            found = made.shape if made.ndim else type(made.item()).__name__
            raise InputError(f"The answer to {name!r} must hold {len(frames)} films (got {found}).")
        return made

    def _predicted(self, frames: Array, steps: int, rng: np.random.Generator) -> Array:
        """`predict` sees every length from 2 on, so that it may keep a hidden state."""
        shown, film = frames.shape[1], np.pad(frames, [(0, 0), (0, steps), (0, 0), (0, 0)])
        for t in range(2, shown + steps):
            frame = as_numpy(self.model.predict(film[:, :t].copy(), rng))
            if frame.shape != film[:, 0].shape or frame.dtype.kind not in "buif":
                found = frame.shape if frame.ndim else type(frame.item()).__name__
                raise ValueError(
                    f"at frame {t}, predict must return {film[:, 0].shape} (got {found})"
                )
            if t >= shown:
                film[:, t] = frame
        return film[:, shown:]
