"""The "diffusion network", which samples each next frame of the gas's video by flow matching.

A frame is h x w *blocks*, or pixels, each holding a *count* of particles. A noisy frame at `time`
is `time` x the frame + (1 - `time`) x Gaussian noise, so this time is not the video's. The network
learns to guess the frame from that and from the frames before it. A sample starts as pure noise, at
time 0, and moves towards the network's guess in small steps. See the chapter "A diffusion network".

In shapes, B counts videos, T their frames, and K the true frames that are shown.
"""

from __future__ import annotations

from typing import Annotated

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from wmlib.lattice.models.recipe import (
    CAPACITY,
    RUNS_AT_ONCE,
    Recipe,
    TrainedModel,
    augmented,
    pad_periodic,
)
from wmlib.lattice.models.runner import Notes
from wmlib.lattice.models.video import pixel_edit
from wmlib.lattice.world.arrays import Bits, Frames
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import Amount, Optimisers, Size, Steps, Whole
from wmlib.training import Seeded, Stage, decaying_rate

# (count - TYPICAL) / SPREAD is of about unit size.
TYPICAL = 8.0
SPREAD = 8.0
NOISE = 4.0  # the standard deviation, in particles, of the noise that a sample starts from
TYPICAL_CHANGE = 4  # of a count, from one frame to the next
FEATURES = 8  # channels in the small network that runs at each sampling step

Few = Annotated[Whole, Field(ge=1, le=64)]
Dilation = Annotated[Whole, Field(ge=0, le=8)]


class DiffusionRecipe(Recipe):
    """The settings of the diffusion network. The defaults were chosen on validation videos."""

    architecture: str = "diffusion"
    context: Few = 20  # how many past frames it reads
    width: Size = 32
    # One for each 3 x 3 convolution, or 0 for a 1 x 1. It sees as many blocks away as their sum.
    dilations: tuple[Dilation, ...] = (1, 2, 1, 1)
    places: Size = 1  # the side of a learned embedding of position: 1 for none, or the frame's
    turned: bool = True  # train on rotated and mirrored copies of the videos too
    sampling_steps: Few = 12
    optimiser: Optimisers = "muon"
    updates: Steps = 6000
    batch: Size = 16
    rate: Amount = 6e-3
    warm_up_steps: Steps = 50

    def build(self) -> Diffusion:
        return Diffusion(self)


