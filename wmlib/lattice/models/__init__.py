"""The registered models. Their rivals lie beside them. See the chapter "The models"."""

from wmlib.lattice.models.mosaic import Mosaic
from wmlib.lattice.models.recall import Recall
from wmlib.lattice.models.rule import LearnedRule
from wmlib.lattice.models.world import World, WorldFromPicture

__all__ = ["LearnedRule", "Mosaic", "Recall", "World", "WorldFromPicture"]
