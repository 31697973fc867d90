"""The published architecture: a variational autoencoder, and an LSTM that predicts its latents.

This file names the recipes that use it. The chapters "Vision" and "Dynamics and controls" explain
the two networks.
"""

from typing import TYPE_CHECKING

from wmlib.ball.models.rnn.settings import RnnSettings

if TYPE_CHECKING:
    from wmlib.ball.models.rnn.dynamics import MDNRNN
    from wmlib.ball.models.rnn.vision import VAE


class RnnRecipe(RnnSettings):
    """A recipe for an `rnn` model. `Recipe` and `RnnSettings` explain its settings."""

    def networks(self) -> tuple["VAE", "MDNRNN"]:
        from wmlib.ball.models.rnn import dynamics, vision  # here, because they import torch

        return vision.VAE(self), dynamics.MDNRNN(self)


RECIPES = {
    "rnn": RnnRecipe(),
    # The published control: its autoencoder trains in world v1, where every ball is red.
    "rnn-v1-encoder": RnnRecipe(vision_world="v1"),
    # Our control: every ball is also repainted red before that autoencoder sees it.
    "rnn-blind": RnnRecipe(vision_world="v1", blind=True),
    "rnn-v1": RnnRecipe(world="v1"),
}
