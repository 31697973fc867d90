"""A recurrent convolutional network that is trained on the videos. See the chapter "Rivals"."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import trange

from wmlib.lattice.arrays import Bits, Frames
from wmlib.lattice.models.video import as_videos, pixel_edit
from wmlib.lattice.rivals.designs import Design
from wmlib.lattice.runner import Notes
from wmlib.lattice.scenarios import Scene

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

    def __init__(self, design: Design) -> None:
        super().__init__()
        self.output = design.output
        self.read = nn.Conv2d(1 + design.hidden, design.width, 3)
        self.write = nn.Conv2d(design.width, 1 + design.hidden, 3)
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

    def __init__(self, design: Design) -> None:
        self.design, self.given = design, design.given
        with torch.random.fork_rng():
            torch.manual_seed(design.seed)
            self.cell = Cell(design).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fit(self, videos: Frames) -> "Network":
        design, data = self.design, torch.tensor(as_videos(videos, 4))
        rng = np.random.default_rng(design.seed)
        optimiser = torch.optim.Adam(self.cell.parameters(), design.rate, (0.9, 0.98))
        for update in trange(design.updates, desc="network", leave=False, disable=None):
            progress = update / design.updates
            optimiser.param_groups[0]["lr"] = design.rate * min(
                1, 0.1 + 20 * progress, 2 * (1 - progress)
            )
            # Short rollouts first: a long one gives no useful gradient until the waves are right.
            length = 3 + round(min(1, 0.05 + 1.6 * progress) * (data.shape[1] - 3))
            clips = data[rng.integers(len(data), size=design.batch), :length].float()
            clips = clips.rot90(int(rng.integers(4)), (2, 3))  # the law has a square's symmetry
            optimiser.zero_grad()
            self._loss(clips.flip(3) if rng.integers(2) else clips).backward()
            nn.utils.clip_grad_norm_(self.cell.parameters(), 1.0)
            optimiser.step()
        return self

    def _loss(self, clips: Tensor) -> Tensor:
        frame, hidden = self._watch(clips[:, : self.given])
        losses = []
        for true in clips[:, self.given :].split(1, dim=1):
            frame, hidden = self.cell(frame, hidden)
            if self.design.output == "sample":  # the likelihood of each frame, given the true past
                losses.append(functional.gaussian_nll_loss(frame, true, noise(hidden) ** 2))
                frame = true
            else:
                losses.append(functional.mse_loss(frame, true) / SPREAD)
        return torch.stack(losses).mean()

    def _watch(self, frames: Tensor) -> Memory:
        hidden = frames.new_zeros(len(frames), self.design.hidden, *frames.shape[2:])
        for t in range(frames.shape[1] - 1):
            _, hidden = self.cell(frames[:, t : t + 1], hidden)
        return frames[:, -1:], hidden

    @torch.no_grad()
    def start(self, scene: Scene, rng: np.random.Generator) -> Memory:
        return self._watch(torch.tensor(scene.truth[:, : self.given]).float())

    @torch.no_grad()
    def step(self, state: Memory, rng: np.random.Generator) -> tuple[Memory, Notes]:
        parts = map(self.cell, state[0].split(AT_ONCE), state[1].split(AT_ONCE))
        frame, hidden = map(torch.cat, zip(*parts, strict=True))
        if self.design.output == "sample":
            normal = torch.from_numpy(rng.standard_normal(frame.shape, np.float32))
            frame = (frame + noise(hidden) * normal).round().clamp(0, CAPACITY)
        return (frame, hidden), {}

    def edit(self, state: Memory, hole: Bits) -> Memory:
        return torch.from_numpy(pixel_edit(self.picture(state), hole)).float()[:, None], state[1]

    def picture(self, state: Memory) -> Frames:
        frames = state[0][:, 0].numpy()
        return frames.astype(np.uint8) if self.design.output == "sample" else frames
