"""A recurrent convolutional network that is trained on the videos. See the chapter "Rivals"."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from wmlib.lattice.models.recipe import Recipe
from wmlib.parameters import Amount, Share, Size, Whole


class NetworkRecipe(Recipe):
    """The defaults were chosen on validation videos."""

    architecture: str = "network"
    output: Literal["mean", "sample", "flux"] = "mean"
    given: Annotated[Whole, Field(ge=1, le=2)] = 2
    hidden: Size = 15
    width: Size = 32
    second_momentum: Share = 0.98
    rate_ramp: tuple[Share, Amount, Amount] = (0.1, 20, 2)  # its start, and its slopes up and down
    rollout_ramp: tuple[Share, Amount] = (0.05, 1.6)  # the share of a video: its start and slope

    def clip_times(self, length: int, frames: int, rng: np.random.Generator) -> slice:
        """Which `length` frames of a film make the next training clip."""
        return slice(length)

    def build(self) -> Any:
        from wmlib.lattice.models.network.recurrent import Network

        return Network(self)
