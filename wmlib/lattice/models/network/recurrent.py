"""The recurrent cell, its training, and the model that runs it."""

from typing import Any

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


class Wrap(torch.autograd.Function):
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


def inflow(east: Tensor, south: Tensor, clear: Tensor | None) -> Tensor:
    """What each block gains from the flows across its faces. Only `clear` blocks pass any."""
    if clear is not None:
        east, south = east * clear * clear.roll(-1, 3), south * clear * clear.roll(-1, 2)
    return east.roll(1, 3) - east + south.roll(1, 2) - south


def update_layers(channels: int, width: int) -> tuple[nn.Conv2d, nn.Conv2d]:
    """The convolutions that read a cell's channels, and that write their change."""
    read, write = nn.Conv2d(channels, width, 3), nn.Conv2d(width, channels, 3)
    with torch.no_grad():  # start near "nothing changes", so that long rollouts are stable
        for weights in write.parameters():
            weights.mul_(0.1)
    return read, write


class Cell(nn.Module):
    """One frame of time: two 3 x 3 convolutions that update the frame and the hidden channels."""

    def __init__(self, recipe: NetworkRecipe) -> None:
        super().__init__()
        self.output, self.hidden = recipe.output, recipe.hidden
        self.read, self.write = update_layers(1 + recipe.hidden, recipe.width)

    def watch(self, frames: Tensor) -> Memory:
        """The memory after true frames (B, K, h, w)."""
        hidden = frames.new_zeros(len(frames), self.hidden, *frames.shape[2:])
        for t in range(frames.shape[1] - 1):
            _, hidden = self(frames[:, t : t + 1], hidden)
        return frames[:, -1:], hidden

    def forward(self, frame: Tensor, hidden: Tensor, clear: Tensor | None = None) -> Memory:
        both = torch.cat([(frame - TYPICAL) / SPREAD, hidden], dim=1)
        both = Wrap.apply(both.contiguous(memory_format=torch.channels_last))
        update = self.write(functional.silu(self.read(both)))
        change, hidden = update[:, :1], hidden + update[:, 1:]
        if self.output == "flux":  # whatever leaves one block enters its neighbour
            change = inflow(hidden[:, :1], change, clear)
        return frame + SPREAD * change, hidden

    def error(self, frame: Tensor, true: Tensor) -> Tensor:
        return functional.mse_loss(frame, true) / SPREAD


def noise(hidden: Tensor) -> Tensor:
    """The standard deviation of each count, which a sampling network keeps in its first channel."""
    return 0.3 + 3 * functional.softplus(hidden[:, :1])


class Network:
    """The cell as a video-first model. An edit changes its frame, and not its hidden channels."""

    def __init__(self, recipe: Any, cell: Any = Cell) -> None:
        self.recipe, self.given = recipe, recipe.given
        with Seeded(recipe.seed):
            self.module = cell(recipe).to(memory_format=torch.channels_last)

    def fit(self, training: Scene) -> None:
        recipe, data = self.recipe, torch.tensor(as_videos(self.recipe.films(training), 4))
        rng, data = np.random.default_rng(recipe.seed), data.flip(1) if recipe.backward else data

        def loss(_: object, progress: float) -> Tensor:
            # Short rollouts first: a long one gives no useful gradient until the waves are right.
            share = min(1, recipe.rollout_ramp[0] + recipe.rollout_ramp[1] * progress)
            times = recipe.clip_times(3 + round(share * (data.shape[1] - 3)), data.shape[1], rng)
            clips = data[rng.integers(len(data), size=recipe.batch), times].float()
            clips = clips.rot90(int(rng.integers(4)), (2, 3))  # the law has a square's symmetry
            return self._loss(clips.flip(3) if rng.integers(2) else clips)

        (start, up, down), done = recipe.rate_ramp, np.arange(recipe.updates) / recipe.updates
        rates = recipe.rate * np.minimum(start + up * done, down * (1 - done)).clip(max=1)
        Stage("network", recipe, rates.tolist()).fit(self.module, loss)

    def _loss(self, clips: Tensor) -> Tensor:
        frame, hidden = self.module.watch(clips[:, : self.given])
        losses = []
        for true in clips[:, self.given :].split(1, dim=1):
            frame, hidden = self.module(frame, hidden)
            if self.recipe.output == "sample":  # the likelihood of each frame, given the true past
                losses.append(functional.gaussian_nll_loss(frame, true, noise(hidden) ** 2))
                frame = true
            else:
                losses.append(self.module.error(frame, true))
        return torch.stack(losses).mean()

    @torch.no_grad()
    def watch(self, frames: Frames) -> Memory:
        """The state after frames (B, K, h, w)."""
        return self.module.watch(torch.tensor(frames).float())

    def start(self, scene: Scene, rng: np.random.Generator) -> Memory:
        return self.watch(scene.truth[:, : self.given])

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


class Told:
    """A network that moves gas between blocks, told where the walls are: nothing crosses them."""

    def __init__(self, network: Network) -> None:
        self.network, self.given = network, network.given

    def start(self, scene: Scene, rng: np.random.Generator) -> tuple[Memory, Tensor]:
        walls = (
            np.zeros(scene.truth.shape[2:], bool) if scene.walls is None else scene.walls[::4, ::4]
        )
        return self.network.start(scene, rng), torch.tensor(~walls)[None, None].float()

    @torch.no_grad()
    def step(
        self, state: tuple[Memory, Tensor], rng: object
    ) -> tuple[tuple[Memory, Tensor], Notes]:
        return (self.network.module(*state[0], state[1]), state[1]), {}

    def edit(self, state: tuple[Memory, Tensor], hole: Bits) -> tuple[Memory, Tensor]:
        return self.network.edit(state[0], hole), state[1]

    def picture(self, state: tuple[Memory, Tensor]) -> Frames:
        return self.network.picture(state[0])
