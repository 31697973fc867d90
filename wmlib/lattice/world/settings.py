"""The sizes of the gas and its videos, and the random streams that come from one seed.

The gas lives on a square grid of *sites*. A pixel of its video is a square *block* of sites, so
`block` is the sites along a pixel's side, and `blocks` the pixels along a frame's. The *registered*
values are those for which the book's twelve predictions, P1 to P12, were written down in advance.
`Study.scene` describes the scenarios that they are tested on.
"""

from __future__ import annotations

from typing import Annotated, Self
from zlib import crc32

import numpy as np
from pydantic import Field, model_validator

from wmlib.lattice.world.arrays import MAX_MODEL_BLOCK
from wmlib.parameters import Parameters, Whole

RUNS = 20  # in the replay scenario, and in the held-out one
HOLE_FRAME = 10  # when a scene with a hole has those sites emptied
HEALED_FRAME = 20  # when P8 asks whether a model has filled that hole in again
WORD_BLOCKS = 29  # the width of the word WORLD, which one scenario spells in gas
MAX_TRAINING_BLOCKS = 2**28  # videos x frames x blocks: 43 times the registered size
MAX_TRAINING_SITES = 2**28  # videos x sites


class Filming(Parameters):
    """How videos of the gas are made. The defaults are the registered values.

    Parameters
    ----------
    seed : int
        The seed of every random draw.
    videos : int
        How many videos the training set has.
    size : int
        The lattice's side, in sites. It must be a multiple of `block`.
    frames : int
        How many frames a video has.
    block : int
        The side of the square of sites that makes one pixel, from 1 to 8.
    """

    seed: Annotated[Whole, Field(ge=0, lt=2**53)] = 0
    videos: Annotated[Whole, Field(ge=1, le=20_000)] = 200
    size: Annotated[Whole, Field(ge=8, le=1024)] = 128
    frames: Annotated[Whole, Field(ge=3, le=1000)] = 30
    block: Annotated[Whole, Field(ge=1, le=MAX_MODEL_BLOCK)] = 4

    @property
    def blocks(self) -> int:
        """Blocks along one side of a frame."""
        return self.size // self.block

    @property
    def registered(self) -> bool:
        """Whether these are the registered settings, which allow any seed."""
        return dict(self) == dict(Filming(seed=self.seed))

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.size % self.block:
            raise ValueError(f"size must be a multiple of block, {self.block} (got {self.size})")
        blocks = self.videos * self.frames * self.blocks**2
        sites = self.videos * self.size**2
        for formula, amount, limit in (
            ("videos x frames x (size / block)²", blocks, MAX_TRAINING_BLOCKS),
            ("videos x size²", sites, MAX_TRAINING_SITES),
        ):
            if amount > limit:
                raise ValueError(f"{formula} is {amount:,}; the limit is {limit:,}")
        return self

    def stream(self, *names: str | int) -> np.random.Generator:
        """Random numbers for one purpose, which do not depend on what else has been drawn.

        Parameters
        ----------
        *names : str or int
            Labels for the purpose, such as `"training", 7`.

        Returns
        -------
        Generator
            A new generator, which the seed and `names` alone decide.
        """
        key = [crc32(name.encode()) if isinstance(name, str) else name for name in names]
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


class Settings(Filming):
    """The settings of a whole study: a `Filming` that is large enough for every scenario.

    Parameters
    ----------
    seed : int
        The seed of every random draw.
    videos : int
        How many videos the training set has, at least 20.
    size : int
        The lattice's side, in sites. It must be a multiple of `block`, and at least 29 blocks.
    frames : int
        How many frames a video has, at least 21.
    block : int
        The side of the square of sites that makes one pixel, from 1 to 8.
    """

    @model_validator(mode="after")
    def _fits_the_scenarios(self) -> Self:
        for name, least, reason in (
            ("videos", RUNS, f"the replay scenario uses the first {RUNS}"),
            ("frames", HEALED_FRAME + 1, f"the hole is measured at frame {HEALED_FRAME}"),
            ("size", WORD_BLOCKS * self.block, f"the word is {WORD_BLOCKS} blocks wide"),
        ):
            value = getattr(self, name)
            if value < least:
                raise ValueError(f"{name} must be at least {least}, as {reason} (got {value})")
        return self
