"""Training a controller. It never plays a real game, and reads no true state."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from wmlib.arrays import Floats
from wmlib.ball.models.agents import DEFAULT, AgentRecipe
from wmlib.ball.models.agents.agent import RECENT, Agent, Mind
from wmlib.ball.models.model import Model, load
from wmlib.ball.models.networks import ACTIONS
from wmlib.ball.world.episodes import split
from wmlib.ball.world.pixels import centroid, paddle
from wmlib.parameters import Seed, validated
from wmlib.training import Seeded, Stage, decaying_rate

Reader = Callable[[Tensor], Tensor]  # latents (..., D) -> ball x, ball y and paddle x


def evolved(
    scores: Callable[[Tensor], Tensor], size: int, recipe: AgentRecipe, rng: np.random.Generator
) -> Tensor:
    """CMA-ES from zero, for candidates (P, size) with high `scores`. Returns its final mean."""
    import cma

    options: dict[str, Any] = {
        "popsize": recipe.population,
        "verbose": -9,
        "verb_log": 0,
        "seed": np.nan,
    }
    options["randn"] = lambda *shape: rng.standard_normal(shape)  # and not NumPy's global stream
    search = cma.CMAEvolutionStrategy(np.zeros(size), recipe.spread, options)
    for _ in trange(recipe.generations, desc="generations", mininterval=1, delay=2):
        candidates = search.ask()
        search.tell(candidates, (-scores(torch.tensor(np.array(candidates)).float())).tolist())
    return torch.tensor(search.mean).float()


def _reader(z: Tensor, frames_read: Floats, recipe: AgentRecipe, seed: int) -> Reader:
    """The pixel instrument, taught to a small network on latents. Decoding would take minutes."""
    centre, scale, places = z.mean(0), z.std(0) + 0.05, torch.tensor(frames_read).float()
    with Seeded(seed):
        layers = [nn.Linear(z.shape[1], 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU()]
        network = nn.Sequential(*layers, nn.Linear(64, 3))

    def read(latents: Tensor) -> Tensor:
        return network((latents - centre) / scale)

    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        rows = rng.integers(len(z), size=256)
        return (read(z[rows]) - places[rows]).abs().mean()

    rates = decaying_rate(recipe.reader_rate, recipe.reader_steps, recipe.warm_up_steps)
    Stage("reader", recipe, rates, seed).fit(network, loss)
    return read


def prepared(model: Model, recipe: AgentRecipe, seed: int) -> tuple[Mind, Reader]:
    """Minds that have just seen some of the model's training frames, and a reader of latents."""
    data = model.recipe.model_dump(include={"world", "masses", "without"})
    footage, count = (
        split("train", seed=model.seed, **data).footage(),
        recipe.reader_frames // RECENT,
    )
    episodes, times = footage.windows(np.random.default_rng(seed), count, RECENT - 1)
    frames = footage.frames(episodes.repeat(RECENT), times.ravel())
    z, places = (
        torch.from_numpy(model.encode(frames)),
        np.column_stack([centroid(frames), paddle(frames)]),
    )
    starts = Mind(
        z.unflatten(0, (count, RECENT)), torch.from_numpy(footage.actions[episodes, times[:, :-1]])
    )
    return starts, _reader(z, places, recipe, seed)


def directions(features: Tensor, targets: Tensor, ridge: float) -> Tensor:
    """Affine maps (F + 1, K + 1) of the features, whose outputs are uncorrelated and of unit size.

    They span the best linear guesses at `targets`, and a constant. The search has only these few
    to mix, in place of one weight for each feature.
    """
    centre, scale = features[:, :-1].mean(0), features[:, :-1].std(0) + 1e-3
    x = ((features[:, :-1] - centre) / scale).double()
    maps = torch.linalg.solve(
        x.T @ x / len(x) + ridge * torch.eye(x.shape[1]), x.T @ targets.double() / len(x)
    )
    _, sizes, turn = torch.linalg.svd(x @ maps / len(x) ** 0.5, full_matrices=False)
    maps = (maps @ turn.T / (sizes + 0.02 * sizes[0])).float() / scale[:, None]
    constant = torch.eye(len(maps) + 1)[:, -1:]
    return torch.cat([torch.cat([maps, -centre[None] @ maps]), constant], dim=1)


@validated
def train_agent(
    model: Model | str | os.PathLike[str], seed: Seed = 0, recipe: AgentRecipe = DEFAULT
) -> Agent:
    """Evolve a controller in the dreams of a model, or of a named one."""
    world = model if isinstance(model, Model) else load(model)
    rng, generator = np.random.default_rng(seed), torch.Generator().manual_seed(seed)
    starts, read = prepared(world, recipe, seed)
    with torch.no_grad():
        seen = read(starts.z)
        motion = torch.cat([seen[:, -1], seen[:, -1, :2] - seen[:, 0, :2]], dim=1)
        basis = directions(starts.features(world, recipe.memory), motion, recipe.ridge)

        def controllers(candidates: Tensor) -> Tensor:
            return basis @ candidates.unflatten(-1, (-1, ACTIONS))

        def scores(candidates: Tensor) -> Tensor:
            """The study's reward, 1 - |ball x - paddle x|. All candidates get the same dreams."""
            rows = np.tile(rng.integers(len(starts.z), size=recipe.dreams), len(candidates))
            mind, weights = Mind(starts.z[rows], starts.actions[rows]), controllers(candidates)
            total = torch.zeros(len(rows))
            for _ in range(recipe.dream_steps):
                features = mind.features(world, recipe.memory).unflatten(0, (len(weights), -1))
                action = (features @ weights).argmax(-1).flatten()
                mind = mind.dreaming(world, action, recipe.temperature, generator)
                x, _, bar = read(mind.z[:, -1]).T
                total += 1 - (x - bar).abs()
            return total.view(len(candidates), -1).mean(1)

        best = evolved(scores, basis.shape[1] * ACTIONS, recipe, rng)
    return Agent(world, controllers(best), recipe, seed, "ball.train_agent")
