"""The simulated box as a game, for Gymnasium.

A ball bounces round a box, and the player moves a paddle along the floor to catch it. The player
sees only frames. The ball's colour, its coat, shows its mass, and a heavier ball is slower.
`BoxGames` plays a batch of games at once, and `BoxEnv` plays one. Lengths are in widths of the box.
"""

from __future__ import annotations

import sys
from typing import Annotated, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike
from pydantic import Field

from wmlib.arrays import Array, Booleans, Floats, Integers, as_numbers
from wmlib.ball.world import box
from wmlib.ball.world.arrays import FRAME, as_actions
from wmlib.ball.world.box import BAND, MASSES, Frames
from wmlib.ball.world.episodes import Range, check_masses, draw_masses, draw_starts
from wmlib.errors import InputError
from wmlib.parameters import Steps, Whole, checked, validated

STEPS = 200  # in a game, by default
ENDLESS = sys.maxsize  # the length of a game that only Gymnasium's time limit ends
RESTING = box.PADDLE_HEIGHT + box.RADIUS  # the height of a ball that touches the paddle
Info = dict[str, Array]  # each game's mass, and its counts so far
Options = dict[str, object]
RenderMode = Literal["rgb_array", None]


class Tally:
    """Counts three kinds of event in each game of a batch.

    A visit lasts while the ball is within one step of the paddle's height. A catch is a visit in
    which it touches the paddle. An interception is an unbroken run of frames in which it does, so
    one visit can hold several.
    """

    def __init__(self, mass: Floats) -> None:
        self.visit_height = RESTING + box.speed(mass)
        # What was true of each game at the last frame:
        self.visiting = np.zeros(len(mass), bool)
        self.caught = np.zeros(len(mass), bool)
        self.touching = np.zeros(len(mass), bool)
        self.counts = {
            name: np.zeros(len(mass), int) for name in ("visits", "catches", "interceptions")
        }

    def record(self, height: Floats, touching: Booleans) -> Booleans:
        """Count one frame. Returns which games have just made a visit's first contact."""
        visiting = (height < self.visit_height) | touching
        new_catch = touching & ~self.caught
        self.counts["visits"] += visiting & ~self.visiting
        self.counts["catches"] += new_catch
        self.counts["interceptions"] += touching & ~self.touching
        self.caught = visiting & (self.caught | touching)
        self.visiting = visiting
        self.touching = touching
        return new_catch


def _checked_seed(seed: int | None, options: Options | None) -> int | None:
    """Check the arguments of `reset`."""
    if options:
        raise InputError(
            f"reset takes no options (got {', '.join(map(str, options))}). The games of a batch"
            ' start together: for reset_mask, give make_vec vectorization_mode="sync".'
        )
    return checked("seed", seed, Annotated[Whole, Field(ge=0)] | None)


class BoxGames(VectorEnv[Frames, ArrayLike, Array]):
    """A batch of games in the real box. All end together, and the next step starts new ones.

    Parameters
    ----------
    num_envs : int
        The number of games, up to 20,000.
    render_mode : "rgb_array" or None
        With "rgb_array", `render` returns each game's latest frame.
    steps : int or None
        The length of a game, or None for no end.
    masses : (float, float)
        The range from which each ball's mass is drawn.
    without : (float, float) or None
        A range of masses that is never drawn.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["rgb_array"],
        "render_fps": 20,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    @validated
    def __init__(
        self,
        num_envs: Annotated[Whole, Field(ge=1, le=20_000)] = 1,
        render_mode: RenderMode = None,
        steps: int | None = STEPS,
        masses: Range = MASSES,
        without: Range | None = BAND,
    ) -> None:
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.steps: int = ENDLESS if steps is None else checked("steps", steps, Steps)
        self.masses, self.without = check_masses(masses, without)
        self.time = -1  # until the first reset
        self.single_observation_space = spaces.Box(0, 255, FRAME, np.uint8)
        self.single_action_space = spaces.Discrete(3)  # left, stay and right
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    # A game in a dream replaces the next two methods.

    def _first_frames(self) -> Frames:
        return box.draw(self.states, self.coats)

    def _move(self, actions: Integers) -> tuple[Frames, Floats, Booleans]:
        """Take actions (games, 1). Returns the frames, the balls' heights, and the contacts."""
        states, _, contacts = box.run(self.states, self.mass, actions)
        self.states: Floats = states[:, 1].copy()
        return box.draw(self.states, self.coats), self.states[:, box.Y], contacts[:, 0]

    def _keep_for_render(self, frames: Frames) -> Frames:
        self._screens = frames.copy() if self.render_mode else None
        return frames

    def _info(self) -> Info:
        info: Info = {"mass": self.mass, **self.tally.counts}
        return {name: values.copy() for name, values in info.items()}

    def reset(
        self, *, seed: int | None = None, options: Options | None = None
    ) -> tuple[Frames, Info]:
        """Start new games, as `BoxEnv.reset` starts one."""
        super().reset(seed=_checked_seed(seed, options))
        self.mass = draw_masses(self.np_random, self.num_envs, self.masses, self.without)
        # (games, 5): the ball's x, y, vx and vy, and the paddle's x
        self.states = draw_starts(self.np_random, box.speed(self.mass))
        self.coats = box.colour(self.mass)
        self.tally = Tally(self.mass)
        self.time = 0
        return self._keep_for_render(self._first_frames()), self._info()

    def step(self, actions: ArrayLike) -> tuple[Frames, Floats, Booleans, Booleans, Info]:
        """Take one action in each game. The results are those of `BoxEnv.step`, as arrays."""
        if self.time < 0:
            raise InputError("Call reset before step.")
        given = as_numbers("actions", actions)
        if given.shape != (self.num_envs,):
            raise InputError(f"Give {self.num_envs} action(s), one a game (got {given.shape}).")
        taken = as_actions(given[:, None], shown=(self.num_envs, 1), steps=1)

        if self.time == self.steps:
            frames, _ = self.reset()
            rewards = np.zeros(self.num_envs)
        else:
            frames, height, touching = self._move(taken)
            rewards = self.tally.record(height, touching).astype(float)
            self.time += 1
        terminated = np.zeros(self.num_envs, bool)
        truncated = np.full(self.num_envs, self.time == self.steps)
        return self._keep_for_render(frames), rewards, terminated, truncated, self._info()

    def render(self) -> tuple[Frames, ...] | None:
        """Each game's latest frame, or None if there is no `render_mode`."""
        if self.time < 0:
            raise InputError("Call reset before render.")
        return None if self._screens is None else tuple(self._screens.copy())


