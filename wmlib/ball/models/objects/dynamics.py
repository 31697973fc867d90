"""Small networks that predict how a ball and a paddle move. They are told of no wall.

The ball bounces in a box, and its colour shows its mass: a heavier ball is slower. Three actions
move the paddle. The encoder in vision.py turns each frame into a latent of ten numbers: four
"places", the column and row of each object's centre, and six "appearances", their colours.
A "move" is the change in the places from one frame to the next, in pixels. The "opening" is the
first move after a single frame, whose direction cannot be known. In shapes, B counts the examples
of a batch, E episodes and T frames.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from wmlib.arrays import Floats
from wmlib.ball.models.mixture import Mixture
from wmlib.ball.models.networks import ACTIONS, Dynamics, encoded
from wmlib.ball.models.objects.settings import ObjectsSettings
from wmlib.ball.models.objects.vision import APPEARANCES, OBJECTS, PLACES, Keypoints, centred
from wmlib.ball.world.episodes import Footage
from wmlib.training import Stage

HISTORY = 3  # how many past moves the network sees
COMPONENTS = 16  # of the mixture over an object's first move
WIDTH = 128  # of the residual network's layers
KNOTS = 15  # evenly spaced marks along a ruler, on which `knot_features` locates a length
KNOT_SPACING = 4  # pixels
PLACE_SCALE = 16  # pixels, to bring places near 1
MEDIAN_TO_DEVIATION = 1.4826  # a Gaussian's standard deviation over its median absolute value


class State(NamedTuple):
    """All that the model knows of B episodes at one frame."""

    places: Tensor  # (B, 4)
    appearances: Tensor  # (B, 6). They are held constant by design, which is not learned.
    moves: Tensor  # (B, 12): the last three, oldest first, with zeros for those not seen
    known: Tensor  # (B, 3): 1 for each of those moves that was seen

    @property
    def z(self) -> Tensor:
        """The frame's latent, (B, 10)."""
        return torch.hstack([self.places, self.appearances])

    def moved(self, move: Tensor) -> "State":
        """The state one frame later, after `move` (B, 4)."""
        moves = torch.hstack([self.moves[:, PLACES:], move])
        known = F.pad(self.known[:, 1:], (0, 1), value=1)
        return State(self.places + move, self.appearances, moves, known)


def _state_after(z: Tensor, known: Tensor) -> State:
    """The state after four latents (B, 4, 10), given which moves between them were seen (B, 3)."""
    places, appearances = z.tensor_split([PLACES], dim=2)
    moves = places.diff(dim=1) * known[..., None]
    return State(places[:, -1], appearances[:, -1], moves.flatten(1), known)


def knot_features(lengths: Tensor) -> Tensor:
    """Lengths in pixels (B, N) as the interpolation weights of their nearest knots, (B, 15 N).

    A network learns a sharp change at one place far sooner from these than from the length itself.
    """
    offsets = lengths[..., None] / KNOT_SPACING - centred(KNOTS, lengths.device)
    # Scaled down, so that these many inputs do not drown the few others.
    return 0.2 * F.relu(1 - offsets.abs()).flatten(1)


