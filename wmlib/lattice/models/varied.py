"""The "varied network": a recurrent network that has also seen walls, and gas in mid-flow.

A frame is h x w *blocks*, or pixels, each holding a count of particles, so a wall looks just like
an empty block. This network differs from the plain one of `network.py` in its training *clips*, the
runs of frames that it is fitted to, and in its *cell*, the layers that advance it by one frame. The
cell has a gate with which to mark an empty block as closed. See the chapter "Walls and momentum".
"""

from __future__ import annotations

from functools import partial
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wmlib.lattice import scenarios
from wmlib.lattice.models.network import (
    SPREAD,
    TYPICAL,
    Memory,
    NetworkRecipe,
    RecurrentCell,
    inflow,
)
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.scene import Scene
from wmlib.lattice.world.settings import Filming
from wmlib.parameters import Amount, Optimisers, Share, Size, Steps


class VariedRecipe(NetworkRecipe):
    """The settings of the varied network. The defaults were chosen on validation scenes."""

    architecture: str = "varied"
    output: Literal["flux"] = "flux"
    hidden: Size = 14
    optimiser: Optimisers = "muon"
    updates: Steps = 3000
    rate: Amount = 4e-3
    scenes: Literal["barriers"] = "barriers"  # records what `extra_scene` draws
    extra_videos: Size = 600  # of those scenes, added to the training videos
    anywhere: Share = 0.35  # the share of clips that start in the middle of a video
    longest_anywhere: Size = 14  # the most frames that such a clip has
    squared_below: Amount = 8  # an error of more particles than this counts linearly

    def cell(self) -> GatedCell:
        return GatedCell(self)

    def extra_scene(self, settings: Filming, index: int) -> Scene:
        """The scene of one of the extra videos."""
        return scenarios.barriers(settings, index)

    def training_videos(self, training: Scene) -> Frames:
        extra = (self.extra_scene(training.settings, i).truth for i in range(self.extra_videos))
        return np.concatenate([training.truth, *extra])

    def clip_times(self, length: int, frames: int, rng: np.random.Generator) -> slice:
        if rng.random() >= self.anywhere:
            return slice(length)
        length = min(length, self.longest_anywhere, frames - 1)
        first = rng.integers(1, frames - length + 1)
        return slice(first, first + length)


class GatedCell(RecurrentCell):
    """A cell that moves gas between blocks, and learns which empty blocks let none through.

    Its first hidden channel is each block's openness, from 0 for a wall to 1. The given frames
    decide it, and it stays fixed from then on.
    """

    def __init__(self, recipe: VariedRecipe) -> None:
        super().__init__()
        self.recipe = recipe
        inputs = recipe.given + 1  # the last frame, each change before it, and the empty blocks
        conv = partial(nn.Conv2d, padding="same", padding_mode="circular")
        self.look = nn.Sequential(  # the given frames -> the other hidden channels
            conv(inputs, 16, 5),
            nn.SiLU(),
            conv(16, 32, 3, dilation=2),
            nn.SiLU(),
            conv(32, recipe.hidden, 3),
        )
        self.wall = nn.Sequential(conv(inputs, 16, 5), nn.SiLU(), conv(16, 1, 1))  # -> the gate
        self.add_update_layers(2 + recipe.hidden, recipe.width)  # with the frame and the gate

    def watch(self, frames: Tensor) -> Memory:
        last = frames[:, -1:]
        empty = (frames == 0).all(dim=1, keepdim=True).float()
        changes = frames.diff(dim=1) / 4  # a count changes by about 4 from frame to frame
        inputs = torch.cat([(last - TYPICAL) / SPREAD, changes, empty], dim=1)
        inputs = inputs.contiguous(memory_format=torch.channels_last)
        # Only an empty block can close. The 4 steepens the gate, and the 2 starts it mostly shut.
        closed = empty * torch.sigmoid(4 * self.wall(inputs) + 2)
        return last, torch.cat([1 - closed, self.look(inputs)], dim=1)

    def forward(self, frame: Tensor, hidden: Tensor, openness: Tensor | None = None) -> Memory:
        # Use the cell's own guess at the walls, unless it is told where they are.
        openness = hidden[:, :1] if openness is None else openness.expand_as(frame)
        memory = hidden[:, 1:]
        update = self.update(frame, openness - 1, memory)  # two 3 x 3 convolutions
        change = inflow(east=update[:, :1], south=update[:, 1:2], openness=openness)
        hidden = torch.cat([openness, memory + update[:, 2:]], dim=1)
        return frame + SPREAD * change, hidden

    def error(self, frame: Tensor, true: Tensor) -> Tensor:
        return functional.smooth_l1_loss(frame, true, beta=self.recipe.squared_below)
