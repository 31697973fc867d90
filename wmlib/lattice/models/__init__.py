"""The models that the twelve predictions are about. See the chapter "The models".

Each has the methods of `lattice.Model`. `Study.model` makes them by name, and `lattice.rivals`
adds others.
"""

from wmlib.lattice.models.mosaic import Mosaic
from wmlib.lattice.models.recall import Recall
from wmlib.lattice.models.rule import LearnedRule
from wmlib.lattice.models.world import World, WorldFromPicture

__all__ = ["LearnedRule", "Mosaic", "Recall", "World", "WorldFromPicture"]
