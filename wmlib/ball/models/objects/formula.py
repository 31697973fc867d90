"""The `formula` model: a formula gives the ball's speed, and a network gives the rest.

A ball bounces in a box, above a paddle that three actions move. The ball's colour shows its mass,
and a heavier ball is slower. The encoder in vision.py turns a frame into a *latent* of ten numbers:
four *places*, the column and row of each of the two objects, in pixels, and six *appearances*, the
total red, green and blue of each.

The formula is a regression of the ball's measured speed on its appearance, so no mass is ever
needed. The networks, from dynamics.py, predict each *move*, the change of the places in one frame.
They work in units of that speed, so that what they learn carries over to faster and slower balls.
In shapes, B counts the examples of a batch, E episodes and T frames. See the chapter "A law, or
interpolation?".
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wmlib.ball.models.mixture import Mixture
from wmlib.ball.models.networks import ACTIONS
from wmlib.ball.models.objects.dynamics import (
    HISTORY,
    KNOTS,
    PLACE_SCALE,
    KeypointDynamics,
    State,
    knot_features,
)
from wmlib.ball.models.objects.settings import ObjectsSettings
from wmlib.ball.models.objects.vision import OBJECTS, PLACES, Keypoints

SPEED_LIMITS = (0.05, 64)  # pixels a frame: a speed is divided by, so is kept positive and finite
FAR = 3  # frames of flight: the network does not tell greater distances apart


class Form(NamedTuple):
    """The shape of a formula: speed, or its logarithm, is linear in 1 or 3 appearance numbers."""

    numbers: int
    logarithmic: bool


FORMS = {
    "one number, additive": Form(1, logarithmic=False),
    "one number, logarithmic": Form(1, logarithmic=True),
    "three numbers, additive": Form(3, logarithmic=False),
    "three numbers, logarithmic": Form(3, logarithmic=True),
}


class Formula(nn.Module):
    """Called on a ball's appearance (..., 3), it gives the speed (...) in pixels a frame.

    Attributes
    ----------
    slopes, intercept : Tensor
        The coefficients of red, green and blue, and the constant term.
    logarithmic : Tensor
        1 if their sum is the logarithm of the speed, and 0 if it is the speed itself.
    """

    def __init__(self) -> None:
        super().__init__()
        self.slopes = nn.Buffer(torch.zeros(3))
        self.intercept = nn.Buffer(torch.zeros(()))
        self.logarithmic = nn.Buffer(torch.zeros(()))

    def forward(self, appearances: Tensor) -> Tensor:
        value = appearances @ self.slopes + self.intercept
        return (value.exp() if self.logarithmic else value).clamp(*SPEED_LIMITS)

    def fit(self, form: Form, appearances: Tensor, speeds: Tensor) -> None:
        """Fit by least squares, to appearances (E, T, 3) and their episodes' speeds (E, T)."""
        inputs = appearances.flatten(0, 1).cpu().double()
        targets = (speeds.log() if form.logarithmic else speeds).flatten().cpu().double()
        # The numbers that a form reads are the appearances' leading principal components.
        axes = torch.linalg.eigh(inputs.T.cov()).eigenvectors[:, -form.numbers :]
        components = (inputs - inputs.mean(dim=0)) @ axes
        slopes = axes @ components.pinverse() @ targets
        self.slopes.copy_(slopes)
        self.intercept.copy_((targets - inputs @ slopes).mean())
        self.logarithmic.fill_(form.logarithmic)

    def __repr__(self) -> str:
        red, green, blue = self.slopes
        left = "log speed" if self.logarithmic else "speed"
        return f"{left} = {self.intercept:.3f} {red:+.3f} red {green:+.3f} green {blue:+.3f} blue"


def validation_error(form: Form, appearances: Tensor, speeds: Tensor) -> float:
    """Fit to the even episodes: the median relative error in speed on the odd ones."""
    formula = Formula().to(speeds)
    formula.fit(form, appearances[::2], speeds[::2])
    return (formula(appearances[1::2]) / speeds[1::2] - 1).abs().median().item()


class DecisiveKeypoints(Keypoints):
    """It trains as `Keypoints` does, but then gives each pixel wholly to its likelier owner.

    Otherwise the paddle takes a small share of a ball of unfamiliar hue, which moves its keypoint.
    """

    def encode(self, frames: Tensor) -> Tensor:
        # So sharp a softmax is in effect a choice of the larger logit.
        return self._latents_and_spread(frames, sharpness=1000)[0]


