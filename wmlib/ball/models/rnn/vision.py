"""The vision network of the ball's `rnn` model: a variational autoencoder (VAE) of single frames.

It turns a frame into a *latent* of 16 numbers, and back. It works on the *foreground*, which is a
frame less its background colour, (N, 3, 64, 64), where N counts frames. `networks.Vision` explains
its methods, and `settings.py` the fields of its recipe.
"""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.ball.models.networks import Vision, squared_error
from wmlib.ball.models.rnn.settings import RnnSettings
from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

LATENTS = 16
CHANNELS = (3, 16, 32, 64, 128)  # of each feature map, whose side is half the one before
GRID = 4  # the side of the smallest feature map


class Upsample(nn.Conv2d):
    """A layer that doubles an image's side, as a transposed convolution of kernel 4 would.

    Four plain convolutions of kernel 2 each fill one corner of every 2 × 2 block of the output.
    That computes the same family of maps, and is two to three times faster on a CPU.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, 4 * outputs, 2, padding=1, bias=False)
        self.shift = nn.Parameter(torch.zeros(outputs))  # one bias, shared by the four corners

    def forward(self, input: Tensor) -> Tensor:
        corners = F.conv2d(input, self.weight, self.shift.repeat(4), padding=1)
        count, _, side, _ = corners.shape
        # Interleave them with channels last, so that the gradient keeps that fast layout.
        blocks = corners.permute(0, 2, 3, 1).reshape(count, side, side, 2, -1)
        image = blocks.transpose(2, 3).reshape(count, 2 * side, 2 * side, -1)
        return image[:, 1:-1, 1:-1].permute(0, 3, 1, 2)  # without the border that padding added


class VAE(Vision):
    """Four strided convolutions down to a Gaussian posterior, and their mirror image back up."""

    recipe: RnnSettings
    latents = LATENTS

    def __init__(self, recipe: RnnSettings) -> None:
        super().__init__(recipe)
        self.encoder = nn.Sequential()
        for inputs, outputs in pairwise(CHANNELS):
            self.encoder.extend([nn.Conv2d(inputs, outputs, 4, stride=2, padding=1), nn.SiLU()])
        self.decoder = nn.Sequential()
        for inputs, outputs in pairwise(reversed(CHANNELS)):
            self.decoder.extend([nn.SiLU(), Upsample(inputs, outputs)])
        features = CHANNELS[-1] * GRID**2
        self.to_posterior = nn.Linear(features, 2 * LATENTS)
        self.from_latent = nn.Linear(LATENTS, features)
        for layer in [*self.encoder, *self.decoder][:-1]:  # the output layer keeps small weights
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        # Start with small variances, or the noise would drown the means before they say anything.
        nn.init.constant_(self.to_posterior.bias[LATENTS:], -4)  # the log variances
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def posterior(self, foreground: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log variance of the latent, each (N, 16)."""
        features = self.encoder(foreground).permute(0, 2, 3, 1).flatten(1)
        with torch.autocast(features.device.type, enabled=False):  # bfloat16 would blur positions
            mean, log_variance = self.to_posterior(features.float()).chunk(2, dim=-1)
        return mean, log_variance

    def encode(self, frames: Tensor) -> Tensor:
        """Frames as posterior means, (N, 16)."""
        return self.posterior(self.foreground(frames))[0]

    def decode(self, z: Tensor) -> Tensor:
        """Latents (N, 16) as foregrounds."""
        # Torch rounds the product of a small matrix differently, so a frame would depend on the
        # size of its batch. Padding to a multiple of 64 rows prevents that.
        padded = z if self.training else F.pad(z, (0, 0, 0, -len(z) % 64))
        grid = self.from_latent(padded)[: len(z)].view(-1, GRID, GRID, CHANNELS[-1])
        return self.decoder(grid.permute(0, 3, 1, 2))

    def loss(self, frames: Tensor, noise: Tensor, kl_weight: float) -> Tensor:
        """Squared error summed over pixels, plus each latent's KL beyond its free nats."""
        foreground = self.foreground(frames)
        mean, log_variance = self.posterior(foreground)
        decoded = self.decode(mean + noise * (0.5 * log_variance).exp())
        error = squared_error(decoded, foreground)
        kl = 0.5 * (mean**2 + log_variance.exp() - 1 - log_variance).mean(dim=0)
        return error + kl_weight * kl.clamp(min=self.recipe.free_nats).sum()

    def fit(self, footage: Footage, stage: Stage) -> None:
        """Train on random frames, while the weight of the KL term rises from 0."""
        recipe = self.recipe

        def loss(rng: np.random.Generator, progress: float) -> Tensor:
            frames = stage.tensor(footage.sample(rng, recipe.vision_batch))
            noise = stage.noise(rng, len(frames), LATENTS)
            kl_weight = recipe.kl_weight * min(progress / recipe.kl_warm_up, 1)
            with stage.fast():
                return self.loss(frames, noise, kl_weight)

        stage.fit(self, loss)
