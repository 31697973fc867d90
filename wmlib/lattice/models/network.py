"""A recurrent convolutional network that learns to continue videos of the gas.

A frame is h x w *blocks*, or pixels, each holding a *count* of particles. The network's state is
the current frame and some hidden channels, and one step of its *cell* advances both by a frame. It
trains on *clips*, which are runs of frames cut from the videos. It has three kinds of output:

- "mean" predicts each block's expected count;
- "sample" predicts a Gaussian for each count, and draws from it;
- "flux" predicts the flow between neighbouring blocks, so the total amount of gas cannot change.

In shapes, B counts videos, and K the true frames that are shown. See the chapter "Rivals".
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from wmlib.lattice.models.recipe import (
    CAPACITY,
    RUNS_AT_ONCE,
    Recipe,
    TrainedModel,
    augmented,
    pad_periodic,
)
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import pixel_edit
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import Amount, Share, Size, Whole
from wmlib.training import Seeded, Stage

# (count - TYPICAL) / SPREAD is of about unit size.
TYPICAL = 8.0
SPREAD = 16.0
SHORTEST_CLIP = 3  # frames

Memory = tuple[Tensor, Tensor]  # frames (B, 1, h, w), and hidden channels (B, hidden, h, w)


class NetworkRecipe(Recipe):
    """The settings of the recurrent network. The defaults were chosen on validation videos."""

    architecture: str = "network"
    output: Literal["mean", "sample", "flux"] = "mean"
    given: Annotated[Whole, Field(ge=1, le=2)] = 2  # true frames before its first prediction
    hidden: Size = 15  # channels that it carries from frame to frame
    width: Size = 32  # channels between its two convolutions
    second_momentum: Share = 0.98
    # The learning rate as a share of `rate`: where it starts, and how steeply it rises and falls.
    rate_ramp: tuple[Share, Amount, Amount] = (0.1, 20, 2)
    # A training clip's length as a share of the video's: where it starts, and how steeply it rises.
    rollout_ramp: tuple[Share, Amount] = (0.05, 1.6)

    def build(self) -> Network:
        return Network(self)

    def cell(self) -> RecurrentCell:
        """The untrained cell."""
        return Cell(self)

    def training_videos(self, training: Scene) -> Frames:
        """The videos (B, frames, h, w) that the network learns from."""
        return training.truth

    def clip_times(self, length: int, frames: int, rng: np.random.Generator) -> slice:
        """Which `length` of a video's `frames` make the next clip. A subclass may use `rng`."""
        return slice(length)

    def rates(self) -> list[float]:
        """The learning rate of each update: it rises, stays at `rate`, and falls to zero."""
        start, rise, fall = self.rate_ramp
        progress = np.arange(self.updates) / self.updates
        shares = np.minimum(start + rise * progress, fall * (1 - progress))
        return (self.rate * shares.clip(max=1)).tolist()


class Wrap(torch.autograd.Function):
    """Periodic padding by two blocks. torch's own circular padding has a slow gradient."""

    @staticmethod
    def forward(ctx: object, x: Tensor) -> Tensor:
        return pad_periodic(x, 2)

    @staticmethod
    def backward(ctx: object, padded: Tensor) -> Tensor:
        # The gradient of each copied row or column goes back to the one that it was copied from.
        x = padded.clone()
        for view in (x, x.mT):  # the columns, and then the rows
            view[..., 2:4] += view[..., -2:]
            view[..., -4:-2] += view[..., :2]
        return x[:, :, 2:-2, 2:-2]


def inflow(east: Tensor, south: Tensor, openness: Tensor | None) -> Tensor:
    """Each block's net gain, from what flows out through every block's `east` and `south` faces.

    All are (B, 1, h, w). `openness` runs from 0 for a wall to 1 for a free block, and a face's flow
    is scaled by that of both its blocks.
    """
    if openness is not None:
        east = east * openness * openness.roll(-1, 3)
        south = south * openness * openness.roll(-1, 2)
    return east.roll(1, 3) - east + south.roll(1, 2) - south


class RecurrentCell(nn.Module):
    """Base for a cell, whose `forward` takes a frame and hidden channels and returns the next."""

    def add_update_layers(self, channels: int, width: int) -> None:
        """Make the two convolutions of `update`, with `width` channels between them."""
        self.read = nn.Conv2d(channels, width, 3)
        self.write = nn.Conv2d(width, channels, 3)
        with torch.no_grad():  # start near "nothing changes", so that long rollouts are stable
            for weights in self.write.parameters():
                weights.mul_(0.1)

    def update(self, frame: Tensor, *channels: Tensor) -> Tensor:
        """Two 3 x 3 convolutions of the frame and the other channels, with an output for each."""
        inputs = torch.cat([(frame - TYPICAL) / SPREAD, *channels], dim=1)
        padded = Wrap.apply(inputs.contiguous(memory_format=torch.channels_last))
        return self.write(functional.silu(self.read(padded)))

    @abstractmethod
    def watch(self, frames: Tensor) -> Memory:
        """The memory after seeing true frames (B, K, h, w)."""

    def error(self, frame: Tensor, true: Tensor) -> Tensor:
        """The training loss for one predicted frame. Both frames are (B, 1, h, w)."""
        return functional.mse_loss(frame, true) / SPREAD


