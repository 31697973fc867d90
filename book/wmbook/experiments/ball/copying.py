"""A baseline for the ball that learns no law, and only replays episodes that it has stored."""

import numpy as np
from numpy.typing import ArrayLike

from wmlib.ball.world.arrays import as_prompt
from wmlib.ball.world.box import Frames
from wmlib.ball.world.episodes import Episodes
from wmlib.ball.world.pixels import apparent_mass, centroid
from wmlib.errors import InputError


class NearestCase:
    """A model that only copies: it replays the training episode whose ball is nearest in colour.

    Parameters
    ----------
    train : Episodes
        The episodes that it may copy from.
    """

    def __init__(self, train: Episodes) -> None:
        self.train = train

    def dream(
        self, frames: ArrayLike, actions: ArrayLike, temperature: float = 0.0, seed: int = 0
    ) -> Frames:
        """Replay that episode, from the time when its ball was nearest to the one that is shown.

        Parameters
        ----------
        frames, actions, temperature, seed
            As in `Model.dream`. The last two are ignored.

        Returns
        -------
        uint8 array of shape (B, H, 64, 64, 3)
            H frames of that episode, whatever the actions are.
        """
        frames, actions = as_prompt(frames, actions)
        steps = actions.shape[1] - frames.shape[1] + 1
        if steps > self.train.actions.shape[1]:
            raise InputError(f"No training episode is {steps} steps long")
        last = frames[:, -1]
        mass_gaps = np.abs(np.log(apparent_mass(last)[:, None] / self.train.mass))
        cases = self.train.take(mass_gaps.argmin(axis=1))
        distances = np.linalg.norm(cases.positions[:, :-steps] - centroid(last)[:, None], axis=-1)
        return cases.window(distances.argmin(axis=1), steps).frames(start=1)
