"""Training a controller by evolution, in dreams that start from the model's training films."""

from __future__ import annotations

import os
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from wmlib.arrays import Floats
from wmlib.ball.models.agents import DEFAULT, AgentRecipe
from wmlib.ball.models.agents.agent import HISTORY_LENGTH, Agent, History
from wmlib.ball.models.model import Model, load
from wmlib.ball.models.networks import ACTIONS
from wmlib.ball.world.episodes import split
from wmlib.ball.world.pixels import centroid, paddle
from wmlib.parameters import Seed, validated
from wmlib.training import Seeded, Stage, decaying_rate

# From latents (..., latent size) to positions (..., 3): the ball's x and y, and the paddle's x.
Reader = Callable[[Tensor], Tensor]


def evolve(
    score: Callable[[Floats], Floats], size: int, recipe: AgentRecipe, rng: np.random.Generator
) -> Floats:
    """Search by CMA-ES for `size` parameters with a high score, starting from zero.

    `score` takes a generation's candidates, (population, size), and gives each a number. The
    result is the mean of the search's last distribution, so no lucky candidate is picked out.
    """
    import cma

    options = {
        "popsize": recipe.population,
        "verbose": -9,
        "verb_log": 0,
        # These two keep the search away from NumPy's global generator.
        "seed": np.nan,
        "randn": lambda *shape: rng.standard_normal(shape),
    }
    search = cma.CMAEvolutionStrategy(np.zeros(size), recipe.spread, options)
    for _ in trange(recipe.generations, desc="generations", mininterval=1, delay=2):
        candidates = search.ask()
        losses = -score(np.array(candidates))
        search.tell(candidates, losses.tolist())
    return search.mean


def _fit_reader(z: Tensor, positions: Tensor, recipe: AgentRecipe, seed: int) -> Reader:
    """Fit a small network from latents to positions. Decoding every dream would take minutes."""
    centre = z.mean(0)
    scale = z.std(0) + 0.05
    with Seeded(seed):
        network = nn.Sequential(
            nn.Linear(z.shape[1], 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 3)
        )

    def read(latents: Tensor) -> Tensor:
        return network((latents - centre) / scale)

    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        rows = rng.integers(len(z), size=256)
        return nn.functional.l1_loss(read(z[rows]), positions[rows])

    rates = decaying_rate(recipe.reader_rate, recipe.reader_steps, recipe.warm_up_steps)
    Stage("reader", recipe, rates, seed).fit(network, loss)
    return read


def starts_and_reader(model: Model, recipe: AgentRecipe, seed: int) -> tuple[History, Reader]:
    """Encode short clips of the model's training films, and fit a reader to their frames.

    The reader's targets are measured from the frames' pixels, and not from the true state.
    """
    data = model.recipe.model_dump(include={"world", "masses", "without"})
    footage = split("train", seed=model.seed, **data).footage()
    clips = recipe.reader_frames // HISTORY_LENGTH
    episodes, times = footage.windows(np.random.default_rng(seed), clips, HISTORY_LENGTH - 1)
    frames = footage.frames(episodes.repeat(HISTORY_LENGTH), times.ravel())
    actions = torch.from_numpy(footage.actions[episodes, times[:, :-1]])

    z = torch.from_numpy(model.encode(frames))
    positions = torch.from_numpy(np.column_stack([centroid(frames), paddle(frames)])).float()
    starts = History(z.unflatten(0, (clips, -1)), actions)
    return starts, _fit_reader(z, positions, recipe, seed)


def _search_basis(features: Tensor, targets: Tensor, ridge: float) -> Tensor:
    """Reduce the features to a few, so that the search need not find a weight for each.

    `features` is (N, F + 1) with a last column of ones, and `targets` is (N, K). The result is a
    matrix (F + 1, K + 1). Multiplying by it gives ridge regression's estimates of the targets,
    whitened, and then a 1.
    """
    features = features[:, :-1]
    centre = features.mean(0)
    scale = features.std(0) + 1e-3
    x = ((features - centre) / scale).double()
    count, size = x.shape

    covariance = x.T @ x / count + ridge * torch.eye(size)
    weights = torch.linalg.solve(covariance, x.T @ targets.double() / count)

    # Whiten the estimates. The 2% keeps a direction that barely varies from being magnified.
    _, spreads, rotation = torch.linalg.svd(x @ weights / count**0.5, full_matrices=False)
    weights = weights @ rotation.T / (spreads + 0.02 * spreads[0])

    # Fold the standardising into the weights and a bias, and pass the column of ones through.
    weights = weights.float() / scale[:, None]
    affine = torch.vstack([weights, -centre[None] @ weights])
    return torch.column_stack([affine, torch.eye(size + 1)[-1]])


@validated
def train_agent(
    model: Model | str | os.PathLike[str], seed: Seed = 0, recipe: AgentRecipe = DEFAULT
) -> Agent:
    """Train a controller in a model's dreams, to keep the paddle under the ball.

    Each dream starts from four frames of the model's training films. The controller plays no
    real game, and the model is not changed.

    Parameters
    ----------
    model : Model, str or path
        The world model, or a name or folder as `load` takes it.
    seed : int
        Seeds the choice of dreams and the search.
    recipe : AgentRecipe
        The settings of the training. The default takes seconds.

    Returns
    -------
    Agent
        The model with its new controller.
    """
    world = model if isinstance(model, Model) else load(model)
    rng = np.random.default_rng(seed)
    generator = torch.Generator().manual_seed(seed)
    starts, read = starts_and_reader(world, recipe, seed)

    # The controller will watch five things: three positions, and the ball's move in x and y.
    positions = read(starts.z).detach()
    moves = positions[:, -1, :2] - positions[:, 0, :2]
    watched = torch.column_stack([positions[:, -1], moves])
    basis = _search_basis(starts.features(world, recipe.memory).detach(), watched, recipe.ridge)

    def controller_weights(parameters: Floats) -> Tensor:
        return basis @ torch.tensor(parameters).float().unflatten(-1, (-1, ACTIONS))

    @torch.no_grad()
    def score(candidates: Floats) -> Floats:
        """Each candidate's mean reward, over the same dreams for all."""
        weights = controller_weights(candidates)  # (population, features + 1, 3)
        rows = np.tile(rng.integers(len(starts.z), size=recipe.dreams), recipe.population)
        history = History(starts.z[rows], starts.actions[rows])
        reward = torch.zeros(len(rows))
        for _ in range(recipe.dream_steps):
            features = history.features(world, recipe.memory).unflatten(0, (-1, recipe.dreams))
            action = (features @ weights).argmax(-1).flatten()
            history = history.advance_in_dream(world, action, recipe.temperature, generator)
            ball_x, _, paddle_x = read(history.z[:, -1]).T
            reward += 1 - (ball_x - paddle_x).abs()  # as in the ball study
        return reward.view(-1, recipe.dreams).mean(1).numpy()

    best = evolve(score, basis.shape[1] * ACTIONS, recipe, rng)
    return Agent(world, controller_weights(best), recipe, seed, "ball.train_agent")
