"""The parameters that Part II's chapters take."""

from typing import Annotated, Any

from pydantic import Field

from wmlib.ball.models.recipe import shipped
from wmlib.ball.world.box import World
from wmlib.ball.world.episodes import Episodes, fresh
from wmlib.parameters import Parameters, Seed, Whole


class Settings(Parameters):
    """`seed` draws the test episodes and, with `retrain`, also seeds the training."""

    seed: Seed = 0
    episodes: Annotated[Whole, Field(ge=20, le=2000)] = 200
    retrain: bool = False

    @property
    def headline(self) -> bool:
        """Whether this is the run that the book's discussion describes."""
        return self == Settings()

    def fresh(self, world: World = "v2") -> Episodes:
        """The test episodes."""
        return fresh(self.episodes, world=world, seed=self.seed)

    def model(self, name: str) -> Any:
        """The shipped model, or one trained here and kept in the cache for the next chapter."""
        from wmlib.ball.models import model, training

        if self.retrain:
            return training.train_once(name, self.seed)
        return model.load(shipped(name))
