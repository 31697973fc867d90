"""The `rnn` model of the ball: a variational autoencoder, and an LSTM that predicts its latents.

It is the architecture of the published study that the book reproduces. This file names its
*recipes*, the sets of training settings. A ball's colour normally shows its mass and so its speed,
but in the variant of the physics called "v1" every ball is red and equally fast. The chapters
"Vision" and "Dynamics and controls" explain the two networks.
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
