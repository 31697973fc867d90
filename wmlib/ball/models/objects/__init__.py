"""Two keypoints, and a network that moves them. See the chapter "A model made of objects"."""

from typing import TYPE_CHECKING

from wmlib.ball.models.objects.settings import ObjectsSettings

if TYPE_CHECKING:
    from wmlib.ball.models.objects.dynamics import Motion
    from wmlib.ball.models.objects.vision import Keypoints


class ObjectsRecipe(ObjectsSettings):
    """The recipe of `objects`: a keypoint encoder, and a network that predicts each next move."""

    def networks(self) -> tuple["Keypoints", "Motion"]:
        from wmlib.ball.models.objects import dynamics, vision

        return vision.Keypoints(self), dynamics.Motion(self)


RECIPES = {"objects": ObjectsRecipe(), "objects-blind": ObjectsRecipe(blind=True)}
