"""Simple players for the ball study's game, and the score of any player.

Explained in the chapter "Agents that learn in a dream".
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from wmlib.arrays import Floats, Integers
from wmlib.ball.measures.prompts import WARM_UP
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_dream
from wmlib.ball.world.box import Frames
from wmlib.ball.world.games import BoxGames
from wmlib.ball.world.pixels import centroid, paddle
from wmlib.statistics import Estimate, bootstrap, proportion, ratio

NEAR_ENOUGH = 0.065  # box widths, as in the study


class Player(Protocol):
    """Anything that plays a batch of games, as `Agent` does."""

    def reset(self) -> None:
        """Get ready for new games."""

    def act(self, frames: Frames | None) -> Integers:
        """An action for each game, from its latest frame. None means that the screen is dark."""


def towards(ball_x: Floats, paddle_x: Floats) -> Integers:
    """The study's rule: move towards the ball, and stay when near enough or when it is NaN."""
    gap = ball_x - paddle_x
    return np.select([gap > NEAR_ENOUGH, gap < -NEAR_ENOUGH], [box.RIGHT, box.LEFT], box.STAY)


@dataclass
class Oracle:
    """Applies the study's rule to the true state of `games`."""

    games: BoxGames

    def reset(self) -> None:
        """It remembers nothing."""

    def act(self, frames: Frames | None) -> Integers:
        return towards(self.games.states[:, box.X], self.games.states[:, box.PADDLE])


class Still(Oracle):
    """Never moves the paddle."""

    def act(self, frames: Frames | None) -> Integers:
        return np.full(self.games.num_envs, box.STAY)


@dataclass
class Follower:
    """Applies the study's rule to the frames that it sees or, in the dark, to a model's dream."""

    model: Dreamer

    def reset(self) -> None:
        self.seen: list[Frames] = []
        self.taken: list[Integers] = []

    def act(self, frames: Frames | None) -> Integers:
        if frames is None:  # dreamed from the start each time, so that a model keeps its memory
            dream = self.model.dream(np.stack(self.seen, 1), np.stack(self.taken, 1))
            frames = as_dream("The dream", np.asarray(dream)[:, -1])
        else:
            self.seen.append(frames)
        self.taken.append(towards(centroid(frames)[:, box.X], paddle(frames)))
        return self.taken[-1]


@dataclass(frozen=True)
class Score:
    """Each game's running counts after each step, (games, steps). `Tally` defines the three."""

    visits: Integers
    catches: Integers
    interceptions: Integers

    @property
    def caught(self) -> Estimate:
        """The share of visits that were caught, with an interval over games."""
        return proportion(self.catches[:, -1], self.visits[:, -1])

    @property
    def published(self) -> Estimate:
        """The study's score: interceptions over visits. It is not a share, and can pass 1."""
        return bootstrap(ratio, self.interceptions[:, -1], self.visits[:, -1])


def play(player: Player, games: BoxGames, seed: int = 0, dark: bool = False) -> Score:
    """Play a batch of real or dreamed games. In the `dark`, only the first 8 frames are shown."""
    frames, _ = games.reset(seed=seed)
    player.reset()
    infos = []
    for step in range(games.steps):
        shown = None if dark and step >= WARM_UP else frames
        frames, *_, info = games.step(player.act(shown))
        infos.append(info)
    counts = {name: np.column_stack([info[name] for info in infos]) for name in games.tally.counts}
    return Score(**counts)
