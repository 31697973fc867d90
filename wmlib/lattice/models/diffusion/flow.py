"""The denoiser, its training, and the model that samples from it."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.lattice.models.diffusion import DiffusionRecipe
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import as_videos, pixel_edit
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.scene import Scene
from wmlib.training import Seeded, Stage, decaying_rate

CAPACITY, TYPICAL, SPREAD = 64, 8.0, 8.0
NOISE = 4.0  # particles: the spread of the noise that a sample starts from
AT_ONCE = 10  # runs in one forward pass, which keeps it in the cache


def _wrapped(x: Tensor, by: int) -> Tensor:
    x = torch.cat([x[:, :, -by:], x, x[:, :, :by]], dim=2)
    return torch.cat([x[..., -by:], x, x[..., :by]], dim=3)


class Denoiser(nn.Module):
    """Reads the past frames once, and then guesses the next frame from any noisy version of it."""

    def __init__(self, recipe: DiffusionRecipe) -> None:
        super().__init__()
        width, self.dilations = recipe.width, recipe.dilations
        self.read = nn.Conv2d(recipe.context + 1, width, 1)
        self.place = nn.Parameter(
            torch.randn(width, recipe.places, recipe.places) * (recipe.places > 1)
        )
        self.layers = nn.ModuleList(
            nn.Conv2d(width, width, 3 if n else 1, dilation=n or 1) for n in self.dilations
        )
        self.guess = nn.Conv2d(width, 2 + 8, 1)
        self.look = nn.Conv2d(1, 8, 3)
        self.correct = nn.Conv2d(8, 1, 1)
        self.clock = nn.Linear(1, 8)
        with torch.no_grad():
            for layer in (*self.layers, self.correct):
                layer.weight.mul_(0.3)

    def summary(self, past: Tensor) -> Tensor:
        """Of frames (B, context, h, w), oldest first. Those before the film began are -1."""
        known = (past[:, :, :1, :1] >= 0).float()
        age = known.mean(dim=1, keepdim=True).expand_as(past[:, :1])
        changes = past.diff(dim=1) * known[:, :-1] / 4
        x = torch.cat([changes, (past[:, -1:] - TYPICAL) / SPREAD, 2 * age - 1], dim=1)
        x = self.read(x.contiguous(memory_format=torch.channels_last)) + self.place
        for layer, by in zip(self.layers, self.dilations, strict=True):
            x = x + layer(_wrapped(F.silu(x), by) if by else F.silu(x))
        return self.guess(x)

    def forward(self, summary: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """The frame that `noisy` came from. It is `time` of the frame, and 1 - `time` of noise."""
        mean, spread = TYPICAL + SPREAD * summary[:, :1], 2 * F.softplus(summary[:, 1:2] + 1)
        size = ((time * spread) ** 2 + ((1 - time) * NOISE) ** 2).sqrt()
        surprise = (noisy - time * mean) / size
        # The first term would be exact for independent Gaussian blocks. The second is learned.
        clock = self.clock(4 * time.view(-1, 1) - 2)[..., None, None]
        hidden = F.silu(self.look(_wrapped(surprise, 1)) + summary[:, 2:] + clock)
        return mean + spread / size * (
            time * spread * surprise + 4 * time * (1 - time) * self.correct(hidden)
        )


class Diffusion:
    """Its state is its last frames. It is given two true ones, and the rest are its own."""

    given = 2

    def __init__(self, recipe: DiffusionRecipe) -> None:
        self.recipe = recipe
        with Seeded(recipe.seed):
            self.module = Denoiser(recipe).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _padded(self, frames: Frames) -> Tensor:
        return F.pad(torch.tensor(frames).float(), (0, 0, 0, 0, self.recipe.context, 0), value=-1)

    def fit(self, training: Scene) -> None:
        self.learn(self.recipe.films(training))

    def learn(self, videos: Frames) -> None:
        recipe, counts = self.recipe, as_videos(videos, 4)
        data = self._padded(counts[:, ::-1].copy() if recipe.backward else counts)
        rates = decaying_rate(recipe.rate, recipe.updates, recipe.warm_up_steps)
        stage, batch = Stage("diffusion", recipe, rates, recipe.seed), recipe.batch

        def loss(rng: np.random.Generator, progress: float) -> Tensor:
            times = rng.integers(2, counts.shape[1], size=(batch, 1)) + np.arange(
                recipe.context + 1
            )
            clips = data[
                stage.tensor(rng.integers(len(data), size=(batch, 1))), stage.tensor(times)
            ]
            if recipe.turned:
                clips = clips.rot90(int(rng.integers(4)), (2, 3))
                clips = clips.flip(3) if rng.integers(2) else clips
            frame, time = clips[:, -1:], stage.tensor(rng.random((batch, 1, 1, 1), "f4") ** 2)
            noisy = time * frame + (1 - time) * NOISE * stage.noise(rng, *frame.shape)
            guess = self.module(self.module.summary(clips[:, :-1]), noisy, time)
            return (((guess - frame) / NOISE / (1.1 - time)) ** 2).mean()

        stage.fit(self.module, loss)

    def watch(self, frames: Frames) -> Tensor:
        """The state after frames (B, K, h, w)."""
        return self._padded(frames)[:, -self.recipe.context :]

    def start(self, scene: Scene, rng: np.random.Generator) -> Tensor:
        return self.watch(scene.truth[:, : self.given])

    def _sample(self, past: Tensor, noisy: Tensor) -> Tensor:
        """Euler steps along the flow, from noise to a frame."""
        summary, steps = self.module.summary(past), self.recipe.sampling_steps
        for step in range(steps):
            guess = self.module(summary, noisy, torch.full((1, 1, 1, 1), step / steps))
            noisy = noisy + (guess - noisy) / (steps - step)
        return noisy.round().clamp(0, CAPACITY)

    @torch.no_grad()
    def step(self, state: Tensor, rng: np.random.Generator) -> tuple[Tensor, Notes]:
        noise = NOISE * torch.from_numpy(rng.standard_normal(state[:, :1].shape, np.float32))
        frame = torch.cat(list(map(self._sample, state.split(AT_ONCE), noise.split(AT_ONCE))))
        return torch.cat([state[:, 1:], frame], dim=1), {}

    def edit(self, state: Tensor, hole: Bits) -> Tensor:
        frame = torch.from_numpy(pixel_edit(self.picture(state), hole))
        return torch.cat([state[:, :-1], frame[:, None]], dim=1)

    def picture(self, state: Tensor) -> Frames:
        return state[:, -1].numpy().astype(np.uint8)
