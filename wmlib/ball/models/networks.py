"""The base classes of the two networks in a model of the ball, and helpers to train them.

`Vision` turns a frame into a *latent* of D numbers and back. `Dynamics` predicts the next latent,
given the paddle's action. Each reads its settings from a *recipe*, and is trained on `Footage`, the
frames and actions of some episodes, by a `Stage`, which runs the training loop. In shapes, N counts
frames, B episodes in a batch, and K the frames shown of each.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from wmlib.ball.models.interface import ModelState
from wmlib.ball.world.episodes import Footage
from wmlib.parameters import Parameters
from wmlib.training import Stage

ACTIONS = 3  # left, stay and right


class Vision(nn.Module, ABC):
    """An autoencoder of frames. It works on the foreground: a frame less its background colour."""

    background: Tensor  # (3,): the median colour of the training frames
    latents: int  # D, the size of a latent

    def __init__(self, recipe: Parameters) -> None:
        super().__init__()
        self.recipe = recipe
        self.register_buffer("background", torch.zeros(3))

    @abstractmethod
    def encode(self, frames: Tensor) -> Tensor:
        """uint8 frames (N, 64, 64, 3) as latents (N, D)."""

    @abstractmethod
    def decode(self, z: Tensor) -> Tensor:
        """Latents (N, D) as foregrounds (N, 3, 64, 64)."""

    @abstractmethod
    def fit(self, footage: Footage, stage: Stage) -> None:
        """Train on single frames of `footage`, by giving `stage.fit` a loss."""

    def foreground(self, frames: Tensor) -> Tensor:
        """uint8 frames (N, 64, 64, 3) as floats (N, 3, 64, 64) that are 0 on the background."""
        # Torch is much faster along a whole row of 64 × 3 values than along three channels.
        rows = frames.flatten(2).float()
        rows.sub_(self.background.repeat(frames.shape[2])).div_(255)
        return rows.view(frames.shape).permute(0, 3, 1, 2)

    def frames(self, foreground: Tensor) -> Tensor:
        """The inverse of `foreground`, rounded to uint8."""
        image = foreground.permute(0, 2, 3, 1)
        rows = torch.add(self.background.repeat(image.shape[2]), image.flatten(2), alpha=255)
        return rows.nan_to_num_().clamp_(0, 255).round_().byte().view(image.shape)


VisionType = TypeVar("VisionType", bound=Vision)
StateType = TypeVar("StateType", bound=ModelState)


class Dynamics(nn.Module, ABC, Generic[VisionType, StateType]):
    """A predictor of latents. All that it remembers is in a state, which the caller holds."""

    def __init__(self, recipe: Parameters) -> None:
        super().__init__()
        self.recipe = recipe

    @abstractmethod
    def start(self, z: Tensor, actions: Tensor) -> StateType:
        """The state after latents (B, K, D), and the actions (B, K - 1) between them."""

    @abstractmethod
    def step(
        self,
        state: StateType,
        action: Tensor,
        temperature: float,
        generator: torch.Generator | None,
    ) -> StateType:
        """A new state, one action (B,) later. The old one is left as it was."""

    def features(self, z: Tensor, actions: Tensor) -> Tensor:
        """The F inputs (B, F) of a controller that plays on top of this model.

        They come from latents (B, K, D) and the actions between them, which a subclass may use.
        """
        return z.flatten(1)

    @abstractmethod
    def fit(self, vision: VisionType, footage: Footage, stage: Stage) -> None:
        """Train on the latents that `vision` makes of `footage`, by giving `stage.fit` a loss."""


@torch.no_grad()
def encoded(footage: Footage, encode: Callable[[Tensor], Tensor], stage: Stage) -> Tensor:
    """Apply `encode` to every frame of every episode, which gives (episodes, frames, D)."""
    episodes = len(footage.actions)
    latents = torch.empty(0)
    films = tqdm(footage.films(), "encoding", total=episodes, mininterval=1)
    for episode, film in enumerate(films):
        z = encode(stage.tensor(film))
        if episode == 0:  # one block for all: many small tensors would fragment gigabytes of heap
            latents = z.new_empty(episodes, *z.shape)
        latents[episode] = z
    return latents


def squared_error(decoded: Tensor, foreground: Tensor) -> Tensor:
    """The squared error of images (N, 3, 64, 64), summed over pixels and averaged over images."""
    # Both are channels-last in memory, and the sum is fastest in that order.
    predicted = decoded.permute(0, 2, 3, 1).flatten(2)
    target = foreground.permute(0, 2, 3, 1).flatten(2)
    return F.mse_loss(predicted.float(), target, reduction="sum") / len(predicted)
