"""M, the recurrent network that predicts how V's latent changes."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.ball.models.mixture import Mixture
from wmlib.ball.models.networks import ACTIONS, Dynamics, encoded
from wmlib.ball.models.rnn import RnnRecipe
from wmlib.ball.models.rnn.vision import LATENTS, VAE
from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

HIDDEN = 256
Memory = tuple[Tensor, Tensor]


class State(NamedTuple):
    recent: Tensor  # (B, n, 16): the last few latents
    actions: Tensor  # (B, n - 1): those between them
    memory: Memory | None = None  # of all but the last latent
    age: int = 0  # how many latents the memory has read

    @property
    def z(self) -> Tensor:
        return self.recent[:, -1]


class MDNRNN(Dynamics):
    """An LSTM on [z, action], with a mixture over the change in z and a head for contact."""

    stride: Tensor

    def __init__(self, recipe: RnnRecipe) -> None:
        super().__init__(recipe)
        self.lstm = nn.LSTM(LATENTS + ACTIONS, HIDDEN, batch_first=True)
        self.change = nn.Linear(HIDDEN, recipe.components * (1 + 2 * LATENTS))
        self.contact = nn.Linear(HIDDEN, 1)
        self.register_buffer("stride", torch.ones(LATENTS))  # each latent's usual change

    def observe(
        self, z: Tensor, actions: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Latents (B, T, 16) and actions (B, T) -> h (B, T, 256), and the memory after them."""
        return self.lstm(torch.cat([z, F.one_hot(actions, ACTIONS).to(z.dtype)], dim=-1), memory)

    def predict(self, h: Tensor) -> Mixture:
        """The distribution of the next change in z, in strides."""
        return Mixture.from_outputs(self.change(h).float(), self.recipe.components)

    def start(self, z: Tensor, actions: Tensor) -> State:
        return State(z, actions)

    def step(self, state: State, action: Tensor, temperature: float, generator: Any) -> State:
        """With `kept`, a memory as old as a training window is rebuilt from the last latents."""
        recent, actions, memory, age = state
        kept, actions = self.recipe.kept, torch.cat([actions, action[:, None]], dim=1)
        unread = recent.shape[1] if memory is None else 1
        if kept and age >= self.recipe.window:
            unread, age, memory = min(kept, recent.shape[1]), 0, None
        h, memory = self.observe(recent[:, -unread:], actions[:, -unread:], memory)
        z = state.z + self.stride * self.predict(h[:, -1]).draw(temperature, generator)
        recent = torch.cat([recent[:, -kept - 1 :], z[:, None]], dim=1)
        return State(recent, actions[:, -kept - 1 :], memory, age + unread)

    def features(self, z: Tensor, actions: Tensor) -> Tensor:
        """z and the previous h, as the study's controller has them."""
        return torch.cat([z[:, -1], self.observe(z[:, :-1], actions)[0][:, -1]], dim=1)

    def fit(self, vision: VAE, footage: Footage, stage: Stage) -> None:
        """Fit to windows of latents, drawn afresh from V's posterior each time."""
        recipe = self.recipe
        with stage.fast():
            both = encoded(
                footage, lambda x: torch.cat(vision.posterior(vision.foreground(x)), -1), stage
            )
        means, log_variances = (x.contiguous() for x in both.chunk(2, dim=-1))  # (E, T + 1, 16)
        spreads = recipe.posterior_noise * (0.5 * log_variances).exp()
        self.stride.copy_((means.diff(dim=1) ** 2 + spreads[:, 1:] ** 2).mean(dim=(0, 1)).sqrt())
        actions, touched = (
            stage.tensor(footage.actions),
            stage.tensor(np.asarray(footage.contacts, "f4")),
        )
        rarity = recipe.contact_weight / touched.mean().clamp(min=1e-3)

        def loss(rng: np.random.Generator, progress: float) -> Tensor:
            count = max(1, recipe.dynamics_batch // recipe.window)  # the batch is in frames
            e, t = map(stage.tensor, footage.windows(rng, count, recipe.window))
            z = means[e, t] + spreads[e, t] * stage.noise(rng, *t.shape, LATENTS)
            with stage.fast():
                h, _ = self.observe(z[:, :-1], actions[e, t[:, :-1]])
                change = self.predict(h).loss(z.diff(dim=1) / self.stride).mean()
                logits, hits = self.contact(h).squeeze(-1).float(), touched[e, t[:, :-1]]
                return change + F.binary_cross_entropy_with_logits(logits, hits, pos_weight=rarity)

        stage.fit(self, loss)
