"""A control for `objects`: its M is given the ball's log mass, in place of its appearance."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from wmlib.ball.models.objects.dynamics import Motion
from wmlib.ball.models.objects.vision import APPEARANCES, Keypoints
from wmlib.ball.world.pixels import apparent_mass


class ToldVision(Keypoints):
    """It adds one number to the code. Inverting the colour law gives it to within 0.6%."""

    latents = Keypoints.latents + 1

    def encode(self, frames: Tensor) -> Tensor:
        mass = torch.tensor(apparent_mass(frames), dtype=torch.float32)
        return torch.cat([super().encode(frames), mass.log()[:, None]], dim=1)

    def decode(self, z: Tensor) -> Tensor:
        return super().decode(z[:, : Keypoints.latents])


class ToldMotion(Motion):
    def __init__(self, recipe: Any) -> None:
        super().__init__(recipe)
        self.register_buffer("centre", F.pad(self.centre, (0, 1)))
        self.register_buffer("axis", F.pad(self.axis, (0, 0, 0, 1)))

    def shade(self, appearances: Tensor) -> Tensor:
        return self.recipe.shade_scale * appearances[:, APPEARANCES:]
