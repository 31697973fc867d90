"""V, the variational autoencoder that turns a frame into 16 numbers and back."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.ball.models.networks import Vision, squared_error
from wmlib.ball.models.rnn import RnnRecipe
from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

LATENTS = 16
CHANNELS = (3, 16, 32, 64, 128)
GRID = 4  # the side of the last feature map


class Upsample(nn.Conv2d):
    """A transposed convolution of kernel 4 and stride 2, as four plain ones of kernel 2.

    The two compute the same family of maps, and this form is two to three times faster on a CPU.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, 4 * outputs, 2, padding=1, bias=False)
        self.shift = nn.Parameter(torch.zeros(outputs))

    def forward(self, input: Tensor) -> Tensor:
        phases = F.conv2d(input, self.weight, self.shift.repeat(4), padding=1)
        # Shuffled and cropped with channels last, so that the gradient keeps that fast layout.
        count, _, side, _ = phases.shape
        rows = phases.permute(0, 2, 3, 1).reshape(count, side, side, 2, -1).transpose(2, 3)
        return rows.reshape(count, 2 * side, 2 * side, -1)[:, 1:-1, 1:-1].permute(0, 3, 1, 2)


class VAE(Vision):
    """Four strided convolutions down to a Gaussian posterior, and their mirror image back up."""

    latents = LATENTS

    def __init__(self, recipe: RnnRecipe) -> None:
        super().__init__(recipe)
        features = CHANNELS[-1] * GRID**2
        self.encoder, self.decoder = nn.Sequential(), nn.Sequential()
        for wide, deep in pairwise(CHANNELS):
            self.encoder.extend([nn.Conv2d(wide, deep, 4, 2, 1), nn.SiLU()])
        for deep, wide in pairwise(reversed(CHANNELS)):
            self.decoder.extend([nn.SiLU(), Upsample(deep, wide)])
        self.to_posterior = nn.Linear(features, 2 * LATENTS)
        self.from_latent = nn.Linear(LATENTS, features)
        for layer in [*self.encoder, *self.decoder][:-1]:
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight)
        nn.init.constant_(self.to_posterior.bias[LATENTS:], -4)  # early noise would drown the code
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def posterior(self, foreground: Tensor) -> tuple[Tensor, Tensor]:
        """The mean and the log variance of z, each (N, 16)."""
        features = self.encoder(foreground).permute(0, 2, 3, 1).flatten(1)
        with torch.autocast(features.device.type, enabled=False):  # 8 bits would blur positions
            mean, log_variance = self.to_posterior(features.float()).chunk(2, dim=-1)
        return mean, log_variance

    def encode(self, frames: Tensor) -> Tensor:
        """Frames as posterior means, (N, 16)."""
        return self.posterior(self.foreground(frames))[0]

    def decode(self, z: Tensor) -> Tensor:
        """Latents (N, 16) as foregrounds."""
        # A product of a few rows is summed in another order, and a frame would depend on its batch.
        rows = z if self.training else F.pad(z, (0, 0, 0, -len(z) % 64))
        grid = self.from_latent(rows)[: len(z)].view(-1, GRID, GRID, CHANNELS[-1])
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
        recipe = self.recipe

        def loss(rng: np.random.Generator, progress: float) -> Tensor:
            frames = stage.tensor(footage.sample(rng, recipe.vision_batch))
            noise = stage.noise(rng, len(frames), LATENTS)
            with stage.fast():
                return self.loss(
                    frames, noise, recipe.kl_weight * min(progress / recipe.kl_warm_up, 1)
                )

        stage.fit(self, loss)
