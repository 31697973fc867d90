"""An architecture from outside the package: a linear V, and an M that knows one move an action."""

from typing import NamedTuple

import torch
from torch import nn

from wmlib import ball
from wmlib.ball.models.networks import Dynamics, Vision, encoded, squared_error


class Flat(Vision):
    def __init__(self, recipe):
        super().__init__(recipe)
        self.latents = recipe.latents
        self.down, self.up = nn.Linear(12288, self.latents), nn.Linear(self.latents, 12288)

    def encode(self, frames):
        return self.down(self.foreground(frames).flatten(1))

    def decode(self, z):
        return self.up(z).view(-1, 3, 64, 64) / 10

    def fit(self, footage, stage):
        def loss(rng, progress):
            frames = stage.tensor(footage.sample(rng, self.recipe.vision_batch))
            return squared_error(self.decode(self.encode(frames)), self.foreground(frames))

        stage.fit(self, loss)


class State(NamedTuple):
    z: torch.Tensor


class Drift(Dynamics):
    def __init__(self, recipe):
        super().__init__(recipe)
        self.move = nn.Embedding(3, recipe.latents)

    def start(self, z, actions):
        return State(z[:, -1])

    def step(self, state, action, temperature, generator):
        return State(state.z + self.move(action) / 100)

    def fit(self, vision, footage, stage):
        z, actions = encoded(footage, vision.encode, stage), stage.tensor(footage.actions)
        stage.fit(self, lambda *_: (self.move(actions) / 100 - z.diff(dim=1)).square().mean())


class ToyRecipe(ball.Recipe):
    architecture: str = "toy"
    latents: int = 6

    def networks(self):
        return Flat(self), Drift(self)
