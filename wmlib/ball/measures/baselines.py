"""Models of the ball that need no training. Their right scores are known, so they check the tests.

Each has the `dream` method that `wmlib.ball.models.interface` describes: from K frames of each of B
episodes, (B, K, 64, 64, 3), and the paddle's actions, (B, K - 1 + H), it predicts the next H
frames. None of them samples, so all ignore the temperature and the seed. A *state* is the ball's x,
y, vx and vy, and the paddle's x. A ball's colour shows its mass, and a heavier ball is slower.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Floats, Integers
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_prompt
from wmlib.ball.world.box import Frames, World
from wmlib.ball.world.episodes import render
from wmlib.ball.world.pixels import apparent_mass, centroid, paddle
from wmlib.errors import InputError
from wmlib.parameters import validated

# The directions of travel that the simulator tries, in radians, a quarter of a degree apart. After
# a single frame all fit equally well and the first is taken, so 0.6 keeps it off any axis.
HEADINGS = 0.6 + np.linspace(0, 2 * np.pi, 1440, endpoint=False)


class Frozen:
    """A model that repeats the last frame. It shows no speed, and no effect of colour."""

    def dream(
        self, frames: ArrayLike, actions: ArrayLike, temperature: float = 0.0, seed: int = 0
    ) -> Frames:
        """Predict that nothing moves.

        Parameters
        ----------
        frames, actions, temperature, seed
            As in `Model.dream`. The last two are ignored.

        Returns
        -------
        uint8 array of shape (B, H, 64, 64, 3)
            The last frame, H times.
        """
        frames, actions = as_prompt(frames, actions)
        steps = actions.shape[1] - frames.shape[1] + 1
        return np.repeat(frames[:, -1:], steps, axis=1)


class Simulator:
    """The true physics as a model. Like any other, it must read the state from the frames.

    Parameters
    ----------
    world : "v2", "v1" or "english"
        The world whose law turns a ball's colour into its speed, as in `simulate`.
    """

    @validated
    def __init__(self, world: World = "v2") -> None:
        self.world = world

    def dream(
        self, frames: ArrayLike, actions: ArrayLike, temperature: float = 0.0, seed: int = 0
    ) -> Frames:
        """Read the state at the last frame, and simulate the remaining actions from it.

        Parameters
        ----------
        frames, actions, temperature, seed
            As in `Model.dream`. The last two are ignored.

        Returns
        -------
        uint8 array of shape (B, H, 64, 64, 3)
            The next H frames. After a single frame, the ball's direction is a fixed guess.
        """
        frames, actions = as_prompt(frames, actions)
        now, mass = self.infer(frames, actions)
        future_actions = actions[:, frames.shape[1] - 1 :].copy()
        states, _, _ = box.run(now, mass, future_actions)
        return render(states[:, 1:], mass[:, None])

    def infer(self, frames: Frames, actions: Integers) -> tuple[Floats, Floats]:
        """The last frame's state (B, 5) from the motion, and the mass (B,) from the colour."""
        positions = centroid(frames).clip(box.RADIUS, 1 - box.RADIUS)
        if np.isnan(positions).any():
            raise InputError("The simulator needs a ball in every frame")
        paddles = paddle(frames)
        mass = apparent_mass(frames[:, -1])
        velocities = np.empty((len(mass), 2))
        for e, speed in enumerate(box.speed(mass, self.world)):
            # Replay the shown frames once for every heading, and keep the replay that fits best.
            at_rest = [*positions[e, 0], 0, 0, paddles[e, 0]]
            starts = np.tile(at_rest, (len(HEADINGS), 1))
            starts[:, box.VX] = speed * np.cos(HEADINGS)
            starts[:, box.VY] = speed * np.sin(HEADINGS)
            plans = np.tile(actions[e, : frames.shape[1] - 1], (len(HEADINGS), 1))
            replays, _, _ = box.run(starts, np.full_like(HEADINGS, mass[e]), plans)
            errors = ((replays[..., box.POSITION] - positions[e]) ** 2).sum(axis=(1, 2))
            velocities[e] = replays[errors.argmin(), -1, box.VELOCITY]
        return np.column_stack([positions[:, -1], velocities, paddles[:, -1]]), mass
