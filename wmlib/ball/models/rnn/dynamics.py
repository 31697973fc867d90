"""The dynamics network of the ball's `rnn` model: an LSTM that predicts the change in a latent.

The *latent* z is the 16 numbers into which the autoencoder of `vision.py` turns a frame, and an
*action* moves the paddle. This is a mixture density network (MDN): it predicts a mixture of
Gaussians, and not a single value. `networks.Dynamics` explains its methods, and `settings.py` the
fields of its recipe. In shapes, B counts the episodes in a batch and T the steps of each.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.ball.models.mixture import Mixture
from wmlib.ball.models.networks import ACTIONS, Dynamics, encoded
from wmlib.ball.models.rnn.settings import RnnSettings
from wmlib.ball.models.rnn.vision import LATENTS, VAE
from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

HIDDEN = 256
Memory = tuple[Tensor, Tensor]  # the LSTM's hidden state and its cell state


class State(NamedTuple):
    """What the network carries from one step of a rollout to the next."""

    recent: Tensor  # (B, n, 16): the last few latents
    actions: Tensor  # (B, n - 1): the actions between them
    memory: Memory | None = None  # after every latent but the last, or None before the first step
    age: int = 0  # how many latents the memory has read since it was last cleared

    @property
    def z(self) -> Tensor:
        return self.recent[:, -1]


class MDNRNN(Dynamics[VAE, State]):
    """An LSTM on z and the action, with two heads.

    One predicts the change in z. The other predicts whether the ball will touch the paddle.
    """

    recipe: RnnSettings
    stride: Tensor  # (16,): the typical change of each latent in a step, the unit of predictions

    def __init__(self, recipe: RnnSettings) -> None:
        super().__init__(recipe)
        self.lstm = nn.LSTM(LATENTS + ACTIONS, HIDDEN, batch_first=True)
        # Each component has a logit, and a mean and a log scale for each number of the latent.
        self.change = nn.Linear(HIDDEN, recipe.components * (1 + 2 * LATENTS))
        self.contact = nn.Linear(HIDDEN, 1)
        self.register_buffer("stride", torch.ones(LATENTS))

    def observe(
        self, z: Tensor, actions: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Read latents (B, T, 16) and actions (B, T): hidden states (B, T, 256), and the memory."""
        one_hot = F.one_hot(actions, ACTIONS).to(z.dtype)
        return self.lstm(torch.cat([z, one_hot], dim=-1), memory)

    def predict(self, hidden: Tensor) -> Mixture:
        """The distribution of the next change in z, in units of `stride`."""
        return Mixture.from_outputs(self.change(hidden).float(), self.recipe.components)

    def start(self, z: Tensor, actions: Tensor) -> State:
        return State(z, actions)

    def step(
        self, state: State, action: Tensor, temperature: float, generator: torch.Generator | None
    ) -> State:
        recent, actions, memory, age = state
        kept = self.recipe.kept
        actions = torch.cat([actions, action[:, None]], dim=1)
        # The first step reads all the latents that were shown, and later steps only the newest.
        unread = recent.shape[1] if memory is None else 1
        if kept and age >= self.recipe.window:
            # Training never used a memory this old, so rebuild it from the last `kept` latents.
            memory = None
            age = 0
            unread = min(kept, recent.shape[1])
        hidden, memory = self.observe(recent[:, -unread:], actions[:, -unread:], memory)
        change = self.predict(hidden[:, -1]).draw(temperature, generator)
        z = state.z + self.stride * change
        # Keep enough of the past to rebuild the memory, with one action between each two latents.
        recent = torch.cat([recent[:, -kept - 1 :], z[:, None]], dim=1)
        return State(recent, actions[:, -kept - 1 :], memory, age + unread)

    def features(self, z: Tensor, actions: Tensor) -> Tensor:
        """The latest latent and the hidden state before it, as in the published agent."""
        hidden, _ = self.observe(z[:, :-1], actions)
        return torch.cat([z[:, -1], hidden[:, -1]], dim=1)

    def fit(self, vision: VAE, footage: Footage, stage: Stage) -> None:
        """Train on short sequences of latents, each sampled afresh round the encoder's means."""
        recipe = self.recipe

        def posterior(frames: Tensor) -> Tensor:
            return torch.cat(vision.posterior(vision.foreground(frames)), dim=-1)

        with stage.fast():
            means, log_variances = encoded(footage, posterior, stage).chunk(2, dim=-1)
        means = means.contiguous()  # (episodes, frames, 16)
        noise_scales = recipe.posterior_noise * (0.5 * log_variances).exp()
        squared_changes = means.diff(dim=1) ** 2 + noise_scales[:, 1:] ** 2
        self.stride.copy_(squared_changes.mean(dim=(0, 1)).sqrt())
        actions = stage.tensor(footage.actions)
        contacts = stage.tensor(np.asarray(footage.contacts, np.float32))
        # Contacts are rare, so each weighs more. The floor is for a tiny set that has none.
        contact_weight = recipe.contact_weight / contacts.mean().clamp(min=1e-3)
        sequences = max(1, recipe.dynamics_batch // recipe.window)  # the batch is counted in frames

        def loss(rng: np.random.Generator, progress: float) -> Tensor:  # `progress` is not needed
            episodes, times = map(stage.tensor, footage.windows(rng, sequences, recipe.window))
            noise = stage.noise(rng, *times.shape, LATENTS)
            z = means[episodes, times] + noise_scales[episodes, times] * noise
            steps = episodes, times[:, :-1]  # the last frame of a sequence is only a target
            with stage.fast():
                hidden, _ = self.observe(z[:, :-1], actions[steps])
                true_changes = z.diff(dim=1) / self.stride
                change_loss = self.predict(hidden).loss(true_changes).mean()
                logits = self.contact(hidden).squeeze(-1).float()
                return change_loss + F.binary_cross_entropy_with_logits(
                    logits, contacts[steps], pos_weight=contact_weight
                )

        stage.fit(self, loss)
