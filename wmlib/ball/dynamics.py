"""M, the recurrent network that predicts how V's latent changes.

Explained in the chapter "Dynamics and controls".
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.ball.mixture import Mixture
from wmlib.ball.vision import LATENTS

HIDDEN = 256
ACTIONS = 3
Memory = tuple[Tensor, Tensor]


class MDNRNN(nn.Module):
    """An LSTM on [z, action], with a mixture over the change in z and a head for contact."""

    stride: Tensor

    def __init__(self, components: int, window: int, kept: int) -> None:
        super().__init__()
        self.components, self.window, self.kept = components, window, kept
        self.lstm = nn.LSTM(LATENTS + ACTIONS, HIDDEN, batch_first=True)
        self.change = nn.Linear(HIDDEN, components * (1 + 2 * LATENTS))
        self.contact = nn.Linear(HIDDEN, 1)
        self.register_buffer("stride", torch.ones(LATENTS))  # each latent's usual change

    def observe(
        self, z: Tensor, actions: Tensor, memory: Memory | None = None
    ) -> tuple[Tensor, Memory]:
        """Latents (B, T, 16) and actions (B, T) -> h (B, T, 256), and the memory after them."""
        return self.lstm(torch.cat([z, F.one_hot(actions, ACTIONS).to(z.dtype)], dim=-1), memory)

    def predict(self, h: Tensor) -> Mixture:
        """The distribution of the next change in z, in strides."""
        return Mixture.from_outputs(self.change(h).float(), self.components)

    def loss(
        self, z: Tensor, actions: Tensor, following: Tensor, contacts: Tensor, rarity: Tensor
    ) -> Tensor:
        """The mixture's loss for each latent, plus the contact head's, which `rarity` balances."""
        h, _ = self.observe(z, actions)
        change = self.predict(h).loss((following - z) / self.stride).mean()
        logits = self.contact(h).squeeze(-1).float()
        return change + F.binary_cross_entropy_with_logits(logits, contacts, pos_weight=rarity)

    def imagine(
        self, z: Tensor, actions: Tensor, temperature: float, generator: torch.Generator
    ) -> Tensor:
        """Latents (B, K, 16) and actions (B, K - 1 + H) -> the next H latents.

        With `kept`, the memory never grows older than a training window: it is then rebuilt from
        the last few latents.
        """
        seen, film = z.shape[1], list(z.unbind(1))
        age, memory = 0, None
        for t in range(seen - 1, actions.shape[1]):
            unread = seen if memory is None else 1
            if self.kept and memory is not None and age >= self.window:
                unread, age, memory = min(self.kept, t + 1), 0, None
            recent = torch.stack(film[-unread:], dim=1)
            h, memory = self.observe(recent, actions[:, t + 1 - unread : t + 1], memory)
            age += unread
            change = self.predict(h[:, -1]).draw(temperature, generator)
            film.append(film[-1] + self.stride * change)
        return torch.stack(film[seen:], dim=1)
