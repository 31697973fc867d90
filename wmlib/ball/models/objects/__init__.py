"""Models that see a frame as two keypoints, and move them with a small network.

The objects are a paddle and a ball, whose colour shows its mass: a heavier ball is slower. A
keypoint is an object's centre. A recipe holds a model's settings, and makes its untrained networks.
See the chapter "A model made of objects" for `objects`, and "A law, or interpolation?" for
`formula`.
"""

from typing import TYPE_CHECKING

from wmlib.ball.models.objects.settings import ObjectsSettings
from wmlib.ball.world.episodes import Range

if TYPE_CHECKING:
    from wmlib.ball.models.objects.dynamics import Motion
    from wmlib.ball.models.objects.formula import FormulaMotion
    from wmlib.ball.models.objects.vision import Keypoints


class ObjectsRecipe(ObjectsSettings):
    """The recipe of `objects`: a keypoint encoder, and a network that predicts each next move."""

    def networks(self) -> tuple["Keypoints", "Motion"]:
        from wmlib.ball.models.objects import dynamics, vision

        return vision.Keypoints(self), dynamics.Motion(self)


class FormulaRecipe(ObjectsSettings):
    """The recipe of `formula`, which sees only middling masses and must extrapolate to the rest."""

    architecture: str = "formula"
    masses: Range = (0.7, 1.43)  # in training. The tests go from 0.5 to 2.
    without: Range | None = None  # no band of masses inside that range is left out

    def networks(self) -> tuple["Keypoints", "FormulaMotion"]:
        from wmlib.ball.models.objects import formula

        return formula.DecisiveKeypoints(self), formula.FormulaMotion(self)


RECIPES = {
    "objects": ObjectsRecipe(),
    "objects-blind": ObjectsRecipe(blind=True),  # a control, which sees every ball as red
    "formula": FormulaRecipe(),
}
