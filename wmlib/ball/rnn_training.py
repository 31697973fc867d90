"""How the VAE and the MDN-RNN are fitted."""

import numpy as np
import torch
from torch import Tensor

from wmlib.ball.box import Booleans
from wmlib.ball.dynamics import MDNRNN
from wmlib.ball.episodes import Footage
from wmlib.ball.fitting import Stage, fit
from wmlib.ball.recipes import Recipe
from wmlib.ball.vision import LATENTS, VAE

VISION_BATCH, VISION_RATE = 16, 4e-3
FREE_NATS = 0.5
KL_WEIGHT = 0.25  # at 1, the code keeps only half of the difference between two yellows
KL_WARM_UP = 0.3  # the share of the schedule over which the KL's weight rises
DYNAMICS_BATCH, DYNAMICS_RATE = 1024, 1.5e-2  # the batch is in frames
CONTACT_WEIGHT = 0.1  # of the weight that would balance the two classes


def fit_vision(vision: VAE, footage: Footage, recipe: Recipe, stage: Stage) -> None:
    """Fit V to single frames, drawn as they are needed."""

    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        frames = stage.tensor(footage.sample(rng, VISION_BATCH))
        noise = stage.noise(rng, VISION_BATCH, LATENTS)
        with stage.fast():
            return vision.loss(frames, noise, KL_WEIGHT * min(progress / KL_WARM_UP, 1), FREE_NATS)

    fit(vision, loss, recipe.vision_steps, VISION_RATE, stage)


def fit_dynamics(
    dynamics: MDNRNN,
    vision: VAE,
    footage: Footage,
    contacts: Booleans,
    recipe: Recipe,
    stage: Stage,
) -> None:
    """Fit M to windows of latents, drawn afresh from V's posterior each time."""
    if stage.recall(dynamics, recipe.dynamics_steps):
        return
    with stage.fast():
        posteriors = stage.encoded(
            footage, lambda film: torch.cat(vision.posterior(vision.foreground(film)), dim=-1)
        )
    means, log_variances = (x.contiguous() for x in posteriors.chunk(2, dim=-1))  # (E, T + 1, 16)
    spreads = recipe.posterior_noise * (0.5 * log_variances).exp()
    dynamics.stride.copy_((means.diff(dim=1) ** 2 + spreads[:, 1:] ** 2).mean(dim=(0, 1)).sqrt())
    actions, touched = stage.tensor(footage.actions), stage.tensor(contacts).float()
    rarity = CONTACT_WEIGHT / touched.mean().clamp(min=1e-3)

    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        count = DYNAMICS_BATCH // recipe.window
        e, t = map(stage.tensor, footage.windows(rng, count, recipe.window))
        z = means[e, t] + spreads[e, t] * stage.noise(rng, *t.shape, LATENTS)
        steps = e, t[:, :-1]
        with stage.fast():
            return dynamics.loss(z[:, :-1], actions[steps], z[:, 1:], touched[steps], rarity)

    fit(dynamics, loss, recipe.dynamics_steps, DYNAMICS_RATE, stage)
