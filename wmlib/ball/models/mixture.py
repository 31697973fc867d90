"""A mixture of diagonal Gaussians, with which a network says that several futures are possible."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

LEAST_LOG_SCALE = -7.0  # so that no component can collapse to a point


class Mixture(NamedTuple):
    """A batch of mixtures, each of K Gaussians over D numbers."""

    logits: Tensor  # (..., K): the components' log weights, up to a constant
    means: Tensor  # (..., K, D)
    log_scales: Tensor  # (..., K, D): the logarithms of the standard deviations

    @classmethod
    def from_outputs(cls, outputs: Tensor, components: int) -> "Mixture":
        """Split a layer's outputs into K logits, then K × D means, then K × D log scales."""
        logits = outputs[..., :components]
        gaussians = outputs[..., components:].unflatten(-1, (2, components, -1))  # (..., 2, K, D)
        means, log_scales = gaussians.unbind(-3)
        return cls(logits, means, log_scales.clamp(min=LEAST_LOG_SCALE))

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
        scores = self.logits
        values = self.means
        if temperature > 0:
            # The largest logit after adding Gumbel noise is a sample from their softmax.
            gumbel = -torch.empty_like(scores).exponential_(generator=generator).log()
            noise = torch.randn(values.shape, generator=generator)
            scores = scores + temperature * gumbel
            values = values + math.sqrt(temperature) * self.log_scales.exp() * noise
        chosen = scores.argmax(dim=-1)
        return values.take_along_dim(chosen[..., None, None], dim=-2).squeeze(-2)
