"""The box as a game, for Gymnasium. See the chapter "Agents that learn in a dream"."""

import sys
from typing import Annotated, Any, ClassVar, Literal

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from pydantic import Field

from wmlib.arrays import Booleans, Floats, Integers, as_numbers
from wmlib.ball.world import box
from wmlib.ball.world.arrays import FRAME, as_actions
from wmlib.ball.world.box import BAND, MASSES, Frames
from wmlib.ball.world.episodes import Range, check_masses, draw_masses, draw_starts
from wmlib.errors import InputError
from wmlib.parameters import Steps, Whole, checked, validated

STEPS = 200
ENDLESS = sys.maxsize  # the length of a game that only Gymnasium's time limit ends
RESTING = box.PADDLE_HEIGHT + box.RADIUS  # the height of a ball that touches the paddle
Info = dict[str, Any]


class Tally:
    """Each game's floor visits, those of them with a catch, and its runs of contact frames."""

    def __init__(self, mass: Floats) -> None:
        self.line = RESTING + box.speed(mass)
        self.low, self.caught, self.touching = np.zeros((3, len(mass)), bool)
        self.counts = {x: np.zeros(len(mass), int) for x in ("visits", "catches", "interceptions")}

    def record(self, height: Floats, contact: Booleans) -> Booleans:
        """Count one frame. Returns which games have just made a visit's first contact."""
        low = (height < self.line) | contact
        catch = contact & ~self.caught
        events = low & ~self.low, catch, contact & ~self.touching
        self.counts = {x: n + new for (x, n), new in zip(self.counts.items(), events, strict=True)}
        self.low, self.caught, self.touching = low, low & (self.caught | contact), contact
        return catch


def _refuse_options(options: Info | None) -> None:
    if options:
        raise InputError(
            f"reset takes no options (got {', '.join(map(str, options))}). The games of a batch"
            ' start together: for reset_mask, give make_vec vectorization_mode="sync".'
        )


class BoxGames(VectorEnv[Any, Any, Any]):
    """`num_envs` games in one batch. All end together, and the next step starts new ones."""

    metadata: ClassVar[Info] = {  # type: ignore[misc]
        "render_modes": ["rgb_array"],
        "render_fps": 20,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    @validated
    def __init__(
        self,
        num_envs: Annotated[Whole, Field(ge=1, le=20_000)] = 1,
        render_mode: Literal["rgb_array", None] = None,
        steps: int | None = STEPS,
        masses: Range = MASSES,
        without: Range | None = BAND,
    ) -> None:
        self.num_envs = num_envs
        self.render_mode = render_mode
        self.steps: int = ENDLESS if steps is None else checked("steps", steps, Steps)
        self.masses, self.time = check_masses(masses, without), -1
        self.single_observation_space = spaces.Box(0, 255, FRAME, np.uint8)
        self.single_action_space = spaces.Discrete(3)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def _begin(self) -> Frames:
        return box.draw(self.states, self.coats)

    def _move(self, actions: Integers) -> tuple[Frames, Floats, Booleans]:
        """The next frames, each ball's height, and whether it touched the paddle."""
        states, _, contacts = box.run(self.states, self.mass, actions)
        self.states: Floats = states[:, 1].copy()
        return box.draw(self.states, self.coats), self.states[:, box.Y], contacts[:, 0]

    def _seen(self, frames: Frames) -> Frames:
        self._screen = frames.copy() if self.render_mode else None
        return frames

    def _info(self) -> Info:
        return {name: x.copy() for name, x in ({"mass": self.mass} | self.tally.counts).items()}

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Frames, Info]:
        _refuse_options(options)
        super().reset(seed=checked("seed", seed, Annotated[Whole, Field(ge=0)] | None))
        self.mass = draw_masses(self.np_random, self.num_envs, *self.masses)
        self.states = draw_starts(self.np_random, box.speed(self.mass))
        self.coats, self.tally, self.time = box.colour(self.mass), Tally(self.mass), 0
        return self._seen(self._begin()), self._info()

    def step(self, actions: Any) -> tuple[Frames, Floats, Booleans, Booleans, Info]:
        if self.time < 0:
            raise InputError("Call reset before step.")
        if (given := as_numbers("actions", actions)).shape != (self.num_envs,):
            raise InputError(f"Give {self.num_envs} action(s), one a game (got {given.shape}).")
        taken, no = as_actions(given[:, None], (self.num_envs, 1), 1), np.zeros(self.num_envs, bool)
        if self.time == self.steps:
            return self.reset()[0], no / 1, no, no.copy(), self._info()
        frames, height, contact = self._move(taken)
        caught, self.time = self.tally.record(height, contact), self.time + 1
        return self._seen(frames), caught / 1, no, no | (self.time == self.steps), self._info()

    def render(self) -> Any:
        if self.time < 0:
            raise InputError("Call reset before render.")
        return None if self._screen is None else tuple(self._screen.copy())