class KeypointDynamics(Dynamics[Keypoints, State]):
    """Predicts each move from the last three. With none seen, a mixture chooses the first.

    A subclass decides what these two networks are shown.
    """

    recipe: ObjectsSettings

    def _add_networks(self, opening_inputs: int, later_inputs: int) -> None:
        """Make both networks. The later one also takes the past moves, and which are known."""
        # Each component of the first move has five numbers: a logit, two means and two scales.
        self.opening = nn.Sequential(
            nn.Linear(opening_inputs, 64),
            nn.SiLU(),
            nn.Linear(64, 64),
            nn.SiLU(),
            nn.Linear(64, OBJECTS * COMPONENTS * 5),
        )
        # The residual network for every later move.
        self.read = nn.Linear(later_inputs + HISTORY * (PLACES + 1), WIDTH)
        self.blocks = nn.ModuleList(nn.Linear(WIDTH, WIDTH) for _ in range(3))
        self.write = nn.Linear(WIDTH, PLACES)
        nn.init.zeros_(self.write.weight)  # so that at first it roughly repeats the last move
        # Random biases in the opening's last layer make the components start apart.
        nn.init.normal_(self.get_parameter("opening.4.bias"))
        self.jitter = nn.Buffer(torch.zeros(PLACES))  # the standard deviation of a move's error

    @abstractmethod
    def _measure(self, z: Tensor) -> None:
        """Take what is needed before training from all the latents, (E, T, 10)."""

    @abstractmethod
    def read_appearance(self, appearances: Tensor) -> Tensor:
        """The one number (..., 1) through which appearances (..., 6) affect the motion."""

    @abstractmethod
    def first_move(self, places: Tensor, condition: Tensor) -> Mixture:
        """The distribution of each object's move (B, 2, 2), given a row of `conditions` each."""

    @abstractmethod
    def next_move(self, state: State, condition: Tensor) -> Tensor:
        """The move (B, 4) that follows those already seen."""

    def conditions(self, appearances: Tensor, actions: Tensor) -> Tensor:
        """One number for the appearances (..., 6), beside each one-hot action: (..., 4)."""
        number = self.read_appearance(appearances).expand(*actions.shape, 1)
        return torch.cat([number, F.one_hot(actions, ACTIONS)], dim=-1)

    def _opening_mixture(self, *inputs: Tensor) -> Mixture:
        """Run the opening's network on inputs (B, any), side by side."""
        outputs = self.opening(torch.hstack(inputs))
        return Mixture.from_outputs(outputs.unflatten(-1, (OBJECTS, -1)), COMPONENTS)

    def _change_of_move(self, *inputs: Tensor) -> Tensor:
        """Run the residual network: how the next move differs from the last, (B, 4)."""
        hidden = self.read(torch.hstack(inputs)).relu()
        for block in self.blocks:
            hidden = hidden + block(hidden).relu()
        return self.write(hidden)

    def start(self, z: Tensor, actions: Tensor) -> State:
        """The state after latents (B, K, 10). Past actions are not needed: the moves show them."""
        # The times of the last four frames. Those before the first are negative.
        times = torch.arange(-HISTORY - 1, 0) + z.size(1)
        known = (times[:-1] >= 0).float().expand(len(z), -1)
        return _state_after(z[:, times.clamp(min=0)], known)

    def step(
        self, state: State, action: Tensor, temperature: float, generator: torch.Generator | None
    ) -> State:
        """The state after one action (B,). A temperature above 0 samples the move."""
        condition = self.conditions(state.appearances, action)
        if not state.known.any():
            move = self.first_move(state.places, condition).draw(temperature, generator)
            # Rounded as a difference of two places, so that `start` on both frames agrees exactly.
            return state.moved(state.places + move.flatten(1) - state.places)
        move = self.next_move(state, condition)
        if temperature:
            move += temperature**0.5 * self.jitter * torch.randn(move.shape, generator=generator)
        return state.moved(move)

    def fit(self, vision: Keypoints, footage: Footage, stage: Stage) -> None:
        """Fit the later moves to short rollouts, and the mixture to single moves."""
        recipe = self.recipe
        z = encoded(footage, vision.encode, stage)
        actions = stage.tensor(footage.actions)
        self._measure(z)
        # A window is a run of frames: four to start from, and then those to predict.
        cumulative_chances = self._window_chances(z).cumsum()
        offsets = np.arange(HISTORY + 1 + recipe.rollout)

        def loss(rng: np.random.Generator, progress: float) -> Tensor:
            # `progress`, the share of training that is done, does not affect this loss.
            drawn = np.searchsorted(cumulative_chances[:-1], rng.random((recipe.dynamics_batch, 1)))
            episodes, starts = np.divmod(drawn, len(cumulative_chances) // len(z))
            times = starts + offsets
            taken = actions[episodes, times[:, HISTORY:-1]]
            rollout_loss = self._rollout_loss(z[episodes, times], taken, rng, stage)

            # Pairs of consecutive frames, drawn evenly: their episodes and their two times.
            sampled, pairs = footage.windows(rng, recipe.opening_batch, steps=1)
            taken = actions[sampled, pairs[:, :1]].flatten()
            opening_loss = self._opening_loss(z[sampled, pairs], taken)
            return rollout_loss + recipe.opening_weight * opening_loss

        stage.fit(self, loss)

    def _window_chances(self, z: Tensor) -> Floats:
        """The chance of drawing each window of each episode. Bounces are rare, so are favoured."""
        recipe = self.recipe
        sudden = (z[..., :PLACES].diff(dim=1, n=2).abs() > recipe.sudden).float()
        # A change counts for more in a coordinate that seldom has one. The 0.002 bounds that
        # weight, for a coordinate that almost never does.
        surprise = (sudden / (sudden.mean(dim=(0, 1)) + 0.002)).sum(dim=2)
        # Each window weighs as much as the most surprising of its predicted frames, and never 0.
        windows = surprise[:, HISTORY - 1 :].unfold(1, recipe.rollout, 1)
        weights = windows.amax(dim=2).cpu().double() + 1e-9
        evenly = (1 - recipe.surprising) / weights.numel()
        return (evenly + recipe.surprising * weights / weights.sum()).numpy()

    def _rollout_loss(
        self, z: Tensor, actions: Tensor, rng: np.random.Generator, stage: Stage
    ) -> Tensor:
        """Roll out from the first four latents of each window: the mean distance from the rest."""
        batch = len(z)
        past, future = z.tensor_split([HISTORY + 1], dim=1)
        # Noise of every size up to the recipe's, so that clean histories are seen too.
        sizes = stage.tensor(self.recipe.history_noise * rng.random((batch, 1, 1), np.float32))
        past[..., :PLACES] += sizes * stage.noise(rng, batch, HISTORY + 1, PLACES)
        masked = rng.choice(HISTORY, size=(batch, 1), p=self.recipe.hidden_moves)
        state = _state_after(past, stage.tensor(np.arange(HISTORY) >= masked).float())

        path = []
        for condition in self.conditions(state.appearances[:, None], actions).unbind(1):
            state = state.moved(self.next_move(state, condition))
            path.append(state.places)
        errors = torch.stack(path, dim=1) - future[..., :PLACES]

        # Sampling adds noise as large as the usual error, a running mean over some 50 batches.
        median_error = errors[:, 0].detach().abs().median(dim=0).values
        self.jitter.lerp_(MEDIAN_TO_DEVIATION * median_error, 0.02)
        squares = errors.square().unflatten(-1, (OBJECTS, 2)).sum(dim=-1)
        return (squares + self.recipe.smooth_below**2).sqrt().mean()

    def _opening_loss(self, z: Tensor, actions: Tensor) -> Tensor:
        """The negative log likelihood of the move between two latents (B, 2, 10)."""
        places, appearances = z.tensor_split([PLACES], dim=2)
        condition = self.conditions(appearances[:, 0], actions)
        move = places.diff(dim=1).view(-1, OBJECTS, 2)
        return self.first_move(places[:, 0], condition).loss(move).mean()


class Motion(KeypointDynamics):
    """The networks see places and moves in pixels, and appearance as its principal component."""

    def __init__(self, recipe: ObjectsSettings) -> None:
        super().__init__(recipe)
        # A learned curve that corrects the principal component, since speed is not linear in it.
        self.trait = nn.Sequential(nn.Linear(1, 8), nn.Tanh(), nn.Linear(8, 1))
        scene = PLACES + 1 + ACTIONS  # the keypoints, one number for appearance, and the action
        # Later moves also read the knots of the four places, and of the objects' gap in x and y.
        self._add_networks(opening_inputs=scene, later_inputs=scene + (PLACES + 2) * KNOTS)
        self.centre = nn.Buffer(torch.zeros(APPEARANCES))  # the mean appearance in training
        self.axis = nn.Buffer(torch.zeros(APPEARANCES, 1))  # its first principal component

    def _measure(self, z: Tensor) -> None:
        appearances = z[..., PLACES:].flatten(0, 1).cpu()
        axis = torch.linalg.eigh(appearances.T.cov()).eigenvectors[:, -1:]
        self.centre.copy_(appearances.mean(dim=0))
        # An eigenvector's sign is arbitrary, so it is fixed here.
        self.axis.copy_(self.recipe.shade_scale * axis * axis.sum().sign())

    def read_appearance(self, appearances: Tensor) -> Tensor:
        """One number (..., 1) for how light or heavy the ball looks, from appearances (..., 6)."""
        shade = (appearances - self.centre) @ self.axis
        return shade + self.trait(shade)

    def first_move(self, places: Tensor, condition: Tensor) -> Mixture:
        """A mixture of possible moves, since a single frame does not show the ball's direction."""
        return self._opening_mixture(places / PLACE_SCALE, condition)

    def next_move(self, state: State, condition: Tensor) -> Tensor:
        """The next move, (B, 4): the last one, plus the change that the network predicts."""
        places, _, moves, known = state  # the appearances enter through `condition`
        gap = places[:, :2] - places[:, 2:]
        knots = knot_features(torch.hstack([places, gap]))
        change = self._change_of_move(places / PLACE_SCALE, knots, condition, moves, known)
        return moves[:, -PLACES:] + change
