"""The two networks that an architecture provides: V, which sees, and M, which predicts."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

ACTIONS = 3


class Vision(nn.Module, ABC):
    """What every V shares: it works on a frame's difference from the usual background colour."""

    background: Tensor
    latents: int  # the numbers in a frame's code

    def __init__(self, recipe: Any) -> None:
        super().__init__()
        self.recipe = recipe
        self.register_buffer("background", torch.zeros(3))  # measured from the training frames

    @abstractmethod
    def encode(self, frames: Tensor) -> Tensor:
        """uint8 frames (N, 64, 64, 3) as latents (N, D)."""

    @abstractmethod
    def decode(self, z: Tensor) -> Tensor:
        """Latents (N, D) as foregrounds."""

    @abstractmethod
    def fit(self, footage: Footage, stage: Stage) -> None:
        """Give `stage.fit` a loss on single frames."""

    def foreground(self, frames: Tensor) -> Tensor:
        """uint8 (N, 64, 64, 3) -> float (N, 3, 64, 64), zero on the background."""
        rows = frames.flatten(2).float().sub_(self.background.repeat(frames.shape[2])).div_(255)
        return rows.view(frames.shape).permute(0, 3, 1, 2)

    def frames(self, foreground: Tensor) -> Tensor:
        """The inverse of `foreground`, rounded."""
        image = foreground.permute(0, 2, 3, 1)
        rows = torch.add(self.background.repeat(image.shape[2]), image.flatten(2), alpha=255)
        return rows.nan_to_num_().clamp_(0, 255).round_().byte().view(image.shape)


class Dynamics(nn.Module, ABC):
    """What every M shares: an explicit state, whose `z` (B, D) is the present latent."""

    def __init__(self, recipe: Any) -> None:
        super().__init__()
        self.recipe = recipe

    @abstractmethod
    def start(self, z: Tensor, actions: Tensor) -> Any:
        """The state after latents (B, K, D), and the actions (B, K - 1) between them."""

    @abstractmethod
    def step(self, state: Any, action: Tensor, temperature: float, generator: Any) -> Any:
        """A new state, one action (B,) later. The old one is left as it was."""

    def features(self, z: Tensor, actions: Tensor) -> Tensor:
        """What a controller is shown of latents (B, K, D), and of the actions between them."""
        return z.flatten(1)

    @abstractmethod
    def fit(self, vision: Any, footage: Footage, stage: Stage) -> None:
        """Give `stage.fit` a loss on the frozen V's latents."""


@torch.no_grad()
def encoded(footage: Footage, encode: Callable[[Tensor], Tensor], stage: Stage) -> Tensor:
    """Every frame's code, (E, T + 1, D)."""
    count, codes = len(footage.actions), torch.empty(0)
    for e, film in enumerate(tqdm(footage.films(), "encoding", count, mininterval=1)):
        code = encode(stage.tensor(film))
        if e == 0:  # one block: many small survivors would fragment gigabytes of heap
            codes = code.new_empty(count, *code.shape)
        codes[e] = code
    return codes


def squared_error(decoded: Tensor, foreground: Tensor) -> Tensor:
    """Summed over pixels and averaged over frames."""
    rows, target = (image.permute(0, 2, 3, 1).flatten(2) for image in (decoded, foreground))
    return F.mse_loss(rows.float(), target, reduction="sum") / len(rows)