class Cell(RecurrentCell):
    """The plain cell. Its hidden channels start at zero."""

    def __init__(self, recipe: NetworkRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        self.add_update_layers(1 + recipe.hidden, recipe.width)

    def watch(self, frames: Tensor) -> Memory:
        hidden = frames.new_zeros(len(frames), self.recipe.hidden, *frames.shape[2:])
        for t in range(frames.shape[1] - 1):
            _, hidden = self(frames[:, t : t + 1], hidden)
        return frames[:, -1:], hidden

    def forward(self, frame: Tensor, hidden: Tensor, openness: Tensor | None = None) -> Memory:
        update = self.update(frame, hidden)  # 3 x 3 convolution, SiLU, 3 x 3 convolution
        change = update[:, :1]
        hidden = hidden + update[:, 1:]
        if self.recipe.output == "flux":  # whatever leaves one block enters its neighbour
            change = inflow(east=hidden[:, :1], south=change, openness=openness)
        return frame + SPREAD * change, hidden


def standard_deviation(hidden: Tensor) -> Tensor:
    """How uncertain a sampling network is of each count, in particles, (B, 1, h, w).

    Its first hidden channel says so. The floor of 0.3 keeps the likelihood of a count finite.
    """
    return 0.3 + 3 * functional.softplus(hidden[:, :1])


class Network(TrainedModel[Memory]):
    """A cell, run as a model. An edit changes its frame, and leaves its hidden channels alone."""

    recipe: NetworkRecipe
    module: RecurrentCell

    def __init__(self, recipe: NetworkRecipe) -> None:
        self.recipe = recipe
        self.given = recipe.given
        with Seeded(recipe.seed):
            self.module = recipe.cell().to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def fit(self, training: Scene) -> None:
        recipe = self.recipe
        videos = recipe.in_playing_order(recipe.training_videos(training))
        frames = videos.shape[1]
        rng = np.random.default_rng(recipe.seed)  # one stream for all the updates

        def loss(_: object, progress: float) -> Tensor:  # `rng` replaces the step's own generator
            # Short clips first: a long one gives no useful gradient until the waves are right.
            start, rise = recipe.rollout_ramp
            share = min(1, start + rise * progress)
            length = SHORTEST_CLIP + round(share * (frames - SHORTEST_CLIP))
            times = recipe.clip_times(length, frames, rng)
            chosen = rng.integers(len(videos), size=recipe.batch)
            clips = videos[chosen, times].float()
            return self._rollout_loss(augmented(clips, rng))

        stage = Stage("network", recipe, recipe.rates())
        stage.fit(self.module, loss)

    def _rollout_loss(self, clips: Tensor) -> Tensor:
        """The mean loss of predicting clips (B, frames, h, w) from their first `given` frames."""
        frame, hidden = self.module.watch(clips[:, : self.given])
        losses = []
        for true in clips[:, self.given :].split(1, dim=1):
            frame, hidden = self.module(frame, hidden)
            if self.recipe.output == "sample":
                variance = standard_deviation(hidden) ** 2
                losses.append(functional.gaussian_nll_loss(frame, true, variance))
                frame = true  # teacher forcing: each frame's likelihood is given the true past
            else:
                losses.append(self.module.error(frame, true))
        return torch.stack(losses).mean()

    @torch.no_grad()
    def watch(self, frames: Frames) -> Memory:
        """The state after seeing true frames (B, K, h, w)."""
        return self.module.watch(torch.tensor(frames).float())

    def start(self, scene: Scene, rng: np.random.Generator) -> Memory:
        return self.watch(scene.truth[:, : self.given])

    @torch.no_grad()
    def step(self, state: Memory, rng: np.random.Generator) -> tuple[Memory, Notes]:
        frame, hidden = state
        chunks = map(self.module, frame.split(RUNS_AT_ONCE), hidden.split(RUNS_AT_ONCE))
        frame, hidden = map(torch.cat, zip(*chunks, strict=True))  # join the chunks again
        if self.recipe.output == "sample":
            normal = torch.from_numpy(rng.standard_normal(frame.shape, np.float32))
            frame = (frame + standard_deviation(hidden) * normal).round().clamp(0, CAPACITY)
        return (frame, hidden), {}

    def edit(self, state: Memory, hole: Bits) -> Memory:
        edited = torch.from_numpy(pixel_edit(self.picture(state), hole))
        return edited.float()[:, None], state[1]

    def picture(self, state: Memory) -> Frames:
        frames = state[0][:, 0].numpy()
        return frames.astype(np.uint8) if self.recipe.output == "sample" else frames
