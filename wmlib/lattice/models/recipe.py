"""What a trained model of the gas is. None of this needs torch."""

from abc import abstractmethod
from typing import Any

from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import Amount, Optimisers, OptimiserSettings, Seed, Size, Steps


class Recipe(OptimiserSettings):
    """Everything but the training set that decides the weights. An architecture extends it."""

    architecture: str
    optimiser: Optimisers = "adam"
    backward: bool = False  # train on the videos played backward
    updates: Steps = 800
    batch: Size = 4
    rate: Amount = 6e-3
    seed: Seed = 0

    @abstractmethod
    def build(self) -> Any:
        """An untrained `Model`, which also has its torch `module` and `fit(training)`."""

    def films(self, training: Scene) -> Frames:
        """The videos that it learns from."""
        return training.truth

    def train(self, training: Scene) -> Any:
        model = self.build()
        model.fit(training)
        return model
