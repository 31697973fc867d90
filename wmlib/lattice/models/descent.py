"""The "descent rule": the gas's law, learned from its particles by gradient descent.

Each *site* of the gas's grid has four bits, one for a particle moving in each direction, and one
*micro-step* of the law updates every site from its four neighbours. A small network learns to map
the neighbours' 16 bits, which as one number are an *entry*, to the site's own next four bits. The
model of `rule.py` learns the same map by writing down what it sees. See the chapter "Rivals".
"""

from __future__ import annotations

import math
from itertools import cycle

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wmlib.lattice.models.recipe import Recipe, TrainedModel
from wmlib.lattice.models.rule import ENTRIES, TableRule, neighbourhoods, site_codes
from wmlib.lattice.models.world import Microstate
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.gas import evolve
from wmlib.lattice.world.scene import Scene
from wmlib.parameters import Amount, Share, Size, Steps
from wmlib.training import Seeded, Stage, decaying_rate


class DescentRecipe(Recipe):
    """The settings of the descent rule's network, which has one hidden layer."""

    architecture: str = "descent"
    width: Size = 64
    updates: Steps = 3000
    batch: Size = 512
    rate: Amount = 0.02
    second_momentum: Share = 0.999
    clip: Amount = 0

    def build(self) -> DescentRule:
        return DescentRule(self)


def _bits(numbers: Tensor, count: int) -> Tensor:
    """The lowest `count` bits of each number, as 0.0 and 1.0 along a new last axis."""
    return ((numbers.long()[..., None] >> torch.arange(count)) & 1).float()


class DescentRule(TableRule, TrainedModel[Microstate]):
    """The network, run as a model. For speed, its answer to every input is kept in a table."""

    def __init__(self, recipe: DescentRecipe) -> None:
        super().__init__(np.zeros(ENTRIES, np.uint8))
        self.recipe = recipe
        with Seeded(recipe.seed):
            self.module = nn.Sequential(
                nn.Linear(16, recipe.width), nn.ReLU(), nn.Linear(recipe.width, 4)
            )
        self.module.register_load_state_dict_post_hook(lambda *_: self._tabulate())

    def _logits(self, entries: Tensor) -> Tensor:
        """The logits (N, 4) of a site's next bits, from entries (N,)."""
        return self.module(2 * _bits(entries, 16) - 1)  # each input is -1 or 1

    @torch.no_grad()
    def _tabulate(self) -> None:
        """Write the network's answer to every entry in the table, as a number of four bits."""
        answers = self._logits(torch.arange(ENTRIES)) > 0
        self.table = np.packbits(answers.numpy(), axis=1, bitorder="little")[:, 0]

    def fit(self, training: Scene) -> None:
        """Fit to sites taken at random from every micro-step of the training runs."""
        recipe = self.recipe
        rng = np.random.default_rng(recipe.seed)
        steps = STEPS_PER_FRAME * (training.settings.frames - 1)
        sites_per_step = math.ceil(recipe.updates * recipe.batch / steps)
        states = training.states
        before = []
        after = []
        for _ in range(steps):
            sites = rng.integers(states.size // 4, size=sites_per_step)  # a site has four bits
            every_entry = neighbourhoods(site_codes(states))
            before.append(every_entry.take(sites).astype(np.int32))
            states = evolve(states, 1)
            after.append(site_codes(states).take(sites))
        entries = torch.from_numpy(np.concatenate(before))
        outcomes = torch.from_numpy(np.concatenate(after))
        shuffled = torch.from_numpy(rng.permutation(len(entries)))
        batches = cycle(shuffled.split(recipe.batch))

        def loss(*_: object) -> Tensor:  # it needs neither the step's generator nor its progress
            batch = next(batches)
            logits = self._logits(entries[batch])
            return functional.binary_cross_entropy_with_logits(logits, _bits(outcomes[batch], 4))

        stage = Stage("rule", recipe, decaying_rate(recipe.rate, recipe.updates))
        stage.fit(self.module, loss)
        self._tabulate()
