"""The game of `wmlib.ball.world.games`, with a world model in the simulator's place.

The model is shown eight true frames, and predicts each later one from its own predictions and the
player's actions. That film is its dream. A dream has no true state, so the ball and the paddle are
found in its pixels. Lengths are in widths of the box, and speeds in widths a frame.
"""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager

import gymnasium
import numpy as np

from wmlib.arrays import Booleans, Floats, Integers
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.models.recipe import shipped
from wmlib.ball.world import box
from wmlib.ball.world.arrays import FRAME, Temperature, as_dream
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import render
from wmlib.ball.world.games import STEPS, BoxEnv, BoxGames, RenderMode, batch_length
from wmlib.ball.world.pixels import centroid, paddle
from wmlib.errors import InputError
from wmlib.parameters import validated

SHOWN = 8  # true frames before the dream, and the most that a model with only `dream` is given
ModelOrName = Dreamer | str | os.PathLike[str]


def touches(ball: Floats, paddle_x: Floats, speed: Floats) -> Booleans:
    """Whether a ball at (..., 2) counts as touching the paddle.

    A bounce happens between two frames, so no frame need show a contact. But in one of the two,
    the ball is within half a step of the paddle.
    """
    across = (np.abs(ball[..., 0] - paddle_x) - box.PADDLE_WIDTH / 2).clip(0)
    above = ball[..., 1] - box.PADDLE_HEIGHT
    return np.hypot(across, above) < box.RADIUS + speed / 2


@contextmanager
def _one_thread_in_a_worker() -> Iterator[None]:
    """Torch's threads do not survive a fork, and a worker process would wait for them for ever."""
    import torch

    if multiprocessing.parent_process() is None:
        yield
        return
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class DreamGames(BoxGames):
    """A batch of games in a model's dream. A catch is read from the dreamed pixels.

    Parameters
    ----------
    num_envs : int
        The number of games.
    model : str, path, object or None
        As in `DreamEnv`.
    temperature : float
        That of the model's sampling.
    **options
        The other arguments of `BoxGames`.
    """

    @validated
    def __init__(
        self,
        num_envs: int = 1,
        model: ModelOrName | None = None,
        temperature: Temperature = 0.0,
        **options: object,
    ) -> None:
        from wmlib.ball.models.model import Model, load  # which imports torch

        super().__init__(num_envs, **options)  # type: ignore[arg-type]
        if model is None:
            model = shipped("objects")
        if isinstance(model, str | os.PathLike):
            with _one_thread_in_a_worker():
                model = load(model)
        if isinstance(model, type) or not callable(getattr(model, "dream", None)):
            raise InputError(f"Give a model's name, or an object with `dream` (got {model!r}).")
        self.model = model
        self.temperature = temperature
        # A model of ours keeps a state between frames. Any other is fed its own last frames.
        self.stateful_model = model if isinstance(model, Model) else None

    @_one_thread_in_a_worker()
    def _first_frames(self) -> Frames:
        """Show the model the frames that led to the start, found by running the box backward."""
        import torch

        self.recent_actions = np.full((self.num_envs, SHOWN - 1), box.STAY)
        turned_round = self.states * [1, 1, -1, -1, 1]  # columns: x, y, vx, vy, the paddle's x
        backward, _, _ = box.run(turned_round, self.mass, self.recent_actions)
        self.recent_frames = render(backward[:, ::-1], self.mass[:, None])
        if self.stateful_model:
            self.state = self.stateful_model.start(self.recent_frames, self.recent_actions)
            self.generator = torch.Generator().manual_seed(int(self.np_random.integers(2**62)))
        return self.recent_frames[:, -1].copy()

    def _dream_from_recent_frames(self, actions: Integers) -> Frames:
        """Get the next frames from a model that has only `dream`. Actions are (games, 1)."""
        shown = self.recent_frames
        taken = np.hstack([self.recent_actions, actions])
        seed = int(self.np_random.integers(2**31))
        # The model gets copies, since it may write to them.
        dream = as_dream(
            "The dream",
            self.model.dream(shown.copy(), taken.copy(), temperature=self.temperature, seed=seed),
        )
        expected = (self.num_envs, 1, *FRAME)
        if dream.shape != expected:
            raise InputError(f"The dream must be {expected} (got {dream.shape}).")
        self.recent_frames = np.hstack([shown[:, 1:], dream])
        self.recent_actions = taken[:, 1:]
        return dream[:, 0].copy()

    @_one_thread_in_a_worker()
    def _move(self, actions: Integers) -> tuple[Frames, Floats, Booleans]:
        model = self.stateful_model
        if model:
            self.state = model.step(self.state, actions[:, 0], self.temperature, self.generator)
            frames = model.picture(self.state)
        else:
            frames = self._dream_from_recent_frames(actions)
        ball = centroid(frames)
        return frames, ball[:, box.Y], touches(ball, paddle(frames), box.speed(self.mass))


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

    def __init__(
        self, model: ModelOrName | None = None, render_mode: RenderMode = None, **options: object
    ) -> None:
        self._wrap(DreamGames(1, model, render_mode=render_mode, **options))  # type: ignore[arg-type]


def make_dream_games(
    num_envs: int, steps: int | None, max_episode_steps: int | None, **options: object
) -> DreamGames:
    """What `gymnasium.make_vec` calls."""
    return DreamGames(num_envs, steps=batch_length(steps, max_episode_steps), **options)  # type: ignore[arg-type]


gymnasium.register(
    "wmlib/BallDream-v0",
    f"{__name__}:DreamEnv",
    vector_entry_point=f"{__name__}:make_dream_games",
    max_episode_steps=STEPS,
    kwargs={"steps": None},
)
