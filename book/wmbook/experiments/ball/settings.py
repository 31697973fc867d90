"""The parameters that the ball's chapters take, and the episodes and models that they select."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from wmbook.experiments.ball.jobs import train_once
from wmlib import ball
from wmlib.ball.world.box import World
from wmlib.parameters import Parameters, Seed, Whole


class Settings(Parameters):
    """The parameters of a chapter on the ball.

    Parameters
    ----------
    seed : int
        Draws the test episodes. With `retrain`, it also seeds the training.
    episodes : int
        The number of test episodes, from 20 to 2,000.
    retrain : bool
        Whether to train each model anew, in place of loading the shipped one.
    """

    seed: Seed = 0
    episodes: Annotated[Whole, Field(ge=20, le=2000)] = 200
    retrain: bool = False

    def fresh(self, world: World = "v2") -> ball.Episodes:
        """Simulate the chapter's test episodes.

        Parameters
        ----------
        world : "v2", "v1" or "english"
            Which world, as in `ball.simulate`.

        Returns
        -------
        Episodes
            Episodes that no model was trained on.
        """
        return ball.fresh(self.episodes, world=world, seed=self.seed)

    def model(self, name: str) -> ball.Model:
        """Get one of the named models.

        Parameters
        ----------
        name : str
            A key of `ball.RECIPES`, such as "rnn", "rnn-blind" or "objects".

        Returns
        -------
        Model
            The shipped model or, with `retrain`, a new one that is cached for the next chapter.
        """
        if self.retrain:
            return train_once(name, self.seed)
        return ball.load(ball.shipped(name))