class Denoiser(nn.Module):
    """Reads the past frames once, and then guesses the next frame from any noisy version of it."""

    def __init__(self, recipe: DiffusionRecipe) -> None:
        super().__init__()
        width = recipe.width
        self.dilations = recipe.dilations
        # These layers make the summary of the past.
        self.read = nn.Conv2d(recipe.context + 1, width, 1)
        self.place = nn.Parameter(torch.randn(width, recipe.places, recipe.places))
        if recipe.places == 1:  # then it is only a bias
            nn.init.zeros_(self.place)
        self.layers = nn.ModuleList(
            nn.Conv2d(width, width, 3 if n else 1, dilation=n or 1) for n in self.dilations
        )
        self.guess = nn.Conv2d(width, 2 + FEATURES, 1)
        # These run at each sampling step. `look` sees the noisy frame, and `clock` the time.
        self.look = nn.Conv2d(1, FEATURES, 3)
        self.correct = nn.Conv2d(FEATURES, 1, 1)
        self.clock = nn.Linear(1, FEATURES)
        with torch.no_grad():  # each residual branch starts small
            for layer in (*self.layers, self.correct):
                layer.weight.mul_(0.3)

    def summary(self, past: Tensor) -> Tensor:
        """What the past frames say about the next one.

        Parameters
        ----------
        past : Tensor
            Frames (B, context, h, w), oldest first. Those from before the video began hold -1.

        Returns
        -------
        Tensor
            (B, 2 + FEATURES, h, w): for each block a mean and a standard deviation, both still
            unscaled, and some features.
        """
        known = (past[:, :, :1, :1] >= 0).float()  # one block tells if a whole frame is padding
        share_known = known.mean(dim=1, keepdim=True).expand_as(past[:, :1])
        changes = past.diff(dim=1) * known[:, :-1] / TYPICAL_CHANGE
        latest = (past[:, -1:] - TYPICAL) / SPREAD
        x = torch.cat([changes, latest, 2 * share_known - 1], dim=1)
        x = self.read(x.contiguous(memory_format=torch.channels_last)) + self.place
        for layer, dilation in zip(self.layers, self.dilations, strict=True):
            active = functional.silu(x)
            x = x + layer(pad_periodic(active, dilation) if dilation else active)
        return self.guess(x)

    def forward(self, summary: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """Guess the frame (B, 1, h, w) that `noisy` was made from, at `time` from 0 to 1."""
        # Each count's mean and standard deviation. The latter is 2.6 particles for an output of 0.
        mean = TYPICAL + SPREAD * summary[:, :1]
        deviation = 2 * functional.softplus(summary[:, 1:2] + 1)
        noisy_deviation = ((time * deviation) ** 2 + ((1 - time) * NOISE) ** 2).sqrt()
        z_score = (noisy - time * mean) / noisy_deviation
        clock = self.clock(4 * time.view(-1, 1) - 2)[..., None, None]  # its input is -2 to 2
        hidden = functional.silu(self.look(pad_periodic(z_score, 1)) + summary[:, 2:] + clock)
        # The first term alone would be exact if blocks were independent Gaussians. The second
        # corrects it, with a weight that is 0 at times 0 and 1, and 1 half way.
        gaussian = time * deviation * z_score
        learned = 4 * time * (1 - time) * self.correct(hidden)
        return mean + deviation / noisy_deviation * (gaussian + learned)


class Diffusion(TrainedModel[Tensor]):
    """The denoiser, run as a model. Its state is its last `context` frames, (B, context, h, w)."""

    given = 2
    recipe: DiffusionRecipe
    module: Denoiser

    def __init__(self, recipe: DiffusionRecipe) -> None:
        self.recipe = recipe
        with Seeded(recipe.seed):
            self.module = Denoiser(recipe).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def _padded(self, videos: Tensor) -> Tensor:
        """Videos (B, T, h, w), with `context` frames of -1 put before each."""
        return functional.pad(videos.float(), (0, 0, 0, 0, self.recipe.context, 0), value=-1)

    def fit(self, training: Scene) -> None:
        self.learn(training.truth)

    def learn(self, videos: Frames) -> None:
        """Train on any videos (B, T, h, w), which need not be the true gas's."""
        recipe = self.recipe
        padded = self._padded(recipe.in_playing_order(videos))
        rates = decaying_rate(recipe.rate, recipe.updates, recipe.warm_up_steps)
        stage = Stage("diffusion", recipe, rates, recipe.seed)

        def loss(rng: np.random.Generator, progress: float) -> Tensor:
            # A clip is a target frame and the `context` before it. Padding shifts it by `context`.
            targets = rng.integers(self.given, videos.shape[1], size=(recipe.batch, 1))
            chosen = rng.integers(len(videos), size=(recipe.batch, 1))
            clips = padded[chosen, targets + np.arange(recipe.context + 1)]
            if recipe.turned:
                clips = augmented(clips, rng)
            frame = clips[:, -1:]
            # Squaring favours early times, when the frame is mostly noise.
            time = stage.tensor(rng.random((recipe.batch, 1, 1, 1), np.float32) ** 2)
            noisy = time * frame + (1 - time) * NOISE * stage.noise(rng, *frame.shape)
            guess = self.module(self.module.summary(clips[:, :-1]), noisy, time)
            # The error in the flow's velocity. 1.1 in place of 1 bounds its weight near time 1.
            return (((guess - frame) / NOISE / (1.1 - time)) ** 2).mean()

        stage.fit(self.module, loss)

    def watch(self, frames: Frames) -> Tensor:
        """The state after seeing some true frames.

        Parameters
        ----------
        frames : array
            Consecutive frames of counts, (B, K, h, w).

        Returns
        -------
        Tensor
            The last `context` frames, (B, context, h, w). Those that are missing hold -1.
        """
        return self._padded(torch.tensor(frames))[:, -self.recipe.context :]

    def start(self, scene: Scene, rng: np.random.Generator) -> Tensor:
        return self.watch(scene.truth[:, : self.given])

    def _sample(self, past: Tensor, noisy: Tensor) -> Tensor:
        """The frame (B, 1, h, w) after `past`, by Euler steps along the flow from pure noise."""
        summary = self.module.summary(past)
        steps = self.recipe.sampling_steps
        for step in range(steps):
            guess = self.module(summary, noisy, torch.full((1, 1, 1, 1), step / steps))
            noisy = noisy + (guess - noisy) / (steps - step)
        return noisy.round().clamp(0, CAPACITY)

    @torch.no_grad()
    def step(self, state: Tensor, rng: np.random.Generator) -> tuple[Tensor, Notes]:
        noise = NOISE * torch.from_numpy(rng.standard_normal(state[:, :1].shape, np.float32))
        chunks = map(self._sample, state.split(RUNS_AT_ONCE), noise.split(RUNS_AT_ONCE))
        frame = torch.cat(list(chunks))
        return torch.cat([state[:, 1:], frame], dim=1), {}

    def edit(self, state: Tensor, hole: Bits) -> Tensor:
        frame = torch.from_numpy(pixel_edit(self.picture(state), hole))
        return torch.cat([state[:, :-1], frame[:, None]], dim=1)

    def picture(self, state: Tensor) -> Frames:
        return state[:, -1].numpy().astype(np.uint8)
