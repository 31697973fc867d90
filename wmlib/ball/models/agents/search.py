"""Training a controller by evolution, inside a world model's predictions.

In the game, a paddle moves left or right to catch a bouncing ball. The world model encodes each
frame as a vector, its latent, and can predict latent after latent: that rollout is a dream. The
controller is rewarded for keeping the dreamed paddle under the dreamed ball. Their positions come
from the reader, a small network on latents, and are measured in widths of the box.
"""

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
        "verbose": -9,  # print nothing
        "verb_log": 0,  # write no files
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


def encode_clips(model: Model, recipe: AgentRecipe, seed: int) -> tuple[History, Tensor]:
    """Draw four-frame clips from the episodes that the model was trained on.

    Returns their latents and actions, and the positions in all their frames, (clips × 4, 3).
    Those are measured from the pixels, and not taken from the simulator's state.
    """
    # Which simulator made the episodes, its range of masses, and the masses that it left out.
    simulation = model.recipe.model_dump(include={"world", "masses", "without"})
    footage = split("train", seed=model.seed, **simulation).footage()
    count = recipe.reader_frames // HISTORY_LENGTH
    episodes, times = footage.windows(np.random.default_rng(seed), count, HISTORY_LENGTH - 1)
    frames = footage.frames(episodes.repeat(HISTORY_LENGTH), times.ravel())

    z = torch.from_numpy(model.encode(frames)).unflatten(0, times.shape)
    actions = torch.from_numpy(footage.actions[episodes, times[:, :-1]])
    positions = np.column_stack([centroid(frames), paddle(frames)])
    return History(z, actions), torch.tensor(positions).float()


def fit_reader(clips: History, positions: Tensor, recipe: AgentRecipe, seed: int) -> Reader:
    """Fit the reader to the results of `encode_clips`. Decoding every dream would take minutes."""
    z = clips.z.flatten(0, 1)
    centre = z.mean(0)
    scale = z.std(0) + 0.05  # so that drift in a nearly constant latent is not magnified
    with Seeded(seed):
        network = nn.Sequential(
            nn.Linear(z.shape[1], 64), nn.SiLU(), nn.Linear(64, 64), nn.SiLU(), nn.Linear(64, 3)
        )

    def read(latents: Tensor) -> Tensor:
        return network((latents - centre) / scale)

    def loss(rng: np.random.Generator, progress: float) -> Tensor:
        """The error on a random batch. It does not depend on the training's `progress`."""
        batch = rng.integers(len(z), size=256)
        return nn.functional.l1_loss(read(z[batch]), positions[batch])

    rates = decaying_rate(recipe.reader_rate, recipe.reader_steps, recipe.warm_up_steps)
    training = Stage("reader", recipe, rates, seed)
    training.fit(network, loss)
    return read


def _search_basis(features: Tensor, targets: Tensor, ridge: float) -> Tensor:
    """Reduce the features to a few, so that the search need not find a weight for each.

    `features` is (N, F + 1) with a last column of ones, and `targets` is (N, K). The result is a
    matrix (F + 1, K + 1). Multiplying by it gives ridge regression's estimates of the targets,
    whitened, and then a 1.
    """
    features = features[:, :-1]
    centre = features.mean(0)
    scale = features.std(0) + 1e-3  # only to avoid dividing by zero
    x = ((features - centre) / scale).double()
    count, size = x.shape

    covariance = x.T @ x / count + ridge * torch.eye(size)
    weights = torch.linalg.solve(covariance, x.T @ targets.double() / count)

    # Whiten the estimates. The 2% keeps a direction that barely varies from being magnified.
    _, deviations, rotation = torch.linalg.svd(x @ weights / count**0.5, full_matrices=False)
    deviations += 0.02 * deviations[0]
    weights = weights @ rotation.T / deviations

    # Fold the standardising into the weights and a row of biases. The ones pass straight through.
    weights = weights.float() / scale[:, None]
    basis = torch.block_diag(weights, torch.ones(1))
    basis[-1, :-1] = -centre[None] @ weights
    return basis


@validated
def train_agent(
    model: Model | str | os.PathLike[str], seed: Seed = 0, recipe: AgentRecipe = DEFAULT
) -> Agent:
    """Train a controller in a model's dreams, to keep the paddle under the ball.

    Each dream starts from four frames of the model's training episodes. The controller plays no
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
    if not isinstance(model, Model):
        model = load(model)
    rng = np.random.default_rng(seed)
    generator = torch.Generator().manual_seed(seed)
    clips, positions = encode_clips(model, recipe, seed)
    read = fit_reader(clips, positions, recipe, seed)

    # The controller will watch five things: three positions, and the ball's move in x and y.
    tracks = read(clips.z).detach()  # (clips, 4 frames, 3)
    last = tracks[:, -1]
    ball_move = (last - tracks[:, 0])[:, :2]
    watched = torch.column_stack([last, ball_move])
    basis = _search_basis(clips.features(model, recipe.memory).detach(), watched, recipe.ridge)

    def controller_weights(parameters: Floats) -> Tensor:
        """From the search's numbers (..., 6 x 3), a controller (..., features + 1, 3)."""
        return basis @ torch.tensor(parameters).float().unflatten(-1, (-1, ACTIONS))

    @torch.no_grad()
    def score(candidates: Floats) -> Floats:
        """Each candidate's mean reward over the same dreams. A frame earns 1 at most."""
        weights = controller_weights(candidates)  # (population, features + 1, 3)
        # The batch holds the same few clips once for each candidate.
        rows = np.tile(rng.integers(len(clips.z), size=recipe.dreams), recipe.population)
        history = History(clips.z[rows], clips.actions[rows])
        reward = torch.zeros(len(rows))
        for _ in range(recipe.dream_steps):
            features = history.features(model, recipe.memory).unflatten(0, (-1, recipe.dreams))
            action = (features @ weights).argmax(-1).flatten()
            history = history.advance_in_dream(model, action, recipe.temperature, generator)
            ball_x, _, paddle_x = read(history.z[:, -1]).T
            reward += 1 - (ball_x - paddle_x).abs()
        return reward.view(-1, recipe.dreams).mean(1).numpy()

    best = evolve(score, basis.shape[1] * ACTIONS, recipe, rng)
    return Agent(model, controller_weights(best), recipe, seed, "ball.train_agent")
