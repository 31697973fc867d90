"""V, the variational autoencoder that turns a frame into 16 numbers and back.

Explained in the chapter "Vision".
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LATENTS = 16
CHANNELS = (3, 16, 32, 64, 128)
GRID = 4  # the side of the last feature map


class Vision(nn.Module):
    """What every V shares: it works on a frame's difference from the usual background colour."""

    background: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("background", torch.zeros(3))  # measured from the training frames

    def foreground(self, frames: Tensor) -> Tensor:
        """uint8 (N, 64, 64, 3) -> float (N, 3, 64, 64), zero on the background."""
        rows = frames.flatten(2).float().sub_(self.background.repeat(frames.shape[2])).div_(255)
        return rows.view(frames.shape).permute(0, 3, 1, 2)

    def frames(self, foreground: Tensor) -> Tensor:
        """The inverse of `foreground`, rounded."""
        image = foreground.permute(0, 2, 3, 1)
        rows = torch.add(self.background.repeat(image.shape[2]), image.flatten(2), alpha=255)
        return rows.nan_to_num_().clamp_(0, 255).round_().byte().view(image.shape)


def squared_error(decoded: Tensor, foreground: Tensor) -> Tensor:
    """Summed over pixels and averaged over frames."""
    rows, target = (image.permute(0, 2, 3, 1).flatten(2) for image in (decoded, foreground))
    return F.mse_loss(rows.float(), target, reduction="sum") / len(rows)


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

    def __init__(self) -> None:
        super().__init__()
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
        grid = self.from_latent(z).view(-1, GRID, GRID, CHANNELS[-1])
        return self.decoder(grid.permute(0, 3, 1, 2))

    def loss(self, frames: Tensor, noise: Tensor, kl_weight: float, free_nats: float) -> Tensor:
        """Squared error summed over pixels, plus each latent's KL beyond its free nats."""
        foreground = self.foreground(frames)
        mean, log_variance = self.posterior(foreground)
        decoded = self.decode(mean + noise * (0.5 * log_variance).exp())
        error = squared_error(decoded, foreground)
        kl = 0.5 * (mean**2 + log_variance.exp() - 1 - log_variance).mean(dim=0)
        return error + kl_weight * kl.clamp(min=free_nats).sum()
