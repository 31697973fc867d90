"""The settings that decide the weights of the `objects` and `formula` models.

Both see a frame as two keypoints, the centres of the ball and of the paddle. "Vision" is the
network that finds them, and "dynamics" predicts their "moves" from one frame to the next.
"""

from typing import Annotated

from pydantic import Field

from wmlib.ball.models.recipe import Recipe
from wmlib.parameters import Amount, Share, Size, Steps, Whole


class ObjectsSettings(Recipe):
    """What their networks need, beyond what every recipe holds."""

    only_for_dynamics = ("history_noise",)

    architecture: str = "objects"
    vision_steps: Steps = 600
    vision_rate: Amount = 3e-2
    # The weight of the penalty on an object's pixels lying far from its keypoint.
    compactness: Amount = 0.01
    dynamics_steps: Steps = 4000
    dynamics_batch: Size = 128
    dynamics_rate: Amount = 1e-2
    # The frames that one training example predicts, each from the prediction before.
    rollout: Annotated[Whole, Field(ge=1, le=100)] = 8
    # The largest standard deviation, in pixels, of the noise on an example's past keypoints.
    history_noise: Amount = 0.1
    # The shares of examples in which 0, 1 and 2 of the three past moves are masked.
    hidden_moves: tuple[Share, Share, Share] = (0.8, 0.1, 0.1)
    # The share of examples that are drawn for holding a sudden change of move, such as a bounce.
    surprising: Share = 0.7
    # A change from one move to the next is sudden if it exceeds this many pixels.
    sudden: Amount = 0.3
    # The loss is the distance from the true keypoint, smoothed below this many pixels.
    smooth_below: Amount = 0.05
    # The batch size and the loss's weight for the "opening", the first move after a single frame.
    opening_batch: Size = 256
    opening_weight: Amount = 0.02
    # In `objects`, scales the appearance's principal component. It is fixed, and not one over a
    # standard deviation, which would magnify noise where all balls look alike.
    shade_scale: Amount = 2.5
