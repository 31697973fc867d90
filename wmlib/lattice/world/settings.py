"""The study's parameters, and the random streams that come from its seed."""

from typing import Annotated, Self
from zlib import crc32

import numpy as np
from pydantic import Field, model_validator

from wmlib.lattice.world.arrays import MAX_MODEL_BLOCK
from wmlib.parameters import Parameters, Whole

RUNS = 20  # in the replay scenario, and in the held-out one
HOLE_FRAME = 10
HEALED_FRAME = 20  # when P8 reads the mosaic's deficit
WORD_BLOCKS = 29  # the width of the word's box
MAX_TRAINING_BLOCKS = 2**28  # videos x frames x blocks: 43 times the registered size
MAX_TRAINING_SITES = 2**28


class Filming(Parameters):
    """How the training set is made. The defaults are the registered values."""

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
        """Whether the sizes are the registration's. It names no seed."""
        return self.model_dump(exclude={"seed"}) == Filming().model_dump(exclude={"seed"})

    @property
    def headline(self) -> bool:
        """Whether this is the run that the book's discussion describes."""
        return self.registered and self.seed == 0

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.size % self.block:
            raise ValueError(f"size must be a multiple of block, {self.block} (got {self.size})")
        for what, amount, limit in (
            (
                "videos x frames x (size / block)²",
                self.frames * self.blocks**2,
                MAX_TRAINING_BLOCKS,
            ),
            ("videos x size²", self.size**2, MAX_TRAINING_SITES),
        ):
            if self.videos * amount > limit:
                raise ValueError(f"{what} is {self.videos * amount:,}; the limit is {limit:,}")
        return self

    def stream(self, *names: str | int) -> np.random.Generator:
        """A random stream that depends on the seed and on `names` alone."""
        key = [crc32(name.encode()) if isinstance(name, str) else name for name in names]
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))


class Settings(Filming):
    """Parameters that all six scenarios fit."""

    @model_validator(mode="after")
    def _fits_the_scenarios(self) -> Self:
        for name, least, reason in (
            ("videos", RUNS, f"the replay scenario uses the first {RUNS}"),
            ("frames", HEALED_FRAME + 1, f"the hole is measured at frame {HEALED_FRAME}"),
            ("size", WORD_BLOCKS * self.block, f"the word is {WORD_BLOCKS} blocks wide"),
        ):
            if (value := getattr(self, name)) < least:
                raise ValueError(f"{name} must be at least {least}, as {reason} (got {value})")
        return self
