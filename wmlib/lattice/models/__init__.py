"""The models of the gas that the twelve predictions are about. See the chapter "The models".

Each has the methods of `lattice.Model`. The book gives them short labels, which are not versions:
W and W′ are *world* models, which know the true law, and V1, V2 and V3 learn from examples.
`Study.model` makes them by those labels, and `lattice.rivals` adds others.
"""

from wmlib.lattice.models.mosaic import Mosaic
from wmlib.lattice.models.recall import Recall
from wmlib.lattice.models.rule import LearnedRule
from wmlib.lattice.models.world import World, WorldFromPicture

__all__ = ["LearnedRule", "Mosaic", "Recall", "World", "WorldFromPicture"]