class BoxEnv(gymnasium.Env[Any, Any]):
    """One game in the real box. Actions 0, 1 and 2 are left, stay and right. A catch earns 1.

    Parameters
    ----------
    render_mode : "rgb_array" or None
        With "rgb_array", `render` returns the latest frame.
    **options
        `steps` is the game's length: 200 by default, or None for no end. The ball's mass is drawn
        from the range `masses`, and never from the range `without`.
    """

    metadata = {key: BoxGames.metadata[key] for key in ("render_modes", "render_fps")}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self._wrap(BoxGames(1, render_mode, **options))  # type: ignore[arg-type]

    def _wrap(self, games: BoxGames) -> None:
        self.games, self.render_mode = games, games.render_mode
        self.observation_space = games.single_observation_space
        self.action_space = games.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Frames, Info]:
        _refuse_options(options)
        # Only `gymnasium.make` sets `spec`, and it hides its own time limit from the game.
        if self.spec is not None and STEPS < self.games.steps < ENDLESS:
            raise InputError(
                f"Gymnasium's time limit would end this game after {STEPS} steps. Give"
                f" max_episode_steps={self.games.steps} in place of steps={self.games.steps}."
            )
        super().reset(seed=checked("seed", seed, Annotated[Whole, Field(ge=0)] | None))
        self.games.np_random = self.np_random
        frames, info = self.games.reset()
        return frames[0], {name: x.item() for name, x in info.items()}

    def step(self, action: Any) -> tuple[Frames, float, bool, bool, Info]:
        if self.games.time == self.games.steps:
            raise InputError("The game is over: call reset.")
        frames, reward, _, over, info = self.games.step(as_numbers("action", action).ravel())
        return frames[0], reward.item(), False, over.item(), {k: x.item() for k, x in info.items()}

    def render(self) -> Any:
        screens = self.games.render()
        return screens and screens[0]


def batch_length(steps: int | None, max_episode_steps: int | None) -> int | None:
    """The length of a game from `gymnasium.make_vec`, or None if it has no end."""
    if max_episode_steps in (None, STEPS):  # which Gymnasium fills in when none is given
        return STEPS if steps is None else steps
    if max_episode_steps == -1:  # Gymnasium's way to ask for no limit
        return steps
    limit = checked("max_episode_steps", max_episode_steps, Steps)
    return limit if steps is None else min(limit, checked("steps", steps, Steps))


def make_box_games(
    num_envs: int, steps: int | None, max_episode_steps: int | None, **options: Any
) -> BoxGames:
    """What `gymnasium.make_vec` calls."""
    return BoxGames(num_envs, steps=batch_length(steps, max_episode_steps), **options)


gymnasium.register(
    "wmlib/Ball-v0",
    f"{__name__}:BoxEnv",
    vector_entry_point=f"{__name__}:make_box_games",
    max_episode_steps=STEPS,
    kwargs={"steps": None},
)