def _single(info: Info) -> dict[str, float]:
    """The info of a batch of one game, as plain numbers."""
    return {name: values.item() for name, values in info.items()}


class BoxEnv(gymnasium.Env[Frames, ArrayLike]):
    """One game in the real box. Actions 0, 1 and 2 are left, stay and right. A catch earns 1.

    Parameters
    ----------
    render_mode : "rgb_array" or None
        With "rgb_array", `render` returns the latest frame.
    **options
        `steps` is the game's length: 200 by default, or None for no end. The ball's mass is drawn
        from the range `masses`, and never from the range `without`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 20}  # noqa: RUF012

    def __init__(self, render_mode: RenderMode = None, **options: object) -> None:
        self._wrap(BoxGames(1, render_mode, **options))  # type: ignore[arg-type]

    def _wrap(self, games: BoxGames) -> None:
        """Present a batch of one game as a single game."""
        self.games = games
        self.render_mode = games.render_mode
        self.observation_space = games.single_observation_space
        self.action_space = games.single_action_space

    def reset(
        self, *, seed: int | None = None, options: Options | None = None
    ) -> tuple[Frames, dict[str, float]]:
        """Start a new game.

        Parameters
        ----------
        seed : int or None
            Decides the ball's mass and its start, in this game and those that follow.
        options : None
            Gymnasium's argument. There are no options, and any that is given is refused.

        Returns
        -------
        frame : ndarray
            The first frame, uint8 (64, 64, 3).
        info : dict
            The ball's `mass`, and the counts of `visits`, `catches` and `interceptions`.
        """
        # Only `gymnasium.make` sets `spec`, and it hides its own time limit from the game.
        if self.spec is not None and STEPS < self.games.steps < ENDLESS:
            raise InputError(
                f"Gymnasium's time limit would end this game after {STEPS} steps. Give"
                f" max_episode_steps={self.games.steps} in place of steps={self.games.steps}."
            )
        super().reset(seed=_checked_seed(seed, options))
        self.games.np_random = self.np_random
        frames, info = self.games.reset()
        return frames[0], _single(info)

    def step(self, action: ArrayLike) -> tuple[Frames, float, bool, bool, dict[str, float]]:
        """Move the paddle and the ball on by one frame.

        Parameters
        ----------
        action : int
            0 for left, 1 to stay, or 2 for right.

        Returns
        -------
        frame : ndarray
            The next frame, uint8 (64, 64, 3).
        reward : float
            1 if the paddle has just caught the ball, and otherwise 0.
        terminated : bool
            Always False: a missed ball bounces off the floor.
        truncated : bool
            Whether the game has reached its last step.
        info : dict
            As from `reset`, with the counts so far.
        """
        if self.games.time == self.games.steps:
            raise InputError("The game is over: call reset.")
        frames, rewards, _, truncated, info = self.games.step(as_numbers("action", action).ravel())
        return frames[0], rewards.item(), False, truncated.item(), _single(info)

    def render(self) -> Frames | None:
        """Show the game as it stands.

        Returns
        -------
        ndarray or None
            The latest frame, uint8 (64, 64, 3), or None if there is no `render_mode`.
        """
        screens = self.games.render()
        return screens[0] if screens else None


def batch_length(steps: int | None, max_episode_steps: int | None) -> int | None:
    """The length of a game from `gymnasium.make_vec`, or None if it has no end.

    A caller may set it by our option `steps` or by Gymnasium's `max_episode_steps`. If they give
    both, the shorter holds.
    """
    if max_episode_steps in (None, STEPS):  # which Gymnasium fills in when none is given
        return STEPS if steps is None else steps
    if max_episode_steps == -1:  # Gymnasium's way to ask for no limit
        return steps
    limit = checked("max_episode_steps", max_episode_steps, Steps)
    return limit if steps is None else min(limit, checked("steps", steps, Steps))


def make_box_games(
    num_envs: int, steps: int | None, max_episode_steps: int | None, **options: object
) -> BoxGames:
    """What `gymnasium.make_vec` calls."""
    return BoxGames(num_envs, steps=batch_length(steps, max_episode_steps), **options)  # type: ignore[arg-type]


gymnasium.register(
    "wmlib/Ball-v0",
    f"{__name__}:BoxEnv",
    vector_entry_point=f"{__name__}:make_box_games",
    max_episode_steps=STEPS,
    kwargs={"steps": None},
)
