"""A cell that moves gas between blocks, and learns which empty blocks let none through."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from wmlib.lattice.models.network.recurrent import (
    SPREAD,
    TYPICAL,
    Memory,
    Wrap,
    inflow,
    update_layers,
)


class GatedCell(nn.Module):
    """Its first hidden channel says how open each block is, as the given frames alone decide."""

    def __init__(self, recipe: Any) -> None:
        super().__init__()
        self.squared_below, inputs = recipe.squared_below, recipe.given + 1
        conv = partial(nn.Conv2d, padding="same", padding_mode="circular")
        self.look = nn.Sequential(
            conv(inputs, 16, 5),
            nn.SiLU(),
            conv(16, 32, 3, dilation=2),
            nn.SiLU(),
            conv(32, recipe.hidden, 3),
        )
        self.wall = nn.Sequential(conv(inputs, 16, 5), nn.SiLU(), conv(16, 1, 1))
        self.read, self.write = update_layers(2 + recipe.hidden, recipe.width)

    def watch(self, frames: Tensor) -> Memory:
        """The memory after true frames (B, given, h, w)."""
        now, empty = frames[:, -1:], (frames == 0).all(dim=1, keepdim=True).float()
        seen = torch.cat([(now - TYPICAL) / SPREAD, frames.diff(dim=1) / 4, empty], dim=1)
        seen = seen.contiguous(memory_format=torch.channels_last)
        closed = empty * torch.sigmoid(4 * self.wall(seen) + 2)
        return now, torch.cat([1 - closed, self.look(seen)], dim=1)

    def forward(self, frame: Tensor, hidden: Tensor, told: Tensor | None = None) -> Memory:
        clear, memory = hidden[:, :1] if told is None else told.expand_as(frame), hidden[:, 1:]
        both = torch.cat([(frame - TYPICAL) / SPREAD, clear - 1, memory], dim=1)
        both = Wrap.apply(both.contiguous(memory_format=torch.channels_last))
        update = self.write(functional.silu(self.read(both)))
        change = inflow(update[:, :1], update[:, 1:2], clear)
        return frame + SPREAD * change, torch.cat([clear, memory + update[:, 2:]], dim=1)

    def error(self, frame: Tensor, true: Tensor) -> Tensor:
        return functional.smooth_l1_loss(frame, true, beta=self.squared_below)
