"""Calling code that a user wrote: making a model, fitting it, and asking it to predict.

A prompt is the first K frames of each of B episodes, and the model predicts the next H. It answers
with frames, or with latents: the vectors that its own encoder makes of frames.
"""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Protocol, TypeVar, cast

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from wmlib.arrays import Array
from wmlib.audit import global_state
from wmlib.audit.answers import Shape, as_array, check_form
from wmlib.errors import InputError
from wmlib.files import PACKAGE

Result = TypeVar("Result")
NEEDED = {  # by the first of a world's methods
    "dream": "`dream(frames, actions, temperature, seed)`, or `encode` and `imagine`",
    "rollout": "`rollout(frames, steps, rng)` or `predict(history, rng)`",
}


class Dreams(Protocol):
    """A model of the ball."""

    def dream(self, frames: Array, actions: Array, temperature: float, seed: int) -> ArrayLike:
        """From frames (B, K, 64, 64, 3) and actions (B, K - 1 + H), the next H frames."""


class Imagines(Protocol):
    """A model of the ball that needs no decoder."""

    def encode(self, frames: Array) -> ArrayLike:
        """From frames (B, K, 64, 64, 3), a latent for each, (B, K, ...)."""

    def imagine(self, z: ArrayLike, actions: Array, **sampling: float) -> ArrayLike:
        """From those latents and actions (B, K - 1 + H), the next H latents."""


class RollsOut(Protocol):
    """A model of the gas that makes a whole film at once."""

    def rollout(self, frames: Array, steps: int, rng: Generator) -> ArrayLike:
        """From frames (B, K, 32, 32), the next `steps` frames."""


class Predicts(Protocol):
    """A model of the gas that makes one frame at a time."""

    def predict(self, history: Array, rng: Generator) -> ArrayLike:
        """From frames (B, t, 32, 32), the next frame."""


class Learns(Protocol):
    """A model of the gas that the audit trains."""

    def fit(self, videos: Array) -> object:
        """Learn from videos (N, 30, 32, 32)."""


@dataclass(frozen=True, eq=False)
class Batch:
    """Some episodes of one prompt. Twin prompts get one `seed`, and so share random numbers."""

    prompt: str
    episodes: slice
    frames: Array
    actions: Array | None
    steps: int
    temperature: float
    seed: int


