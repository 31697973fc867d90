"""V3's rule learned by gradient descent, in place of a table."""

from typing import Any

from wmlib.lattice.models.recipe import Recipe
from wmlib.parameters import Amount, Share, Size, Steps


class DescentRecipe(Recipe):
    """A network with one hidden layer, from a site's 16 neighbouring bits to its next four."""

    architecture: str = "descent"
    width: Size = 64
    updates: Steps = 3000
    batch: Size = 512
    rate: Amount = 0.02
    second_momentum: Share = 0.999
    clip: Amount = 0

    def build(self) -> Any:
        from wmlib.lattice.models.descent.perceptron import DescentRule

        return DescentRule(self)
