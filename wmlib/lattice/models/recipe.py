"""What the trained networks that predict the gas's videos have in common.

A *recipe* holds every setting that decides a network's weights, apart from the training videos.
Each architecture has a module of its own, with a subclass of `Recipe` and the model that it builds.
A video is T frames of h x w *blocks*: a block is one pixel, which counts the particles on a square
of the gas's grid sites. In shapes, B counts videos and C channels.
"""

from __future__ import annotations

from abc import abstractmethod
from typing import Any, Protocol, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from wmlib.lattice.models.runner import Model, State
from wmlib.lattice.models.video import as_videos
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import Amount, Optimisers, OptimiserSettings, Seed, Size, Steps

BLOCK = 4  # the networks only see frames whose blocks are 4 x 4 sites
CAPACITY = 64  # the particles in a full block
RUNS_AT_ONCE = 10  # in one forward pass, whose activations then fit the processor's cache


class TrainedModel(Model[State]):
    """A model whose weights, all of them in `module`, are fitted as its `recipe` says."""

    recipe: Recipe
    module: nn.Module

    @abstractmethod
    def fit(self, training: Scene) -> None:
        """Train the weights in place."""


Built = TypeVar("Built", bound=TrainedModel[Any], covariant=True)


class Builder(Protocol[Built]):
    """Only for the type checker: it lets `Recipe.train` return the type that `build` does."""

    def build(self) -> Built: ...


class Recipe(OptimiserSettings):
    """Everything but the training set that decides the weights. An architecture extends it."""

    architecture: str
    optimiser: Optimisers = "adam"
    backward: bool = False  # train on the videos played backward
    updates: Steps = 800  # steps of the optimiser
    batch: Size = 4  # examples in each
    rate: Amount = 6e-3  # the learning rate at its peak
    seed: Seed = 0

    @abstractmethod
    def build(self) -> TrainedModel[Any]:
        """The model, with untrained weights."""

    def train(self: Builder[Built], training: Scene) -> Built:
        """Build the model and train it.

        Parameters
        ----------
        training : Scene
            The runs to learn from, such as `study.training`.

        Returns
        -------
        Model
            The trained model, which `study.add` and `lattice.run` accept.
        """
        model = self.build()
        model.fit(training)
        return model

    def in_playing_order(self, videos: Frames) -> Tensor:
        """Videos (B, T, h, w) as a tensor, reversed in time if the recipe says `backward`."""
        counts = torch.tensor(as_videos(videos, BLOCK))
        return counts.flip(1) if self.backward else counts


def pad_periodic(x: Tensor, by: int) -> Tensor:
    """Pad (B, C, h, w) on all four sides with the `by` rows or columns from the opposite side."""
    x = torch.cat([x[:, :, -by:], x, x[:, :, :by]], dim=2)
    return torch.cat([x[..., -by:], x, x[..., :by]], dim=3)


def augmented(clips: Tensor, rng: np.random.Generator) -> Tensor:
    """Clips (B, T, h, w), rotated and mirrored at random. The gas's law has those symmetries."""
    clips = clips.rot90(int(rng.integers(4)), (2, 3))
    return clips.flip(3) if rng.integers(2) else clips
