"""M of the `objects` model: a small network that moves the keypoints.

Explained in the chapter "A model made of objects". It knows nothing of walls, bounces or speeds.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.ball.dynamics import ACTIONS
from wmlib.ball.keypoints import LOOKS, OBJECTS, PLACES
from wmlib.ball.mixture import Mixture

HISTORY = 3  # how many past moves it sees
OPENINGS = 16  # components of the mixture over an object's first move
WIDTH = 128
KNOT_SPACING, KNOTS = 4, 15  # a ruler across the frame, in pixels
SPREAD = 16  # pixels, to bring places near 1


class Motion(nn.Module):
    """Predicts each move from the last three. With none seen, a mixture chooses the first."""

    centre: Tensor
    axis: Tensor
    jitter: Tensor

    def __init__(self) -> None:
        super().__init__()
        scene = PLACES + 1 + ACTIONS
        self.trait = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
        self.opening = nn.Sequential(
            nn.Linear(scene, 64),
            nn.SiLU(),
            nn.Linear(64, 64),
            nn.SiLU(),
            components := nn.Linear(64, OBJECTS * OPENINGS * (1 + 2 * 2)),
        )
        self.read = nn.Linear(scene + HISTORY * (PLACES + 1) + (PLACES + 2) * KNOTS, WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.write = nn.Linear(WIDTH, PLACES)
        nn.init.zeros_(self.write.weight)
        nn.init.normal_(components.bias)  # so that the components start apart
        # Measured from the training footage:
        self.register_buffer("centre", torch.zeros(LOOKS))  # the mean appearance
        self.register_buffer("axis", torch.zeros(LOOKS, 1))  # along which it varies most
        self.register_buffer("jitter", torch.zeros(PLACES))  # the usual error of one move

    def _given(self, z: Tensor, actions: Tensor) -> Tensor:
        """What a dream cannot change: one number for appearance, and each action, (B, H, 4)."""
        shade = (z[:, PLACES:] - self.centre) @ self.axis
        trait = (shade + self.trait(shade))[:, None].expand(-1, actions.shape[1], -1)
        return torch.cat([trait, F.one_hot(actions, ACTIONS).to(z.dtype)], dim=-1)

    def first_move(self, z: Tensor, action: Tensor) -> Mixture:
        """The distribution of each object's move (B, 2, 2) after a single frame."""
        given = self._given(z, action[:, None])[:, 0]
        outputs = self.opening(torch.cat([z[:, :PLACES] / SPREAD, given], dim=-1))
        return Mixture.from_outputs(outputs.unflatten(-1, (OBJECTS, -1)), OPENINGS)

    def roll(
        self, z: Tensor, known: Tensor, actions: Tensor, kicks: Tensor | None = None
    ) -> Tensor:
        """Codes (B, 4, 10) and actions (B, H) -> the next H places.

        `known` (B, 3) says which of the three moves between the codes were seen.
        """
        places = z[:, -1, :PLACES]
        moves = (z[..., :PLACES].diff(dim=1) * known[..., None]).flatten(1)
        knots = torch.arange(KNOTS, device=z.device) - KNOTS // 2
        path = []
        for t, given in enumerate(self._given(z[:, -1], actions).unbind(1)):
            # Each coordinate, and the gap between the objects, also lights its two nearest knots.
            # A network learns a sharp change at one place far sooner from those.
            lengths = torch.cat([places, places[:, :2] - places[:, 2:]], dim=-1) / KNOT_SPACING
            lit = 0.2 * F.relu(1 - (lengths[..., None] - knots).abs()).flatten(1)
            h = F.relu(self.read(torch.cat([places / SPREAD, lit, given, moves, known], dim=-1)))
            for block in self.blocks:
                h = h + F.relu(block(h))
            move = moves[:, -PLACES:] + self.write(h)
            if kicks is not None:
                move = move + kicks[:, t]
            places = places + move
            moves = torch.cat([moves[:, PLACES:], move], dim=-1)
            known = F.pad(known[:, 1:], (0, 1), value=1.0)
            path.append(places)
        return torch.stack(path, dim=1)

    def imagine(
        self, z: Tensor, actions: Tensor, temperature: float, generator: torch.Generator
    ) -> Tensor:
        """Codes (B, K, 10) and actions (B, K - 1 + H) -> the next H codes.

        Appearance is carried forward unchanged: the model assumes that, and did not learn it.
        """
        seen, length = z.shape[1], actions.shape[1] + 1
        if seen == 1:
            move = self.first_move(z[:, 0], actions[:, 0]).draw(temperature, generator)
            z = torch.cat([z, z + F.pad(move.flatten(1), (0, LOOKS))[:, None]], dim=1)
        if (have := z.shape[1]) < length:
            recent = torch.arange(have - HISTORY - 1, have)
            known = (recent[:-1] >= 0).float().expand(len(z), -1)
            noise = torch.randn((len(z), length - have, PLACES), generator=generator)
            kicks = temperature**0.5 * self.jitter * noise
            path = self.roll(z[:, recent.clamp(min=0)], known, actions[:, have - 1 :], kicks)
            looks = z[:, -1:, PLACES:].expand(-1, path.shape[1], -1)
            z = torch.cat([z, torch.cat([path, looks], dim=-1)], dim=1)
        return z[:, seen:]
