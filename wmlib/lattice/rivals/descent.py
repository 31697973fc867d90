"""V3's rule learned by gradient descent, in place of a table."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from wmlib.lattice.camera import STEPS_PER_FRAME
from wmlib.lattice.gas import evolve
from wmlib.lattice.models.rule import ENTRIES, TableRule, neighbourhoods, site_codes
from wmlib.lattice.rivals.designs import Descent
from wmlib.lattice.scenarios import Scene


def _bits(numbers: torch.Tensor, count: int) -> torch.Tensor:
    return (numbers.long()[..., None] >> torch.arange(count) & 1).float()


def untrained(design: Descent) -> nn.Module:
    with torch.random.fork_rng():
        torch.manual_seed(design.seed)
        return nn.Sequential(nn.Linear(16, design.width), nn.ReLU(), nn.Linear(design.width, 4))


def train(design: Descent, training: Scene) -> nn.Module:
    """Fit to sites taken at random from every micro-step of the training runs."""
    rng, now = np.random.default_rng(design.seed), training.states
    steps = STEPS_PER_FRAME * (training.settings.frames - 1)
    inputs, outputs = [], []
    for _ in range(steps):
        sites = rng.integers(now.size // 4, size=-(-design.updates * design.batch // steps))
        inputs.append(neighbourhoods(site_codes(now)).take(sites).astype(np.int32))
        now = evolve(now, 1)
        outputs.append(site_codes(now).take(sites))
    entries, outcomes = (torch.from_numpy(np.concatenate(x)) for x in (inputs, outputs))
    network = untrained(design)
    optimiser = torch.optim.Adam(network.parameters(), design.rate)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, design.updates)
    order = torch.from_numpy(rng.permutation(len(entries)))
    for batch in order.split(design.batch)[: design.updates]:
        logits = network(2 * _bits(entries[batch], 16) - 1)
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(logits, _bits(outcomes[batch], 4)).backward()
        optimiser.step()
        schedule.step()
    return network


@torch.no_grad()
def as_rule(network: nn.Module) -> TableRule:
    """The network's answer for every pattern, which the runner can then play."""
    answers = network(2 * _bits(torch.arange(ENTRIES), 16) - 1) > 0
    return TableRule(np.packbits(answers.numpy(), axis=1, bitorder="little")[:, 0])
