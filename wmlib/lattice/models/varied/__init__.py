"""A network that is trained on more kinds of film. See the chapter "Walls and momentum"."""

from typing import Any, Literal

import numpy as np

from wmlib.lattice import scenarios
from wmlib.lattice.models.network import NetworkRecipe
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import Amount, Optimisers, Share, Size, Steps


class VariedRecipe(NetworkRecipe):
    """The defaults were chosen on validation scenes."""

    architecture: str = "varied"
    output: Literal["flux"] = "flux"
    hidden: Size = 14
    optimiser: Optimisers = "muon"
    updates: Steps = 3000
    rate: Amount = 4e-3
    scenes: Literal["barriers", "speckles"] = "barriers"  # filmed, and added to the training videos
    extra_videos: Size = 600
    anywhere: Share = 0.35  # of the clips start in the middle of a film
    longest_anywhere: Size = 14
    squared_below: Amount = 8  # particles: a larger error counts linearly

    def films(self, training: Scene) -> Frames:
        draw = getattr(scenarios, self.scenes)
        extra = (draw(training.settings, index).truth for index in range(self.extra_videos))
        return np.concatenate([training.truth, *extra])

    def clip_times(self, length: int, frames: int, rng: np.random.Generator) -> slice:
        if rng.random() >= self.anywhere:
            return slice(length)
        length = min(length, self.longest_anywhere, frames - 1)
        return slice(first := rng.integers(1, frames - length + 1), first + length)

    def build(self) -> Any:
        from wmlib.lattice.models.network.recurrent import Network
        from wmlib.lattice.models.varied.cell import GatedCell

        return Network(self, GatedCell)
