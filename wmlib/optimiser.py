"""The optimiser that trains every network: Muon for weight matrices, and Adam for the rest.

Muon is gradient descent with momentum, in which each matrix's update is first made nearly
orthogonal. Our small networks need far fewer steps with it than with Adam alone.
"""

import torch
from torch import Tensor, nn

from wmlib.parameters import OptimiserSettings


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1, by Newton-Schulz steps with Muon's coefficients."""
    tall = matrix.shape[0] > matrix.shape[1]
    x = matrix.T if tall else matrix
    x = x / (x.norm() + 1e-12)  # the iteration needs singular values of at most 1
    for _ in range(5):
        gram = x @ x.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)  # b G + c G²
        x = torch.addmm(x, polynomial, x, beta=3.4445)  # a X + (b G + c G²) X
    return x.T if tall else x


class Optimiser:
    """Both updates for the weights of `module`, scaled so that one learning rate serves them.

    `recipe` holds the settings, and `precision` is the type in which updates are orthogonalised.
    """

    def __init__(
        self, module: nn.Module, recipe: OptimiserSettings, precision: torch.dtype
    ) -> None:
        self.recipe = recipe
        self.precision = precision
        muon = recipe.optimiser == "muon"
        self.matrices: list[Tensor] = []
        self.others: list[Tensor] = []
        self.weights = list(module.parameters())
        for weight in self.weights:
            wide = weight.ndim > 1 and min(len(weight), weight[0].numel()) >= recipe.thinnest
            if muon and wide:
                self.matrices.append(weight)
            else:
                self.others.append(weight)
        self.momenta = [torch.zeros_like(weight) for weight in self.matrices]
        betas = recipe.momentum, recipe.second_momentum
        self.adam = torch.optim.Adam(self.others, betas=betas, fused=muon)
        for other in self.others:  # so that `state` is complete before the first step
            self.adam.state[other] = {
                "step": torch.zeros((), device=other.device),
                "exp_avg": torch.zeros_like(other),
                "exp_avg_sq": torch.zeros_like(other),
            }

    def state(self) -> list[Tensor]:
        """The live tensors that a checkpoint must keep."""
        return self.momenta + [x for state in self.adam.state.values() for x in state.values()]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Apply the gradients, at the learning rate `rate`."""
        if self.recipe.clip:
            nn.utils.clip_grad_norm_(self.weights, self.recipe.clip, foreach=True)
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        for weight, momentum in zip(self.matrices, self.momenta, strict=True):
            if weight.grad is None:
                continue
            decay = self.recipe.momentum
            momentum.lerp_(weight.grad, 1 - decay)
            ahead = weight.grad.lerp(momentum, decay)  # Nesterov's look-ahead
            update = orthogonalise(ahead.to(self.precision).flatten(1))
            # This factor gives the update about the size that Adam's would have.
            weight.sub_(update.reshape(weight.shape), alpha=0.2 * rate * max(update.shape) ** 0.5)
