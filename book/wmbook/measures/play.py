"""How well a player plays. See the chapter "Agents that learn in a dream"."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from wmlib.arrays import Array, Floats, Integers
from wmlib.ball.measures.prompts import WARM_UP, Prompt
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_dream
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import Episodes, thirds
from wmlib.ball.world.games import BoxGames
from wmlib.ball.world.pixels import centroid, paddle
from wmlib.statistics import Estimate, bootstrap, ratio

NEAR_ENOUGH = 0.065


def towards(x: Floats, bar: Floats) -> Integers:
    """The study's rule: move towards the ball, and stay when near enough. A lost ball is NaN."""
    return box.STAY + (x - bar > NEAR_ENOUGH).astype(int) - (bar - x > NEAR_ENOUGH)


class Oracle:
    """It follows the ball, and reads the true state of `games`."""

    def __init__(self, games: BoxGames) -> None:
        self.games = games

    def reset(self) -> None:
        """It remembers nothing."""

    def act(self, frames: Frames | None) -> Integers:
        return towards(self.games.states[:, box.X], self.games.states[:, box.PADDLE])


class Still(Oracle):
    def act(self, frames: Frames | None) -> Integers:
        return np.full(self.games.num_envs, box.STAY)


class Follower:
    """The oracle's rule, on what it sees or, in the dark, on what any model dreams."""

    def __init__(self, model: Dreamer) -> None:
        self.model = model

    def reset(self) -> None:
        self.seen: list[Frames] = []
        self.taken: list[Integers] = []

    def act(self, frames: Frames | None) -> Integers:
        if frames is None:  # dreamed from the start each time, so that a model keeps its memory
            dream = self.model.dream(np.stack(self.seen, 1), np.stack(self.taken, 1))
            frames = as_dream("The dream", dream[:, -1])
        else:
            self.seen.append(frames)
        self.taken.append(towards(centroid(frames)[:, 0], paddle(frames)))
        return self.taken[-1]


@dataclass(frozen=True)
class Score:
    """Each game's running counts, (games, steps)."""

    visits: Integers
    catches: Integers
    interceptions: Integers
    mass: Floats

    def _share(self, counts: Array, games: Any = slice(None), step: int = -1) -> Estimate:
        return bootstrap(ratio, counts[games, step], self.visits[games, step])

    @property
    def caught(self) -> Estimate:
        """The share of floor visits with at least one catch."""
        return self._share(self.catches)

    @property
    def published(self) -> Estimate:
        """The study's score: runs of contact over visits. It can pass 1."""
        return self._share(self.interceptions)

    def by_mass(self) -> dict[str, Estimate]:
        return {name: self._share(self.catches, x) for name, x in thirds(self.mass).items()}

    def between(self, first: int, last: int) -> Estimate:
        """The share caught of the visits that begin after step `first`, and by step `last`."""
        before, until = (self.visits[:, step - 1, None] for step in (first, last))
        new = np.diff(self.catches, prepend=0) * ((self.visits > before) & (self.visits <= until))
        return bootstrap(ratio, new.sum(axis=1), (until - before)[:, 0])


def play(player: Any, games: BoxGames, seed: int = 0, dark: bool = False) -> Score:
    """Play a batch of real or dreamed games. In the `dark`, only the first 8 frames are shown."""
    (frames, _), infos = games.reset(seed=seed), []
    player.reset()
    for step in range(games.steps):
        frames, *_, info = games.step(player.act(None if dark and step >= WARM_UP else frames))
        infos.append(info)
    counts = (np.stack([info[name] for info in infos], axis=1) for name in games.tally.counts)
    return Score(*counts, games.mass)  # type: ignore[call-arg]


def changed_by_a_repaint(agent: Any, episodes: Episodes) -> Estimate:
    """The share of actions that differ between the lightest and the heaviest coat of one film."""
    chosen = []
    for mass in box.MASSES:
        agent.reset()
        films = episodes.repainted(mass).frames(0, 24)
        chosen.append([agent.act(frames) for frames in films.swapaxes(0, 1)])
    return bootstrap(np.mean, np.not_equal(chosen[0], chosen[1]).mean(axis=0))


def pull(model: Dreamer, episodes: Episodes, steps: int = 12) -> Estimate:
    """The pixels by which a ball in free flight follows the paddle, from all left to all right."""
    prompt = Prompt(episodes, WARM_UP, steps)
    prompt = Prompt(
        episodes.take(prompt.truth.positions[..., 1].min(axis=1) > 0.25), WARM_UP, steps
    )
    ends, actions = [], prompt.actions
    for action in (box.RIGHT, box.LEFT):
        actions[:, WARM_UP - 1 :] = action
        ends.append(centroid(model.dream(prompt.frames, actions)[:, -1])[:, 0])
    return bootstrap(np.nanmean, box.SIZE * np.subtract(*ends))
