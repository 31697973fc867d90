"""A flow-matching model of the next frame. See the chapter "A diffusion network"."""

from typing import Annotated, Any

from pydantic import Field

from wmlib.lattice.models.recipe import Recipe
from wmlib.parameters import Amount, Optimisers, Size, Steps, Whole

Few = Annotated[Whole, Field(ge=1, le=64)]
Reach = Annotated[Whole, Field(ge=0, le=8)]


class DiffusionRecipe(Recipe):
    """The defaults were chosen on validation videos."""

    architecture: str = "diffusion"
    context: Few = 20  # frames that it reads
    width: Size = 32
    # Of its 3 x 3 convolutions, or 0 for a 1 x 1. It sees as many blocks away as their sum.
    dilations: tuple[Reach, ...] = (1, 2, 1, 1)
    places: Size = 1  # or the frame's side, so that each block knows where it is
    turned: bool = True  # train on the videos turned and mirrored too
    sampling_steps: Few = 12
    optimiser: Optimisers = "muon"
    updates: Steps = 6000
    batch: Size = 16
    rate: Amount = 6e-3
    warm_up_steps: Steps = 50

    def build(self) -> Any:
        from wmlib.lattice.models.diffusion.flow import Diffusion

        return Diffusion(self)
