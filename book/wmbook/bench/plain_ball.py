"""The ball's physics, frames and networks, written in plain NumPy and torch with no tuning.

The tests check the library's results against this file, and the benchmarks its speed. So the
constants are typed out here, and not imported. A state is (x, y, vx, vy, the paddle's x).
"""

from itertools import pairwise

import gymnasium
import numpy as np
import torch
from torch import nn

from wmlib.arrays import Floats, Integers
from wmlib.ball.world.box import Frames

CENTRES = (np.arange(64) + 0.5) / 64  # of the pixels along one axis, in box widths
PUBLISHED_EPOCHS = 35
BATCH = 32
WINDOW = 32  # the steps in one of the recurrent network's training sequences


def step(state: Floats, action: int, mass: float) -> Floats:
    """The state one frame later, after four substeps."""
    position = state[:2].copy()
    velocity = state[2:4].copy()
    paddle = state[4]
    speed = np.linalg.norm(velocity)
    for _ in range(4):
        moved = np.clip(paddle + (action - 1) * 0.03 / 4, 0.13, 0.87) - paddle
        paddle += moved
        position += velocity / 4
        # Reflect off the walls.
        inside = np.clip(position, 0.08, 0.92)
        velocity = np.where(
            inside == position, velocity, np.sign(inside - position) * np.abs(velocity)
        )
        position = 2 * inside - position
        # Bounce off the nearest point of the paddle.
        nearest = np.clip(position, [paddle - 0.13, 0], [paddle + 0.13, 0.045])
        distance = np.linalg.norm(position - nearest)
        if distance < 0.08:
            normal = (position - nearest) / distance
            position = np.clip(nearest + 0.08 * normal, 0.08, 0.92)
            if velocity @ normal < 0:
                velocity -= 2 * (velocity @ normal) * normal
            velocity[0] += 0.35 * 4 * moved / mass  # a moving paddle pushes the ball sideways
            velocity *= speed / np.linalg.norm(velocity)
            if abs(velocity[1]) < 0.15 * speed:  # the ball never leaves nearly flat
                velocity = np.copysign(speed * np.array([(1 - 0.15**2) ** 0.5, 0.15]), velocity)
    return np.array([*position, *velocity, paddle])


def draw(state: Floats, mass: float) -> Frames:
    """The frame (64, 64, 3) that shows a state."""
    x = CENTRES[None, :, None]
    y = CENTRES[::-1, None, None]

    def coverage(inside: Floats) -> Floats:
        return np.clip(0.5 + 64 * inside, 0, 1)

    channels = zip((250, 220, 80), (235, 90, 70), (150, 40, 200), strict=True)
    colour = np.rint([np.interp(np.log2(mass), [-1, 0, 1], channel) for channel in channels])
    paddle = coverage(0.13 - np.abs(x - state[4])) * coverage(0.0225 - np.abs(y - 0.0225))
    ball = coverage(0.08 - np.hypot(x - state[0], y - state[1]))
    frame = (1 - paddle) * (18, 18, 22) + paddle * (70, 150, 235)
    return np.rint((1 - ball) * frame + ball * colour).astype(np.uint8)


def vae() -> tuple[nn.Module, nn.Module]:
    """The published encoder and decoder, in torch's default layers and layout."""
    down: list[nn.Module] = []
    up: list[nn.Module] = []
    for outer, inner in pairwise((3, 16, 32, 64, 128)):
        down = [*down, nn.Conv2d(outer, inner, 4, 2, 1), nn.ReLU()]
        up = [nn.ReLU(), nn.ConvTranspose2d(inner, outer, 4, 2, 1), *up]
    return (
        nn.Sequential(*down, nn.Flatten(), nn.Linear(2048, 32)),
        nn.Sequential(nn.Linear(16, 2048), nn.Unflatten(1, (128, 4, 4)), *up),
    )


def train_vae(frames: Frames, steps: int) -> None:
    """Take float32 Adam steps on the published autoencoder."""
    encoder, decoder = vae()
    adam = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()], 1e-3)
    for _ in range(steps):
        batch = torch.from_numpy(frames)[torch.randint(len(frames), (BATCH,))]
        images = batch.permute(0, 3, 1, 2).contiguous() / 255
        mean, log_variance = encoder(images).chunk(2, dim=1)
        decoded = decoder(mean + torch.randn_like(mean) * (log_variance / 2).exp())
        kl = 0.5 * (mean**2 + log_variance.exp() - 1 - log_variance).mean(0)
        loss = ((decoded - images) ** 2).sum() / BATCH + kl.clamp(min=0.5).sum()
        adam.zero_grad()
        loss.backward()
        adam.step()


def train_rnn(steps: int) -> None:
    """Take float32 Adam steps on the published LSTM, with random data, since only time matters."""
    lstm = nn.LSTM(19, 256, batch_first=True)  # on 16 latents and a one-hot action
    head = nn.Linear(256, 5 * 33)  # five Gaussians, each a logit, 16 means and 16 log scales
    weights = [*lstm.parameters(), *head.parameters()]
    adam = torch.optim.Adam(weights, 1e-3)
    for _ in range(steps):
        inputs = torch.randn(BATCH, WINDOW + 1, 19)
        outputs = head(lstm(inputs[:, :-1])[0]).unflatten(-1, (5, 33))
        normal = torch.distributions.Normal(outputs[..., 1:17], outputs[..., 17:].exp())
        scores = normal.log_prob(inputs.diff(dim=1)[..., None, :16]).sum(-1)
        loss = -(scores + outputs[..., 0].log_softmax(-1)).logsumexp(-1).mean()
        adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(weights, 1)
        adam.step()


class Dreamer:
    """The published networks, dreaming a frame at a time. Untrained, as only the time matters."""

    def __init__(self) -> None:
        self.encoder, self.decoder = vae()
        self.lstm = nn.LSTMCell(19, 256)
        self.head = nn.Linear(256, 5 * 33)

    @torch.no_grad()
    def dream(self, frames: Frames, actions: Integers) -> Frames:
        moves = nn.functional.one_hot(torch.from_numpy(actions).long(), 3)
        memory = None
        dreamed = []
        for step in range(moves.shape[1]):
            if step < frames.shape[1]:
                images = torch.from_numpy(frames[:, step]).permute(0, 3, 1, 2).contiguous() / 255
                latent = self.encoder(images)[:, :16]
            memory = self.lstm(torch.cat([latent, moves[:, step]], dim=1), memory)
            mixture = self.head(memory[0]).unflatten(-1, (5, 33))
            likeliest = mixture[..., 0].argmax(1)
            latent = latent + mixture[torch.arange(len(latent)), likeliest, 1:17]
            if step >= frames.shape[1] - 1:
                dreamed.append((255 * self.decoder(latent).clamp(0, 1)).round().byte())
        return torch.stack(dreamed, dim=1).permute(0, 1, 3, 4, 2).contiguous().numpy()


class Game(gymnasium.Env[Frames, int]):
    """One game, for Gymnasium's own vector form. It keeps no score."""

    def __init__(self) -> None:
        self.observation_space = gymnasium.spaces.Box(0, 255, (64, 64, 3), np.uint8)
        self.action_space = gymnasium.spaces.Discrete(3)  # type: ignore[assignment]

    def reset(self, **options: object) -> tuple[Frames, dict[str, object]]:
        self.state = np.array([0.5, 0.5, 0.02, 0.01, 0.5])
        return draw(self.state, 1), {}

    def step(self, action: int) -> tuple[Frames, float, bool, bool, dict[str, object]]:
        self.state = step(self.state, action, 1)
        return draw(self.state, 1), 0, False, False, {}
