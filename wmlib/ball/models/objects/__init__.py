"""Two keypoints, and a network that moves them. See the chapter "A model made of objects"."""

from typing import Annotated, Any

from pydantic import Field

from wmlib.ball.models.recipe import Recipe, register
from wmlib.parameters import Amount, Share, Size, Steps, Whole


class ObjectsRecipe(Recipe):
    only_for_dynamics = ("history_noise",)

    architecture: str = "objects"
    vision_steps: Steps = 600
    vision_rate: Amount = 3e-2
    compactness: Amount = 0.01
    dynamics_steps: Steps = 4000
    dynamics_batch: Size = 128
    dynamics_rate: Amount = 1e-2
    rollout: Annotated[Whole, Field(ge=1, le=100)] = 8
    history_noise: Amount = 0.1  # pixels
    hidden_moves: tuple[Share, Share, Share] = (0.8, 0.1, 0.1)  # how often 0, 1 or 2 are masked
    surprising: Share = 0.7  # of the rollouts are drawn for holding a sudden change of move
    sudden: Amount = 0.3  # pixels a frame, in a frame
    smooth_below: Amount = 0.05  # pixels: the loss is the distance, rounded off below this
    opening_batch: Size = 256
    opening_weight: Amount = 0.02
    shade_scale: Amount = 2.5  # fixed, so that appearances that barely vary are not magnified

    def networks(self) -> tuple[Any, Any]:
        from wmlib.ball.models.objects import dynamics, vision

        return vision.Keypoints(self), dynamics.Motion(self)


register({"objects": ObjectsRecipe(), "objects-blind": ObjectsRecipe(blind=True)})
