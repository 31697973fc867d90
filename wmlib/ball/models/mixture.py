"""A mixture of diagonal Gaussians: how a model says that several futures are possible."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

LEAST_LOG_SCALE = -7.0


class Mixture(NamedTuple):
    """K components over D numbers."""

    logits: Tensor  # (..., K)
    means: Tensor  # (..., K, D)
    log_scales: Tensor  # (..., K, D)

    @classmethod
    def from_outputs(cls, outputs: Tensor, components: int) -> "Mixture":
        """Read a layer's K × (1 + 2 D) outputs."""
        means, log_scales = outputs[..., components:].unflatten(-1, (2, components, -1)).unbind(-3)
        return cls(outputs[..., :components], means, log_scales.clamp(min=LEAST_LOG_SCALE))

    def loss(self, target: Tensor) -> Tensor:
        """The negative log likelihood of targets (..., D), in nats, (...)."""
        errors = (target.unsqueeze(-2) - self.means) * (-self.log_scales).exp()
        log_densities = -(0.5 * errors**2 + self.log_scales).sum(dim=-1)
        constant = 0.5 * math.log(2 * math.pi) * target.shape[-1]
        return constant - (self.logits.log_softmax(dim=-1) + log_densities).logsumexp(dim=-1)

    def draw(self, temperature: float = 0.0, generator: torch.Generator | None = None) -> Tensor:
        """A sample (..., D). At temperature 0 it is the likeliest component's mean.

        Temperature divides the logits and multiplies the variances.
        """
        scores, values = self.logits, self.means
        if temperature > 0:
            gumbel = -torch.empty_like(scores).exponential_(generator=generator).log()
            noise = torch.randn(values.shape, generator=generator)
            scores = scores + temperature * gumbel
            values = values + math.sqrt(temperature) * self.log_scales.exp() * noise
        return values.take_along_dim(scores.argmax(dim=-1)[..., None, None], dim=-2).squeeze(-2)
