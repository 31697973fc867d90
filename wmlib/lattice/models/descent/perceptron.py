"""The rule's network, and its training."""

from itertools import cycle

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from wmlib.lattice.models.descent import DescentRecipe
from wmlib.lattice.models.rule import ENTRIES, TableRule, neighbourhoods, site_codes
from wmlib.lattice.world.camera import STEPS_PER_FRAME
from wmlib.lattice.world.gas import evolve
from wmlib.lattice.world.scene import Scene
from wmlib.training import Seeded, Stage, decaying_rate


def _bits(numbers: torch.Tensor, count: int) -> torch.Tensor:
    return (numbers.long()[..., None] >> torch.arange(count) & 1).float()


class DescentRule(TableRule):
    """It plays as a table, which holds the network's answer for every pattern."""

    def __init__(self, recipe: DescentRecipe) -> None:
        self.recipe = recipe
        with Seeded(recipe.seed):
            self.module = nn.Sequential(
                nn.Linear(16, recipe.width), nn.ReLU(), nn.Linear(recipe.width, 4)
            )
        self.module.register_load_state_dict_post_hook(lambda *_: self._tabulate())
        self.table = np.zeros(ENTRIES, np.uint8)

    @torch.no_grad()
    def _tabulate(self) -> None:
        answers = self.module(2 * _bits(torch.arange(ENTRIES), 16) - 1) > 0
        self.table = np.packbits(answers.numpy(), axis=1, bitorder="little")[:, 0]

    def fit(self, training: Scene) -> None:
        """Fit to sites taken at random from every micro-step of the training runs."""
        recipe, now, inputs, outputs = self.recipe, training.states, [], []
        rng, steps = (
            np.random.default_rng(recipe.seed),
            STEPS_PER_FRAME * (training.settings.frames - 1),
        )
        for _ in range(steps):
            sites = rng.integers(now.size // 4, size=-(-recipe.updates * recipe.batch // steps))
            inputs.append(neighbourhoods(site_codes(now)).take(sites).astype(np.int32))
            now = evolve(now, 1)
            outputs.append(site_codes(now).take(sites))
        entries, outcomes = (torch.from_numpy(np.concatenate(x)) for x in (inputs, outputs))
        batches = cycle(torch.from_numpy(rng.permutation(len(entries))).split(recipe.batch))

        def loss(*_: object) -> torch.Tensor:
            logits = self.module(2 * _bits(entries[batch := next(batches)], 16) - 1)
            return functional.binary_cross_entropy_with_logits(logits, _bits(outcomes[batch], 4))

        Stage("rule", recipe, decaying_rate(recipe.rate, recipe.updates)).fit(self.module, loss)
        self._tabulate()
