"""The read-out: a small regression from one frame's latent to what that frame shows.

A latent is the vector that a model makes of a frame. Each quantity is read by a linear map or by a
small network, whichever does better on held-out frames. Neither sees an action or another frame, so
neither can add any physics.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import torch
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from torch import Tensor, nn

from wmlib.arrays import Floats
from wmlib.optimiser import Optimiser
from wmlib.parameters import OptimiserSettings
from wmlib.training import Seeded, decaying_rate

WIDTH = 128  # of each of the network's three hidden layers
STEPS = 1000
BATCH = 512
RATE = 0.03
# Inputs are standardised, but by no less than this share of the widest one's spread. A number that
# hardly varies in true latents may well drift in imagined ones, and must not be magnified.
LEAST_SCALE = 0.01

tensor = partial(torch.tensor, dtype=torch.float32)


@contextmanager
def _plain_torch() -> Iterator[None]:
    """With gradients, in full precision and on the CPU, whatever the audit's caller has set."""
    with torch.inference_mode(False), torch.autocast("cpu", enabled=False), torch.device("cpu"):
        yield


def _fitted_network(inputs: Tensor, targets: Tensor, seed: int) -> nn.Module:
    """A network from inputs (N, D) to Q target quantities, (N, Q), trained on absolute error."""
    with Seeded(seed):
        network = nn.Sequential()
        for width in (inputs.shape[1], WIDTH, WIDTH):
            network.extend([nn.Linear(width, WIDTH), nn.SiLU()])
        network.append(nn.Linear(WIDTH, targets.shape[1])).float()
    optimiser = Optimiser(network, OptimiserSettings(), torch.float32)
    rng = np.random.default_rng(seed)
    for rate in decaying_rate(RATE, STEPS):
        rows = rng.integers(len(inputs), size=BATCH)
        network.zero_grad()
        nn.functional.l1_loss(network(inputs[rows]), targets[rows]).backward()
        optimiser.step(rate)
    return network


class ReadOut:
    """Fitted to latents (N, D) and their targets (N, Q). Called on latents, it gives targets.

    The last tenth of the rows is held out. `explained`, (Q,), is the share of each target's
    variance that the read-out explains there.
    """

    def __init__(self, latents: Floats, targets: Floats, seed: int) -> None:
        fitted = len(latents) * 9 // 10
        self.mean = latents.mean(axis=0)
        spread = latents.std(axis=0)
        self.scale = spread.clip(min=LEAST_SCALE * spread.max() or 1)  # 1 if nothing varies
        inputs = (latents[:fitted] - self.mean) / self.scale
        self.linear = Ridge().fit(inputs, targets[:fitted])
        with _plain_torch():
            self.network = _fitted_network(tensor(inputs), tensor(targets[:fitted]), seed)
        scores = [
            r2_score(targets[fitted:], found, multioutput="raw_values")
            for found in self._both(latents[fitted:])
        ]
        self.is_linear = scores[0] >= scores[1]
        self.explained = np.maximum(*scores)

    def _both(self, latents: Floats) -> tuple[Floats, Floats]:
        """What the linear map finds, and what the network does."""
        inputs = (latents - self.mean) / self.scale
        with _plain_torch():
            found = self.network(tensor(inputs))
        return self.linear.predict(inputs), found.detach().numpy()

    def __call__(self, latents: Floats) -> Floats:
        return np.where(self.is_linear, *self._both(latents))
