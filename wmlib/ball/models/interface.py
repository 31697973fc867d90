"""What the tests and the games ask of any model of the ball. None of this imports torch.

A model is shown some frames of a ball and a paddle, with the paddle's actions, and its predicted
film is called its *dream*. A *latent* is the few numbers into which a model encodes one frame. In
shapes, B is the number of episodes in a batch, K the number of frames shown, H the number
predicted, and D the size of a latent.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Protocol

from numpy.typing import ArrayLike

from wmlib.arrays import Floats, Integers
from wmlib.ball.world.arrays import as_prompt
from wmlib.ball.world.box import Frames

if TYPE_CHECKING:
    from torch import Tensor


class Dreamer(Protocol):
    """Any model that predicts frames. This one method is all that a reader's model needs."""

    def dream(
        self, frames: Frames, actions: Integers, temperature: float = 0.0, seed: int = 0
    ) -> ArrayLike:
        """From frames (B, K, 64, 64, 3) and actions (B, K - 1 + H), predict the next H frames."""


class ModelState(Protocol):
    """What a dynamics network carries from one step to the next. It may hold more than `z`."""

    @property
    def z(self) -> Tensor:
        """The latent of the present frame, (B, D)."""


class LatentModel(ABC):
    """A model that dreams in three stages: it encodes frames, predicts latents and decodes them."""

    @abstractmethod
    def encode(self, frames: ArrayLike) -> Floats:
        """Frames (..., 64, 64, 3) as latents (..., D)."""

    @abstractmethod
    def imagine(
        self, z: ArrayLike, actions: ArrayLike, temperature: float = 0.0, seed: int = 0
    ) -> Floats:
        """The H latents that follow latents (B, K, D), given actions (B, K - 1 + H)."""

    @abstractmethod
    def decode(self, z: ArrayLike) -> Frames:
        """Latents (..., D) as frames (..., 64, 64, 3)."""

    def dream(
        self, frames: ArrayLike, actions: ArrayLike, temperature: float = 0.0, seed: int = 0
    ) -> Frames:
        """Predict the frames that follow some true ones.

        Parameters
        ----------
        frames : array of shape (B, K, 64, 64, 3)
            The K frames that are shown of each of B episodes, as whole numbers from 0 to 255.
        actions : array of shape (B, K - 1 + H)
            The paddle's moves: 0 is left, 1 is stay and 2 is right. Frame t with action t gives
            frame t + 1, so the last H actions set the length of the dream.
        temperature : float
            At 0 each step is the likeliest one. At 1 it is sampled from the model's distribution.
        seed : int
            Seeds that sampling.

        Returns
        -------
        uint8 array of shape (B, H, 64, 64, 3)
            The next H frames of each episode.
        """
        frames, actions = as_prompt(frames, actions)
        future = self.imagine(self.encode(frames), actions, temperature, seed)
        return self.decode(future)
