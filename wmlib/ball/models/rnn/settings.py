"""The settings of the ball's `rnn` model, beyond those that every recipe has.

A *recipe* holds all the settings of a model's training. In this model an autoencoder turns each
frame into a *latent* of 16 numbers, and a recurrent network predicts the next latent. A *dream* is
a run of such predictions, each fed back as the next input.
"""

from typing import Annotated

from pydantic import Field

from wmlib.ball.models.recipe import Recipe
from wmlib.parameters import Amount, Share, Whole


class RnnSettings(Recipe):
    """What the variational autoencoder (VAE) and the recurrent network read from their recipe.

    Attributes
    ----------
    free_nats : float
        Each latent dimension may have this much KL divergence from the prior at no cost.
    kl_weight : float
        The weight of the KL term in the VAE's loss. At 1, it confuses the colours of light balls.
    kl_warm_up : float
        The share of the VAE's training over which that weight rises from 0.
    window : int
        The number of steps in each sequence that the recurrent network trains on.
    kept : int
        A dream's memory is cleared when it is `window` steps old, and rebuilt from this many of
        the latest latents. With 0 it is never cleared.
    components : int
        The number of Gaussians in the predicted mixture.
    posterior_noise : float
        Training latents get noise of this many posterior standard deviations.
    contact_weight : float
        The weight in the loss of a step in which the ball touches the paddle. At 1, those rare
        steps weigh about as much as all the others.
    """

    needs_contacts = True  # the head that predicts a contact is the one supervised part
    only_for_dynamics = ("window", "kept", "components", "posterior_noise", "contact_weight")

    architecture: str = "rnn"
    free_nats: Amount = 0.5
    kl_weight: Amount = 0.25
    kl_warm_up: Annotated[Share, Field(gt=0)] = 0.3
    window: Annotated[Whole, Field(ge=1, le=200)] = 10
    kept: Annotated[Whole, Field(ge=0, le=200)] = 4
    components: Annotated[Whole, Field(ge=1, le=100)] = 5
    posterior_noise: Amount = 0.5
    contact_weight: Amount = 0.1