class FormulaMotion(KeypointDynamics):
    """The networks never see appearance, and measure the ball's moves in units of its speed."""

    def __init__(self, recipe: ObjectsSettings) -> None:
        super().__init__(recipe)
        self.formula = Formula()
        # The widths of the two networks' inputs. The one for later moves reads two distances for
        # each place, and four gaps between the objects. Each gap is spread over the *knots*, evenly
        # spaced marks along a ruler: see `knot_features`. `_add_networks` adds room for past moves.
        self._add_networks(
            opening_inputs=PLACES + ACTIONS, later_inputs=2 * PLACES + 4 * KNOTS + ACTIONS
        )
        # Measured from the training footage:
        self.ball = nn.Buffer(torch.tensor(0))  # which of the two objects it is
        self.lowest = nn.Buffer(torch.zeros(PLACES))  # the least value of each coordinate
        self.highest = nn.Buffer(torch.zeros(PLACES))  # and the greatest

    def observations(self, z: Tensor) -> tuple[Tensor, Tensor]:
        """From latents (E, T, 10), the ball's appearances (E, T, 3) and its speeds (E, T)."""
        # A bounce shortens a move, so the speed is the median over the episode.
        speeds = _distances(z)[..., self.ball].median(dim=1, keepdim=True).values
        return self._of_ball(z[..., PLACES:]), speeds.clamp(*SPEED_LIMITS).expand(z.shape[:2])

    def _measure(self, z: Tensor) -> None:
        """Find the ball and the range of each coordinate, and choose and fit the formula."""
        # The ball is the object that never rests: it moves further in its slowest tenth of frames.
        self.ball.copy_(_distances(z).flatten(0, 1).quantile(0.1, dim=0).argmax())
        self.lowest.copy_(z[..., :PLACES].amin(dim=(0, 1)))
        self.highest.copy_(z[..., :PLACES].amax(dim=(0, 1)))
        observed = self.observations(z)
        best = min(FORMS.values(), key=lambda form: validation_error(form, *observed))
        self.formula.fit(best, *observed)

    def _of_ball(self, appearances: Tensor) -> Tensor:
        """The ball's three of both objects' appearance numbers (..., 6)."""
        return appearances.unflatten(-1, (OBJECTS, 3))[..., self.ball, :]

    def _units(self, speed: Tensor) -> Tensor:
        """Each coordinate's unit of length (B, 4): the speed (B, 1) for the ball's, or a pixel."""
        owners = torch.arange(PLACES, device=speed.device) // 2
        return torch.where(owners == self.ball, speed, 1)

    def read_appearance(self, appearances: Tensor) -> Tensor:
        """The ball's speed (..., 1) by the formula, from both objects' appearances (..., 6)."""
        return self.formula(self._of_ball(appearances))[..., None]

    def first_move(self, places: Tensor, condition: Tensor) -> Mixture:
        """The distribution of each object's move, (B, 2, 2), after a single frame.

        One frame does not show the ball's direction, so this is a mixture of many possible moves.
        `condition`, (B, 4), is the ball's speed and the one-hot action.
        """
        speed, action = condition.tensor_split([1], dim=1)
        # The axes are the batch, the objects, the mixture's components, and column and row.
        units = self._units(speed).view(-1, OBJECTS, 1, 2)
        logits, means, log_scales = self._opening_mixture(places / PLACE_SCALE, action)
        return Mixture(logits, means * units, log_scales + units.log())

    def next_move(self, state: State, condition: Tensor) -> Tensor:
        """The next move, (B, 4). A past move shows the direction, so one prediction is enough."""
        speed, action = condition.tensor_split([1], dim=1)
        units = self._units(speed)
        places = state.places
        last_move = state.moves[:, -PLACES:]
        # How far each coordinate is from the ends of the range that it had in training. The
        # network must learn what happens there.
        room = torch.hstack([places - self.lowest, self.highest - places]) / units.repeat(1, 2)
        # The gap between the objects, at present and if both were to repeat their last move.
        now_and_next = torch.stack([places, places + last_move], dim=1)
        gaps = (now_and_next[..., :2] - now_and_next[..., 2:]).flatten(1)
        change = self._change_of_move(
            room.clamp(-FAR, FAR) - FAR,  # zero when far from every wall
            knot_features(2 * gaps),  # twice as fine, since only short gaps matter
            action,
            state.moves / units.repeat(1, HISTORY),
            state.known,  # which of those past moves were seen, and are not just zeros
        )
        return last_move + units * change


def _distances(z: Tensor) -> Tensor:
    """How far each object moves between the frames of latents (E, T, 10), as (E, T - 1, 2)."""
    return z[..., :PLACES].diff(dim=1).unflatten(-1, (OBJECTS, 2)).norm(dim=-1)
