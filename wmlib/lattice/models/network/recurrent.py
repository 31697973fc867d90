"""The recurrent cell, its training, and the model that runs it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wmlib.lattice.models.network import NetworkRecipe
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import as_videos, pixel_edit
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.scene import Scene
from wmlib.training import Seeded, Stage

CAPACITY = 64  # particles in a full block
TYPICAL, SPREAD = 8.0, 16.0  # bring counts to about unit size
AT_ONCE = 10  # runs in one forward pass, which keeps it in the cache

Memory = tuple[Tensor, Tensor]  # frames (B, 1, h, w), and hidden channels (B, hidden, h, w)


class _Wrap(torch.autograd.Function):
    """Pad by two blocks round the torus. torch's own circular padding has a slow gradient."""

    @staticmethod
    def forward(ctx: object, x: Tensor) -> Tensor:
        x = torch.cat([x[:, :, -2:], x, x[:, :, :2]], dim=2)
        return torch.cat([x[..., -2:], x, x[..., :2]], dim=3)

    @staticmethod
    def backward(ctx: object, padded: Tensor) -> Tensor:
        x = padded.clone()
        x[..., 2:4] += x[..., -2:]
        x[..., -4:-2] += x[..., :2]
        x[:, :, 2:4] += x[:, :, -2:]
        x[:, :, -4:-2] += x[:, :, :2]
        return x[:, :, 2:-2, 2:-2]


class Cell(nn.Module):
    """One frame of time: two 3 x 3 convolutions that update the frame and the hidden channels."""

    def __init__(self, recipe: NetworkRecipe) -> None:
        super().__init__()
        self.output = recipe.output
        self.read = nn.Conv2d(1 + recipe.hidden, recipe.width, 3)
        self.write = nn.Conv2d(recipe.width, 1 + recipe.hidden, 3)
        with torch.no_grad():  # start near "nothing changes", so that long rollouts are stable
            for weights in self.write.parameters():
                weights.mul_(0.1)

    def forward(self, frame: Tensor, hidden: Tensor) -> Memory:
        both = torch.cat([(frame - TYPICAL) / SPREAD, hidden], dim=1)
        both = _Wrap.apply(both.contiguous(memory_format=torch.channels_last))
        update = self.write(functional.silu(self.read(both)))
        change, hidden = update[:, :1], hidden + update[:, 1:]
        if self.output == "flux":  # whatever leaves one block enters its neighbour
            east, south = hidden[:, :1], change
            change = east.roll(1, 3) - east + south.roll(1, 2) - south
        return frame + SPREAD * change, hidden


def noise(hidden: Tensor) -> Tensor:
    """The standard deviation of each count, which a sampling network keeps in its first channel."""
    return 0.3 + 3 * functional.softplus(hidden[:, :1])


class Network:
    """The cell as a video-first model. An edit changes its frame, and not its hidden channels."""

    def __init__(self, recipe: NetworkRecipe) -> None:
        self.recipe, self.given = recipe, recipe.given
        with Seeded(recipe.seed):
            self.module = Cell(recipe).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fit(self, training: Scene) -> None:
        recipe, data = self.recipe, torch.tensor(as_videos(training.truth, 4))
        rng, data = np.random.default_rng(recipe.seed), data.flip(1) if recipe.backward else data

        def loss(_: object, progress: float) -> Tensor:
            # Short rollouts first: a long one gives no useful gradient until the waves are right.
            share = min(1, recipe.rollout_ramp[0] + recipe.rollout_ramp[1] * progress)
            length = 3 + round(share * (data.shape[1] - 3))
            clips = data[rng.integers(len(data), size=recipe.batch), :length].float()
            clips = clips.rot90(int(rng.integers(4)), (2, 3))  # the law has a square's symmetry
            return self._loss(clips.flip(3) if rng.integers(2) else clips)

        (start, up, down), done = recipe.rate_ramp, np.arange(recipe.updates) / recipe.updates
        rates = recipe.rate * np.minimum(start + up * done, down * (1 - done)).clip(max=1)
        Stage("network", recipe, rates.tolist()).fit(self.module, loss)

    def _loss(self, clips: Tensor) -> Tensor:
        frame, hidden = self._watch(clips[:, : self.given])
        losses = []
        for true in clips[:, self.given :].split(1, dim=1):
            frame, hidden = self.module(frame, hidden)
            if self.recipe.output == "sample":  # the likelihood of each frame, given the true past
                losses.append(functional.gaussian_nll_loss(frame, true, noise(hidden) ** 2))
                frame = true
            else:
                losses.append(functional.mse_loss(frame, true) / SPREAD)
        return torch.stack(losses).mean()

    def _watch(self, frames: Tensor) -> Memory:
        hidden = frames.new_zeros(len(frames), self.recipe.hidden, *frames.shape[2:])
        for t in range(frames.shape[1] - 1):
            _, hidden = self.module(frames[:, t : t + 1], hidden)
        return frames[:, -1:], hidden

    @torch.no_grad()
    def start(self, scene: Scene, rng: np.random.Generator) -> Memory:
        return self._watch(torch.tensor(scene.truth[:, : self.given]).float())

    @torch.no_grad()
    def step(self, state: Memory, rng: np.random.Generator) -> tuple[Memory, Notes]:
        parts = map(self.module, state[0].split(AT_ONCE), state[1].split(AT_ONCE))
        frame, hidden = map(torch.cat, zip(*parts, strict=True))
        if self.recipe.output == "sample":
            normal = torch.from_numpy(rng.standard_normal(frame.shape, np.float32))
            frame = (frame + noise(hidden) * normal).round().clamp(0, CAPACITY)
        return (frame, hidden), {}

    def edit(self, state: Memory, hole: Bits) -> Memory:
        return torch.from_numpy(pixel_edit(self.picture(state), hole)).float()[:, None], state[1]

    def picture(self, state: Memory) -> Frames:
        frames = state[0][:, 0].numpy()
        return frames.astype(np.uint8) if self.recipe.output == "sample" else frames
