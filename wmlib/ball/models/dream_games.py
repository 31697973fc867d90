"""The game, played inside a model's dream. See the chapter "Agents that learn in a dream"."""

import multiprocessing
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
import numpy as np

from wmlib.arrays import Booleans, Floats, Integers
from wmlib.ball.models.recipe import shipped
from wmlib.ball.world import box
from wmlib.ball.world.arrays import Temperature, as_dream
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import render
from wmlib.ball.world.games import STEPS, BoxEnv, BoxGames, batch_length
from wmlib.ball.world.pixels import centroid, paddle
from wmlib.errors import InputError
from wmlib.parameters import validated

SHOWN = 8  # true frames before the dream, and the most that a model with only `dream` is given


def touches(ball: Floats, bar: Floats, speed: Floats) -> Booleans:
    """Whether a ball (..., 2) is within half a step of the paddle, as it is round any contact."""
    beside = (np.abs(ball[..., 0] - bar) - box.PADDLE_WIDTH / 2).clip(0)
    return np.hypot(beside, ball[..., 1] - box.PADDLE_HEIGHT) < box.RADIUS + speed / 2


@contextmanager
def _one_thread_in_a_worker() -> Iterator[None]:
    """Torch's threads do not survive a fork, and a worker process would wait for them for ever."""
    torch = sys.modules.get("torch")
    if torch is None or multiprocessing.parent_process() is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class DreamGames(BoxGames):
    """A batch of dreamed games. A catch is read from the dreamed pixels."""

    @validated
    def __init__(
        self,
        num_envs: int = 1,
        model: Any = None,
        temperature: Temperature = 0.0,
        **options: Any,
    ) -> None:
        super().__init__(num_envs, **options)
        if model is None:
            model = shipped("objects")
        if isinstance(model, str | os.PathLike):
            from wmlib.ball.models.model import load

            with _one_thread_in_a_worker():
                model = load(model)
        if isinstance(model, type) or not callable(getattr(model, "dream", None)):
            raise InputError(f"Give a model's name, or an object with `dream` (got {model!r}).")
        self.model, self.temperature = model, temperature
        self.steps_itself = all(hasattr(model, x) for x in ("start", "step", "picture", "recipe"))

    @_one_thread_in_a_worker()
    def _begin(self) -> Frames:
        """The frames that led to the true start are the box run backward from it."""
        still = np.full((self.num_envs, SHOWN - 1), box.STAY)
        before = box.run(self.states * [1, 1, -1, -1, 1], self.mass, still)[0][:, ::-1]
        frames = render(before, self.mass[:, None])
        self.state: Any = frames, still
        if self.steps_itself:
            import torch

            self.state = self.model.start(frames, still)
            self.generator = torch.Generator().manual_seed(int(self.np_random.integers(2**62)))
        return frames[:, -1].copy()

    def _dreamed(self, actions: Integers) -> Frames:
        """A model with only `dream` is fed its own last frames."""
        shown, taken = self.state[0], np.hstack([self.state[1], actions])
        options = {"temperature": self.temperature, "seed": int(self.np_random.integers(2**31))}
        dream = as_dream("The dream", self.model.dream(shown.copy(), taken.copy(), **options))
        if dream.shape != shown[:, :1].shape:
            raise InputError(f"The dream must be {shown[:, :1].shape} (got {dream.shape}).")
        self.state = np.hstack([shown[:, 1:], dream]), taken[:, 1:]
        return dream[:, 0].copy()

    @_one_thread_in_a_worker()
    def _move(self, actions: Integers) -> tuple[Frames, Floats, Booleans]:
        if self.steps_itself:
            self.state = self.model.step(
                self.state, actions[:, 0], self.temperature, self.generator
            )
        frames = self.model.picture(self.state) if self.steps_itself else self._dreamed(actions)
        ball = centroid(frames)
        return frames, ball[:, 1], touches(ball, paddle(frames), box.speed(self.mass))


class DreamEnv(BoxEnv):
    """One game in a model's dream, begun from 8 true frames. It is played as `BoxEnv` is.

    Parameters
    ----------
    model : str, path, object or None
        A name or a folder as `load` takes it, or any object with a `dream` method. The default is
        the shipped model "objects".
    render_mode : "rgb_array" or None
        With "rgb_array", `render` returns the latest frame.
    **options
        `temperature` is that of the model's sampling, 0 by default. The rest are `BoxEnv`'s.
    """

    def __init__(self, model: Any = None, render_mode: str | None = None, **options: Any) -> None:
        self._wrap(DreamGames(1, model, render_mode=render_mode, **options))


def make_dream_games(
    num_envs: int, steps: int | None, max_episode_steps: int | None, **options: Any
) -> DreamGames:
    """What `gymnasium.make_vec` calls."""
    return DreamGames(num_envs, steps=batch_length(steps, max_episode_steps), **options)


gymnasium.register(
    "wmlib/BallDream-v0",
    f"{__name__}:DreamEnv",
    vector_entry_point=f"{__name__}:make_dream_games",
    max_episode_steps=STEPS,
    kwargs={"steps": None},
)
