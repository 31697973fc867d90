"""An encoder and a decoder that see a frame as two objects, each a place and an appearance.

The frames show a blue paddle, and a ball whose colour tells its mass and so its speed. The encoder
assumes a plain background and compact, rigid objects, and learns which pixels belong together.
A frame's latent has ten numbers. The first four are the places, or keypoints: each object's column
and row, in pixels from the frame's centre. The other six are the appearances: each object's total
red, green and blue, above the background. In shapes, N counts frames.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.ball.models.networks import Vision, squared_error
from wmlib.ball.models.objects.settings import ObjectsSettings
from wmlib.ball.world.box import SIZE
from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

OBJECTS = 2
PLACES = 4  # how many of a latent's numbers are places
APPEARANCES = 6  # and how many are appearances
SPRITE = 24  # the side of a sprite, the learned picture of an object's shape, in pixels
CLEAR = -10.0  # the logit of a sprite's opacity outside its square
TYPICAL_AREA = 64  # pixels, to bring appearances near 1


def centred(size: int, device: torch.device | None = None) -> Tensor:
    """`size` coordinates, one apart, whose mean is zero."""
    return torch.arange(size, device=device) - (size - 1) / 2


class Keypoints(Vision):
    """The objects compete for each pixel. An object's keypoint is the centre of what it wins."""

    recipe: ObjectsSettings
    latents = PLACES + APPEARANCES

    def __init__(self, recipe: ObjectsSettings) -> None:
        super().__init__(recipe)
        # From a pixel's hue, a logit for each object that might own it.
        self.owner = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, OBJECTS))
        # Each sprite starts as a Gaussian blob, with a standard deviation of 8 pixels.
        squares = centred(SPRITE) ** 2
        blob = torch.exp(-(squares[:, None] + squares) / 128)
        self.sprites = nn.Parameter(blob.repeat(OBJECTS, 1, 1))
        # For each object, a matrix from its appearance to the colour in which it is drawn.
        self.paint = nn.Parameter(torch.eye(3).repeat(OBJECTS, 1, 1))

    def _latents_and_spread(self, frames: Tensor, sharpness: float = 4) -> tuple[Tensor, Tensor]:
        """Latents (N, 10), and the pixels' summed squared distance from their keypoints (N,).

        The greater the `sharpness`, the more of a pixel goes to its likelier owner.
        """
        # Only the few pixels that differ from the background in some channel are looked at.
        differs = frames.flatten(2) != self.background.byte().repeat(SIZE)
        in_any_channel = differs[..., 0::3] | differs[..., 1::3] | differs[..., 2::3]
        frame, row, column = in_any_channel.nonzero().T
        colour = (frames[frame, row, column] - self.background) / 255  # (pixels, 3)
        strength = colour.norm(dim=1, keepdim=True)
        ownership = (sharpness * self.owner(colour / strength)).softmax(dim=1)  # (pixels, objects)

        # Each object sums seven terms over the pixels that it owns: the moments of position, which
        # are weighted by strength, and the colour.
        position = torch.column_stack([column, row]) - (SIZE - 1) / 2
        squared = position.square().sum(dim=1, keepdim=True)
        terms = torch.hstack([strength, strength * position, strength * squared, colour])
        owned = ownership[..., None] * terms[:, None]
        sums = owned.new_zeros(len(frames), OBJECTS, 7).index_add(0, frame, owned)
        weight, first_moment, second_moment, appearances = sums.split([1, 2, 1, 3], dim=2)

        places = first_moment / (weight + 1e-6)  # an object may own no pixel
        each_objects_spread = second_moment.squeeze(2) - (first_moment * places).sum(dim=2)
        z = torch.hstack([places.flatten(1), appearances.flatten(1) / TYPICAL_AREA])
        return z, each_objects_spread.sum(dim=1)

    def encode(self, frames: Tensor) -> Tensor:
        """Frames as latents (N, 10)."""
        return self._latents_and_spread(frames)[0]

    def decode(self, z: Tensor) -> Tensor:
        """Place each object's sprite at its keypoint, in a colour read from its appearance."""
        places = z[:, :PLACES].view(-1, OBJECTS, 2, 1, 1)
        appearances = z[:, PLACES:].view(-1, OBJECTS, 3)
        # Bilinear interpolation, as one (64, 24) matrix for the columns and one for the rows.
        offsets = centred(SIZE, z.device)[:, None] - centred(SPRITE, z.device) - places
        across, down = F.relu(1 - offsets.abs()).unbind(2)
        # The placed sprite is 0 outside its square, which is clear, and opaque where it exceeds 1.
        opacity = (CLEAR * (1 - down @ self.sprites @ across.mT)).sigmoid()
        colours = torch.einsum("nkc,kcd->nkd", appearances, self.paint)
        image = opacity.flatten(2).mT @ colours
        return image.view(-1, SIZE, SIZE, 3).permute(0, 3, 1, 2)

    def loss(self, frames: Tensor) -> Tensor:
        """The squared error of the redrawn frames, plus a penalty on objects that are spread out.

        The error cannot draw a sprite towards pixels that it does not touch. The penalty can.
        """
        z, spread = self._latents_and_spread(frames)
        error = squared_error(self.decode(z), self.foreground(frames))
        return error + self.recipe.compactness * spread.mean()

    def fit(self, footage: Footage, stage: Stage) -> None:
        """Learn to redraw random frames."""
        batch = self.recipe.vision_batch
        # A loss is given the step's generator, and the share of training done, which is not needed.
        stage.fit(self, lambda rng, _: self.loss(stage.tensor(footage.sample(rng, batch))))
