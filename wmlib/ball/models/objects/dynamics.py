"""M of the `objects` model: a small network that moves the keypoints. It is told of no wall."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.arrays import Floats
from wmlib.ball.models.mixture import Mixture
from wmlib.ball.models.networks import ACTIONS, Dynamics, encoded
from wmlib.ball.models.objects import ObjectsRecipe
from wmlib.ball.models.objects.vision import LOOKS, OBJECTS, PLACES, Keypoints
from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

HISTORY = 3  # how many past moves it sees
OPENINGS = 16  # components of the mixture over an object's first move
WIDTH = 128
KNOT_SPACING, KNOTS = 4, 15  # a ruler across the frame, in pixels
SPREAD = 16  # pixels, to bring places near 1


class State(NamedTuple):
    places: Tensor  # (B, 4)
    looks: Tensor  # (B, 6), which the model assumes constant, and did not learn to be
    moves: Tensor  # (B, 12): the last three, oldest first
    known: Tensor  # (B, 3): which of them were seen

    @property
    def z(self) -> Tensor:
        return torch.cat([self.places, self.looks], dim=-1)

    def moved(self, move: Tensor) -> "State":
        moves = torch.cat([self.moves[:, PLACES:], move], dim=-1)
        return State(
            self.places + move, self.looks, moves, F.pad(self.known[:, 1:], (0, 1), value=1.0)
        )


def _state(z: Tensor, known: Tensor) -> State:
    """From four codes (B, 4, 10), and which of the moves between them were seen."""
    moves = (z[..., :PLACES].diff(dim=1) * known[..., None]).flatten(1)
    return State(z[:, -1, :PLACES], z[:, -1, PLACES:], moves, known)


class Motion(Dynamics):
    """Predicts each move from the last three. With none seen, a mixture chooses the first."""

    centre: Tensor
    axis: Tensor
    jitter: Tensor

    def __init__(self, recipe: ObjectsRecipe) -> None:
        super().__init__(recipe)
        scene = PLACES + 1 + ACTIONS
        self.trait = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
        self.opening = nn.Sequential(
            nn.Linear(scene, 64),
            nn.SiLU(),
            nn.Linear(64, 64),
            nn.SiLU(),
            components := nn.Linear(64, OBJECTS * OPENINGS * (1 + 2 * 2)),
        )
        self.read = nn.Linear(scene + HISTORY * (PLACES + 1) + (PLACES + 2) * KNOTS, WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.write = nn.Linear(WIDTH, PLACES)
        nn.init.zeros_(self.write.weight)
        nn.init.normal_(components.bias)  # so that the components start apart
        # Measured from the training footage:
        self.register_buffer("centre", torch.zeros(LOOKS))  # the mean appearance
        self.register_buffer("axis", torch.zeros(LOOKS, 1))  # along which it varies most
        self.register_buffer("jitter", torch.zeros(PLACES))  # the usual error of one move

    def shade(self, looks: Tensor) -> Tensor:
        """Appearances (B, 6) as one number, (B, 1)."""
        return (looks - self.centre) @ self.axis

    def _given(self, looks: Tensor, actions: Tensor) -> Tensor:
        """What a dream cannot change: one number for appearance, and each action, (B, H, 4)."""
        shade = self.shade(looks)
        trait = (shade + self.trait(shade))[:, None].expand(-1, actions.shape[1], -1)
        return torch.cat([trait, F.one_hot(actions, ACTIONS).to(looks.dtype)], dim=-1)

    def first_move(self, z: Tensor, action: Tensor) -> Mixture:
        """The distribution of each object's move (B, 2, 2) after a single frame."""
        given = self._given(z[:, PLACES:], action[:, None])[:, 0]
        outputs = self.opening(torch.cat([z[:, :PLACES] / SPREAD, given], dim=-1))
        return Mixture.from_outputs(outputs.unflatten(-1, (OBJECTS, -1)), OPENINGS)

    def next_move(self, state: State, given: Tensor) -> Tensor:
        """The move (B, 4) that follows those already seen."""
        places, _, moves, known = state
        # Each coordinate, and the gap between the objects, also lights its two nearest knots.
        # A network learns a sharp change at one place far sooner from those.
        knots = torch.arange(KNOTS, device=places.device) - KNOTS // 2
        lengths = torch.cat([places, places[:, :2] - places[:, 2:]], dim=-1) / KNOT_SPACING
        lit = 0.2 * F.relu(1 - (lengths[..., None] - knots).abs()).flatten(1)
        h = F.relu(self.read(torch.cat([places / SPREAD, lit, given, moves, known], dim=-1)))
        for block in self.blocks:
            h = h + F.relu(block(h))
        return moves[:, -PLACES:] + self.write(h)

    def start(self, z: Tensor, actions: Tensor) -> State:
        recent = torch.arange(z.shape[1] - HISTORY - 1, z.shape[1])
        return _state(z[:, recent.clamp(min=0)], (recent[:-1] >= 0).float().expand(len(z), -1))

    def step(self, state: State, action: Tensor, temperature: float, generator: Any) -> State:
        if not state.known.any():
            move = self.first_move(state.z, action).draw(temperature, generator).flatten(1)
            return state.moved(state.places + move - state.places)  # as two frames would show it
        move = self.next_move(state, self._given(state.looks, action[:, None])[:, 0])
        if temperature:
            move += temperature**0.5 * self.jitter * torch.randn(move.shape, generator=generator)
        return state.moved(move)

    def _cumulative_chances(self, z: Tensor) -> Floats:
        """For drawing the first frame of a rollout, favouring those with a rare change of move."""
        recipe, share = self.recipe, self.recipe.surprising
        sudden = (z[..., :PLACES].diff(dim=1, n=2).abs() > recipe.sudden).float()
        surprise = (sudden / (sudden.mean(dim=(0, 1)) + 0.002)).sum(dim=-1)[:, HISTORY - 1 :]
        weights = surprise.unfold(1, recipe.rollout, 1).amax(dim=-1).cpu().double() + 1e-9
        return ((1 - share) / weights.numel() + share * weights / weights.sum()).numpy().cumsum()

    def fit(self, vision: Keypoints, footage: Footage, stage: Stage) -> None:
        """Fit to its own short rollouts, and its mixture to single moves."""
        recipe, batch = self.recipe, self.recipe.dynamics_batch
        z, actions = encoded(footage, vision.encode, stage), stage.tensor(footage.actions)
        looks = z[..., PLACES:].flatten(0, 1).cpu()
        axis = torch.linalg.eigh(looks.T.cov()).eigenvectors[:, -1:]
        self.centre.copy_(looks.mean(dim=0))
        self.axis.copy_(recipe.shade_scale * axis * axis.sum().sign())
        chances, times = self._cumulative_chances(z), np.arange(HISTORY + 1 + recipe.rollout)

        def loss(rng: np.random.Generator, progress: float) -> Tensor:
            drawn = np.searchsorted(chances[:-1], rng.random((batch, 1)))
            starts = len(chances) // len(z)
            e, t = stage.tensor(drawn // starts), stage.tensor(drawn % starts + times)
            past, future = z[e, t].split([HISTORY + 1, recipe.rollout], dim=1)
            # Noise of every size up to the recipe's, so that clean histories are seen too.
            sizes = recipe.history_noise * stage.tensor(rng.random((batch, 1, 1), dtype=np.float32))
            past[..., :PLACES] += sizes * stage.noise(rng, batch, HISTORY + 1, PLACES)
            hidden = rng.choice(HISTORY, size=(batch, 1), p=recipe.hidden_moves)
            state, path = _state(past, stage.tensor(np.arange(HISTORY) >= hidden).float()), []
            for given in self._given(state.looks, actions[e, t[:, HISTORY:-1]]).unbind(1):
                state = state.moved(self.next_move(state, given))
                path.append(state.places)
            errors = torch.stack(path, dim=1) - future[..., :PLACES]
            with torch.no_grad():  # a running median, as a Gaussian's standard deviation
                self.jitter.lerp_(1.4826 * errors[:, 0].abs().median(dim=0).values, 0.02)
            squares = (errors**2).unflatten(-1, (OBJECTS, 2)).sum(dim=-1)
            distances = (squares + recipe.smooth_below**2).sqrt()

            e, t = map(stage.tensor, footage.windows(rng, recipe.opening_batch, 1))
            before, after = z[e, t].unbind(1)
            move = (after - before)[:, :PLACES].unflatten(-1, (OBJECTS, 2))
            opening = self.first_move(before, actions[e[:, 0], t[:, 0]]).loss(move)
            return distances.mean() + recipe.opening_weight * opening.mean()

        stage.fit(self, loss)
