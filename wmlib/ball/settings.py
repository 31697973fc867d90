"""The parameters that Part II's chapters take."""

from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from wmlib.ball.box import World
from wmlib.ball.episodes import Episodes, Seed, fresh
from wmlib.parameters import Parameters, Whole

if TYPE_CHECKING:
    from wmlib.ball.models import Model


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

    def model(self, name: str) -> "Model":
        """The shipped model, or one trained here and kept in the cache for the next chapter."""
        if self.retrain:
            from wmlib.ball.training import train_once

            return train_once(name, self.seed)
        from wmlib.ball.models import load

        return load(name)
