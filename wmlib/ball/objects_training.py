"""How the `objects` model is fitted. Nothing here is given more than frames and actions."""

import numpy as np
import torch
from torch import Tensor

from wmlib.ball.box import Floats
from wmlib.ball.episodes import Footage
from wmlib.ball.fitting import Stage, fit
from wmlib.ball.keypoints import OBJECTS, PLACES, Keypoints
from wmlib.ball.motion import HISTORY, Motion
from wmlib.ball.recipes import Recipe

VISION_BATCH, VISION_RATE, COMPACTNESS = 16, 3e-2, 0.01
BATCH, RATE, ROLLOUT = 128, 1e-2, 8
OPENING_BATCH, OPENING_WEIGHT = 256, 0.02
HIDDEN_MOVES = (0.8, 0.1, 0.1)  # how often none, one or two of the past moves are masked
SURPRISING = 0.7  # the share of rollouts that are drawn for holding a sudden change of move
SUDDEN = 0.3  # pixels a frame, in a frame
SMOOTH_BELOW = 0.05  # pixels: the loss is the distance, rounded off below this
SHADE_SCALE = 2.5  # fixed, so that appearances that barely vary are not magnified


def fit_vision(vision: Keypoints, footage: Footage, recipe: Recipe, stage: Stage) -> None:
    """Fit the keypoints and sprites to single frames."""

    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        return vision.loss(stage.tensor(footage.sample(rng, VISION_BATCH)), COMPACTNESS)

    fit(vision, loss, recipe.vision_steps, VISION_RATE, stage)


def _cumulative_chances(z: Tensor) -> Floats:
    """For drawing the first frame of a rollout, favouring those with a rare change of move."""
    sudden = (z[..., :PLACES].diff(dim=1, n=2).abs() > SUDDEN).float()
    surprise = (sudden / (sudden.mean(dim=(0, 1)) + 0.002)).sum(dim=-1)
    weights = surprise[:, HISTORY - 1 :].unfold(1, ROLLOUT, 1).amax(dim=-1).cpu().double() + 1e-9
    return (
        ((1 - SURPRISING) / weights.numel() + SURPRISING * weights / weights.sum()).numpy().cumsum()
    )


def fit_dynamics(
    dynamics: Motion, vision: Keypoints, footage: Footage, recipe: Recipe, stage: Stage
) -> None:
    """Fit M to its own short rollouts, and its mixture to single moves."""
    if not stage.recall(dynamics, recipe.dynamics_steps):
        _fit_moves(dynamics, stage.encoded(footage, vision.encode), footage, recipe, stage)


def _fit_moves(dynamics: Motion, z: Tensor, footage: Footage, recipe: Recipe, stage: Stage) -> None:
    actions, looks = stage.tensor(footage.actions), z[..., PLACES:].flatten(0, 1).cpu()
    axis = torch.linalg.eigh(looks.T.cov()).eigenvectors[:, -1:]
    dynamics.centre.copy_(looks.mean(dim=0))
    dynamics.axis.copy_(SHADE_SCALE * axis * axis.sum().sign())
    chances = _cumulative_chances(z)

    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        drawn = stage.tensor(np.searchsorted(chances[:-1], rng.random((BATCH, 1))))
        starts = len(chances) // len(z)
        e, t = drawn // starts, drawn % starts + stage.tensor(np.arange(HISTORY + 1 + ROLLOUT))
        past, future = z[e, t].split([HISTORY + 1, ROLLOUT], dim=1)
        # Noise of every size up to the recipe's, so that clean histories are seen too.
        sizes = recipe.history_noise * stage.tensor(rng.random((BATCH, 1, 1), dtype=np.float32))
        past[..., :PLACES] += sizes * stage.noise(rng, BATCH, HISTORY + 1, PLACES)
        hidden = rng.choice(HISTORY, size=(BATCH, 1), p=HIDDEN_MOVES)
        known = stage.tensor(np.arange(HISTORY) >= hidden).float()
        errors = dynamics.roll(past, known, actions[e, t[:, HISTORY:-1]]) - future[..., :PLACES]
        with torch.no_grad():  # a running median, as a Gaussian's standard deviation
            dynamics.jitter.lerp_(1.4826 * errors[:, 0].abs().median(dim=0).values, 0.02)
        distances = ((errors**2).unflatten(-1, (OBJECTS, 2)).sum(dim=-1) + SMOOTH_BELOW**2).sqrt()

        e, t = map(stage.tensor, footage.windows(rng, OPENING_BATCH, 1))
        before, after = z[e, t].unbind(1)
        move = (after - before)[:, :PLACES].unflatten(-1, (OBJECTS, 2))
        opening = dynamics.first_move(before, actions[e[:, 0], t[:, 0]]).loss(move)
        return distances.mean() + OPENING_WEIGHT * opening.mean()

    fit(dynamics, loss, recipe.dynamics_steps, RATE, stage)
