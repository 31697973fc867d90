"""Models that need no training, whose scores are known: they test the tests."""

from typing import Any

import numpy as np

from wmlib.arrays import Floats, Integers
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_prompt
from wmlib.ball.world.box import Frames, World
from wmlib.ball.world.episodes import Episodes, render
from wmlib.ball.world.pixels import apparent_mass, centroid, paddle
from wmlib.errors import InputError
from wmlib.parameters import validated

# From one frame all fit alike and the first is taken, so it should lie on no axis or diagonal.
HEADINGS = 0.6 + np.linspace(0, 2 * np.pi, 1440, endpoint=False)


class Frozen:
    """Repeats the last frame: no speed, and no effect of colour."""

    def dream(self, frames: Any, actions: Any, temperature: float = 0.0, seed: int = 0) -> Frames:
        """The last frame, H times."""
        frames, actions = as_prompt(frames, actions)
        return np.repeat(frames[:, -1:], actions.shape[1] - frames.shape[1] + 1, axis=1)


class Simulator:
    """The true box behind a model's interface. It reads its state from the pixels."""

    @validated
    def __init__(self, world: World = "v2") -> None:
        self.world = world

    def dream(self, frames: Any, actions: Any, temperature: float = 0.0, seed: int = 0) -> Frames:
        """Read the state, and play the actions."""
        frames, actions = as_prompt(frames, actions)
        now, mass = self.infer(frames, actions)
        states = box.run(now, mass, actions[:, frames.shape[1] - 1 :].copy())[0]
        return render(states[:, 1:], mass[:, None])

    def infer(self, frames: Frames, actions: Integers) -> tuple[Floats, Floats]:
        """The last frame's state (B, 5) from the motion, and the mass (B,) from the colour."""
        seen = frames.shape[1]
        places, mass = centroid(frames), apparent_mass(frames[:, -1])
        if np.isnan(places).any():
            raise InputError("The simulator needs a ball in every frame")
        places = places.clip(box.RADIUS, 1 - box.RADIUS)
        paddles, speeds = paddle(frames), box.speed(mass, self.world)
        now = np.column_stack([places[:, -1], np.zeros((len(mass), 2)), paddles[:, -1]])
        for e in range(len(mass)):
            # Replay the warm-up at every heading, and keep the one that fits it best.
            starts = np.tile([*places[e, 0], 0, 0, paddles[e, 0]], (len(HEADINGS), 1))
            starts[:, box.VX] = speeds[e] * np.cos(HEADINGS)
            starts[:, box.VY] = speeds[e] * np.sin(HEADINGS)
            plans = np.tile(actions[e, : seen - 1], (len(HEADINGS), 1))
            replays = box.run(starts, np.full(len(HEADINGS), mass[e]), plans)[0]
            best = ((replays[..., : box.VX] - places[e]) ** 2).sum(axis=(1, 2)).argmin()
            now[e, box.VX : box.PADDLE] = replays[best, -1, box.VX : box.PADDLE]
        return now, mass


class NearestCase:
    """Replays the training episode of the nearest coat, from where its ball was nearest."""

    def __init__(self, train: Episodes) -> None:
        self.train = train

    def dream(self, frames: Any, actions: Any, temperature: float = 0.0, seed: int = 0) -> Frames:
        """The frames that came next in that episode. It ignores the actions."""
        frames, actions = as_prompt(frames, actions)
        steps, last = actions.shape[1] - frames.shape[1] + 1, frames[:, -1]
        if steps > self.train.actions.shape[1]:
            raise InputError(f"No training episode is {steps} steps long")
        unlike = np.abs(np.log(apparent_mass(last)[:, None] / self.train.mass))
        cases = self.train.take(unlike.argmin(axis=1))
        apart = np.linalg.norm(cases.positions[:, :-steps] - centroid(last)[:, None], axis=-1)
        return cases.window(apart.argmin(axis=1), steps).frames(1)
