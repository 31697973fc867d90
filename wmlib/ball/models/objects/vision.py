"""V of the `objects` model: a frame as two objects, each a place and an appearance.

It assumes a plain background and compact, rigid objects. It learns which pixels belong together.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.ball.models.networks import Vision, squared_error
from wmlib.ball.models.objects import ObjectsRecipe
from wmlib.ball.world.box import SIZE
from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

OBJECTS = 2
PLACES = 2 * OBJECTS  # a code is each object's column and row, then each one's appearance
LOOKS = 3 * OBJECTS
SPRITE = 24  # the side of a sprite, in pixels
CLEAR = -10.0  # the logit of a sprite's opacity outside its square
TYPICAL_AREA = 64  # pixels, to bring appearances near 1


class Keypoints(Vision):
    """The objects compete for each pixel. An object's keypoint is the centre of what it wins."""

    latents = PLACES + LOOKS

    def __init__(self, recipe: ObjectsRecipe) -> None:
        super().__init__(recipe)
        self.owner = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, OBJECTS))
        offsets = torch.arange(SPRITE) - (SPRITE - 1) / 2
        blob = torch.exp(-(offsets[:, None] ** 2 + offsets**2) / 128)
        self.sprites = nn.Parameter(blob.repeat(OBJECTS, 1, 1))
        self.paint = nn.Parameter(torch.eye(3).repeat(OBJECTS, 1, 1))

    def _gather(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Codes (N, 10), and each frame's spread of pixels about their keypoints (N,)."""
        # Only the few pixels that differ from the background are looked at.
        differs = frames.flatten(2) != self.background.byte().repeat(SIZE)
        n, row, column = (differs[..., 0::3] | differs[..., 1::3] | differs[..., 2::3]).nonzero().T
        colour = (frames[n, row, column] - self.background) / 255
        strength = colour.norm(dim=-1, keepdim=True)
        won = (4 * self.owner(colour / strength)).softmax(dim=-1)  # (pixels, objects)
        at = torch.stack([column, row], dim=-1) + (1 - SIZE) / 2
        terms = [strength, strength * at, strength * (at**2).sum(-1, keepdim=True), colour]
        each = won[:, :, None] * torch.cat(terms, dim=-1)[:, None]
        sums = each.new_zeros(len(frames), OBJECTS, 7).index_add(0, n, each)
        weight, first, second, looks = sums.split([1, 2, 1, 3], dim=-1)
        places = first / (weight + 1e-6)
        spread = (second.squeeze(-1) - (first * places).sum(dim=-1)).sum(dim=-1)
        return torch.cat([places.flatten(1), looks.flatten(1) / TYPICAL_AREA], dim=-1), spread

    def encode(self, frames: Tensor) -> Tensor:
        """Frames as codes (N, 10): places in pixels from the centre, then appearances."""
        return self._gather(frames)[0]

    def decode(self, z: Tensor) -> Tensor:
        """Place each object's sprite at its keypoint, in a colour read from its appearance."""
        places = z[:, :PLACES].view(-1, OBJECTS, 2, 1, 1)
        looks = z[:, PLACES:].view(-1, OBJECTS, 3)
        pixels = torch.arange(SIZE, device=z.device) + (1 - SIZE) / 2
        offsets = torch.arange(SPRITE, device=z.device) + (1 - SPRITE) / 2
        # Bilinear interpolation, as one (64, 24) matrix for the columns and one for the rows.
        across, down = F.relu(1 - (pixels[:, None] - offsets - places).abs()).unbind(2)
        opacity = (CLEAR * (1 - down @ self.sprites @ across.mT)).sigmoid()
        colours = torch.einsum("nkc,kcd->nkd", looks, self.paint)
        image = opacity.flatten(2).mT @ colours
        return image.view(-1, SIZE, SIZE, 3).permute(0, 3, 1, 2)

    def loss(self, frames: Tensor) -> Tensor:
        """Squared error, plus a pull towards compact objects.

        A sprite has no gradient towards pixels that it does not touch. The pull has, at any range.
        """
        z, spread = self._gather(frames)
        error = squared_error(self.decode(z), self.foreground(frames))
        return error + self.recipe.compactness * spread.mean()

    def fit(self, footage: Footage, stage: Stage) -> None:
        batch = self.recipe.vision_batch
        stage.fit(self, lambda rng, _: self.loss(stage.tensor(footage.sample(rng, batch))))
