"""The study's architecture: a VAE and an MDN-RNN. See the chapters "Vision" and "Dynamics"."""

from typing import Annotated, Any

from pydantic import Field

from wmlib.ball.models.recipe import Recipe, register
from wmlib.parameters import Amount, Share, Whole


class RnnRecipe(Recipe):
    needs_contacts = True  # the published contact head is the one supervised part
    only_for_dynamics = ("window", "kept", "components", "posterior_noise", "contact_weight")

    architecture: str = "rnn"
    free_nats: Amount = 0.5
    kl_weight: Amount = 0.25  # at 1, the code keeps only half of the difference between two yellows
    kl_warm_up: Annotated[Share, Field(gt=0)] = 0.3  # of the schedule, over which that weight rises
    window: Annotated[Whole, Field(ge=1, le=200)] = 10
    kept: Annotated[Whole, Field(ge=0, le=200)] = 4  # latents that restart a dream's memory, or 0
    components: Annotated[Whole, Field(ge=1, le=100)] = 5
    posterior_noise: Amount = 0.5  # 0 trains M on posterior means
    contact_weight: Amount = 0.1  # of the weight that would balance the two classes

    def networks(self) -> tuple[Any, Any]:
        from wmlib.ball.models.rnn import dynamics, vision

        return vision.VAE(self), dynamics.MDNRNN(self)


register(
    {
        "rnn": RnnRecipe(),
        "rnn-v1-encoder": RnnRecipe(vision_world="v1"),
        # A filtered frame is a frame of world v1, so that world's V serves.
        "rnn-blind": RnnRecipe(vision_world="v1", blind=True),
        "rnn-v1": RnnRecipe(world="v1"),
    }
)