@contextmanager
def readers_code(activity: str) -> Iterator[None]:
    """Round a call of the user's code: print to standard error, and report where it fails."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        places = [
            place
            for place in traceback.extract_tb(error.__traceback__)
            if not Path(place.filename).is_relative_to(PACKAGE)
            and "contextlib" not in place.filename
            and not place.filename.startswith("<frozen")
        ]
        trace = "".join(traceback.format_list(places[-6:]))  # the innermost calls
        message = f"{activity}: {type(error).__name__}: {error}\n{trace}"
        raise InputError(message.rstrip()) from error


def _call_seeded(activity: str, seed: int, call: Callable[[], Result]) -> Result:
    """If the call is the first to import torch, which then was not seeded, it is made again."""
    torch_before = global_state.loaded_torch()
    global_state.seed_generators(seed)
    with readers_code(activity):
        result = call()
    if global_state.loaded_torch() is torch_before:
        return result
    return _call_seeded(activity, seed, call)


def class_of(source: object) -> type | None:
    """The class that `source` is, perhaps with some arguments bound. Otherwise None."""
    bare = source.func if isinstance(source, partial) else source
    return bare if isinstance(bare, type) else None


def _has_explicit_state(model: object) -> bool:
    """Whether it is a `lattice.Model`."""
    return all(hasattr(model, name) for name in ("start", "step", "picture"))


class LocalModel(ExitStack):
    """A user's class, factory or built model, in this process. Closing it restores its modes.

    The model needs one of `methods`.
    """

    def __init__(
        self, source: object, arguments: Mapping[str, object], methods: tuple[str, ...], seed: int
    ) -> None:
        super().__init__()
        self.source = source
        self.arguments = arguments
        self.methods = methods
        self.seed = seed
        self.evaluating = False
        self.latent_shape: Shape | None = None

    def _provides_method(self, model: object) -> bool:
        if "rollout" in self.methods and _has_explicit_state(model):
            return True
        return any(callable(getattr(model, name, None)) for name in self.methods)

    @cached_property
    def model(self) -> object:
        """The built model, which is made when it is first needed."""
        model = self.source
        # A network can be called too, but that does not make it a factory.
        is_built = self._provides_method(model) or hasattr(model, "forward")
        if callable(model) and (class_of(model) or not is_built):
            model = _call_seeded("Making the model", self.seed, partial(model, **self.arguments))
        elif self.arguments:
            raise InputError(f"A built model takes no arguments (got {', '.join(self.arguments)}).")
        if not self._provides_method(model):
            needed = NEEDED[self.methods[0]]
            raise InputError(f"The model, a {type(model).__name__}, needs a method {needed}.")
        return model

    def instrument(self, wanted: str | None) -> str:
        """What a ball model is read from: "pixels" if it draws any, unless "latents" are wanted."""
        offered = [name for name in self.methods if callable(getattr(self.model, name, None))]
        instrument = wanted or ("pixels" if "dream" in offered else "latents")
        for name in ("dream",) if instrument == "pixels" else ("encode", "imagine"):
            if name not in offered:
                raise InputError(
                    f"The model has {' and '.join(offered)}. To be read from {instrument}, it needs"
                    f" a method `{name}`."
                )
        return instrument

    def needs_fit(self) -> bool:
        """Only a class of the gas is fitted. The class is asked first, so that nothing is made."""
        kind = class_of(self.source)
        if kind is None or "dream" in self.methods:
            return False
        return hasattr(kind, "fit") or hasattr(self.model, "fit")

    def fit(self, set_name: str, videos: Array) -> None:
        """Train the model on a copy of one training set's videos, (N, 30, 32, 32)."""
        model = cast(Learns, self.model)
        torch_before = global_state.loaded_torch()
        global_state.seed_generators(self.seed)
        with readers_code(f"Fitting the set {set_name!r}"):
            model.fit(videos.copy())
        if global_state.loaded_torch() is not torch_before:  # as in `_call_seeded`, from the start
            del self.model
            self.fit(set_name, videos)

    def _evaluate(self, activity: str, seed: int, call: Callable[[object], ArrayLike]) -> Array:
        """`call` of the model, seeded, in evaluation mode and with no gradients."""
        model = self.model
        if not self.evaluating:  # only once, so that a mode which the model then sets stays
            self.enter_context(global_state.evaluation_mode())
            self.evaluating = True

        def ask() -> Array:
            with global_state.no_gradients():
                return as_array(call(model))

        return _call_seeded(activity, seed, ask)

    def answer(self, batch: Batch) -> Array:
        """The frames that the model predicts, (B, H, ...)."""
        activity = f"Answering {batch.prompt!r}"
        films = self._evaluate(activity, batch.seed, partial(_continue_films, batch=batch))
        name = f"The answer to {batch.prompt!r}"
        check_form(name, films.shape, films.dtype, batch.frames.shape, batch.steps)
        return films

    def encode(self, frames: Array, seed: int) -> Array:
        """The latents (B, K, ...) of frames (B, K, 64, 64, 3)."""
        latents = self._evaluate("Encoding", seed, lambda x: cast(Imagines, x).encode(frames))
        return self._checked("encode", latents, frames.shape[:2])

    def imagine(self, batch: Batch) -> Array:
        """The latents that the model predicts, (B, H, ...)."""
        activity = f"Answering {batch.prompt!r}"
        latents = self._evaluate(activity, batch.seed, partial(_continue_latents, batch=batch))
        return self._checked(f"{activity}: imagine", latents, (len(batch.frames), batch.steps))

    def _checked(self, name: str, latents: Array, leading: Shape) -> Array:
        """One finite latent for each frame, all of the shape that the very first had."""
        if self.latent_shape is None:
            self.latent_shape = latents.shape[2:]
        shape = (*leading, *self.latent_shape)
        if latents.shape != shape or latents.dtype.kind not in "biuf" or not latents.size:
            raise InputError(
                f"{name} must return numbers with the axes (episodes, frames, ...), here {shape}"
                f" (got {latents.dtype} {latents.shape})."
            )
        if not np.isfinite(latents).all():
            raise InputError(f"{name} returned NaN or infinity.")
        return latents


def _continue_latents(model: object, batch: Batch) -> ArrayLike:
    """`imagine` gets what `encode` returned, untouched, and only the keywords that it takes."""
    model = cast(Imagines, model)
    sampling = {"temperature": batch.temperature, "seed": batch.seed}
    parameters = inspect.signature(model.imagine).parameters
    if all(x.kind != x.VAR_KEYWORD for x in parameters.values()):
        sampling = {name: value for name, value in sampling.items() if name in parameters}
    return model.imagine(model.encode(batch.frames.copy()), np.array(batch.actions), **sampling)


def _continue_films(model: object, batch: Batch) -> ArrayLike:
    """Call whichever method the model provides. It only ever gets copies of the prompt."""
    if batch.actions is not None:
        return cast(Dreams, model).dream(
            batch.frames.copy(),
            batch.actions.copy(),
            temperature=batch.temperature,
            seed=batch.seed,
        )
    frames = batch.frames.astype(np.float32)
    rng = np.random.default_rng(batch.seed)
    if callable(getattr(model, "rollout", None)):
        return cast(RollsOut, model).rollout(frames, batch.steps, rng)
    if _has_explicit_state(model):
        # Imported here, so that other models' processes start without the whole study.
        from wmlib.lattice.models.runner import Model, Rollouts

        return Rollouts(cast(Model[object], model)).rollout(frames, batch.steps, rng)
    return _frame_by_frame(cast(Predicts, model), frames, batch.steps, rng)


def _frame_by_frame(model: Predicts, frames: Array, steps: int, rng: Generator) -> Array:
    """`predict` sees every length from 2 on, so that it may keep a hidden state."""
    shown = frames.shape[1]
    film = np.pad(frames, [(0, 0), (0, steps), (0, 0), (0, 0)])
    shape = frames[:, 0].shape
    for t in range(2, shown + steps):
        frame = as_array(model.predict(film[:, :t].copy(), rng))
        if frame.shape != shape or frame.dtype.kind not in "buif":
            found = frame.shape if frame.ndim else type(frame.item()).__name__
            raise ValueError(f"at frame {t}, predict must return {shape} (got {found})")
        if t >= shown:
            film[:, t] = frame
    return film[:, shown:]
