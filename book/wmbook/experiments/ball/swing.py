"""The swing: a game that only a dream with the right physics can teach.

Explained in the chapter "Agents that learn in a dream". A ball is served down and to the right,
and the player sees one still frame. The paddle waits at the left wall and can cross the box once.
The player chooses only when, and the ball's colour is its only clue to the ball's speed.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from wmbook.experiments.ball.jobs import job, shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.arrays import Booleans, Floats, Integers
from wmlib.ball.models import agents
from wmlib.ball.models.dream_games import touches
from wmlib.ball.models.recipe import RECIPES
from wmlib.ball.world import box
from wmlib.ball.world.box import BAND, MASSES, Frames
from wmlib.ball.world.episodes import draw_masses, render
from wmlib.ball.world.games import RESTING
from wmlib.ball.world.pixels import centroid
from wmlib.formats import Record
from wmlib.statistics import Estimate, share

if TYPE_CHECKING:
    from wmlib.ball.models.model import Model

CORNERS = (0.2, 0.7), (0.3, 0.9)  # of the rectangle in which a serve starts
HEADING = np.array([np.sin(0.35), -np.cos(0.35)])  # the same for every serve
STEPS = 84  # long enough for the slowest ball to land
TIMES = np.arange(3, 72)  # at which a swing may begin
PLANS = np.where(np.arange(STEPS) >= TIMES[:, None], box.RIGHT, box.STAY)  # (times, steps)

SEARCH = agents.DEFAULT.but(generations=60)
TRAINING_SERVES = 200
TEST_SERVES = 1000
SEEDS = range(3)  # the design was fixed beforehand, on the serves of seeds 100 and 101
EXAMPLE_PLACE = (0.25, 0.8)
EXAMPLE_MASSES = np.geomspace(*MASSES, 13)

SpeedLaw = Callable[[Floats], Floats]  # from masses to speeds
Controller = Callable[[Frames], Integers]  # from still frames to indices into TIMES


def one_speed(mass: Floats) -> Floats:
    """The speed of a ball of mass 1, whatever the mass."""
    return np.full_like(mass, box.SPEED)


LAWS: dict[str, SpeedLaw] = {
    "simulator": box.speed,
    "still ball": np.zeros_like,
    "one speed": one_speed,
    "reversed law": lambda mass: box.speed(1 / mass),
}
# The world model of each seed. The blind twin is only a check, so all three share the shipped one.
MODEL_SEEDS = {"objects": (0, 1, 2), "rnn": (0, 1, 2), "objects-blind": (0, 0, 0)}


@dataclass(frozen=True)
class Serves:
    """The truth about a batch of serves. A controller or a world model is given only their frames.

    Attributes
    ----------
    place : array of shape (serves, 2)
        Where each ball starts.
    mass : array of shape (serves,)
        Each ball's mass.
    """

    place: Floats
    mass: Floats

    def states(self, law: SpeedLaw = box.speed) -> Floats:
        """Set the serves moving.

        Parameters
        ----------
        law : callable
            From masses to speeds. The default is the true law.

        Returns
        -------
        array of shape (serves, 5)
            The simulator's first states: the ball's x, y, vx and vy, and the paddle's x.
        """
        velocity = law(self.mass)[:, None] * HEADING
        paddle_x = np.full(len(self.mass), box.PADDLE_WIDTH / 2)
        return np.column_stack([self.place, velocity, paddle_x])

    def frames(self) -> Frames:
        """Draw the one still frame that is shown of each serve.

        Returns
        -------
        uint8 array of shape (serves, 64, 64, 3)
            The ball at its starting place, and the paddle at the left wall.
        """
        return render(self.states(), self.mass)

    def prompts(self) -> Frames:
        """Draw the two frames from which a world model starts its dream of each serve.

        The second frame shows the direction. Every ball has moved equally far in it, whatever
        its mass, so the motion does not give away the true speed.

        Returns
        -------
        uint8 array of shape (serves, 2, 64, 64, 3)
            The still frame, and the frame after it at the speed of a ball of mass 1.
        """
        waiting = np.full((len(self.mass), 1), box.STAY)
        states, _, _ = box.run(self.states(one_speed), self.mass, waiting)
        return render(states, self.mass[:, None])

    def run(self, plan: Integers, law: SpeedLaw = box.speed) -> tuple[Floats, Booleans]:
        """Play the same actions on every serve, in the simulator.

        Parameters
        ----------
        plan : integer array of shape (steps,)
            The paddle's action at each step.
        law : callable
            From masses to speeds. The default is the true law.

        Returns
        -------
        states : array of shape (serves, steps, 5)
            The state after each step.
        contacts : bool array of shape (serves, steps)
            Whether the ball touched the paddle during it.
        """
        plans = np.tile(plan, (len(self.mass), 1))
        states, _, contacts = box.run(self.states(law), self.mass, plans)
        return states[:, 1:], contacts


def draw_serves(count: int, rng: np.random.Generator) -> Serves:
    """Draw random serves, with the masses that the world models were trained on.

    Parameters
    ----------
    count : int
        How many.
    rng : numpy.random.Generator
        The source of their places and masses.

    Returns
    -------
    Serves
        Their places and masses.
    """
    return Serves(rng.uniform(*CORNERS, (count, 2)), draw_masses(rng, count, MASSES, BAND))


def serves_from_one_place(masses: ArrayLike, place: ArrayLike = EXAMPLE_PLACE) -> Serves:
    """Make serves that differ only in mass.

    Parameters
    ----------
    masses : array of shape (serves,)
        Each ball's mass.
    place : pair of floats
        The x and y at which they all start, in box widths.

    Returns
    -------
    Serves
        One for each mass.
    """
    mass = np.array(masses, float)
    return Serves(np.tile(place, (len(mass), 1)), mass)


def _caught_at_first_visit(height: Floats, contact: Booleans, speed: Floats) -> Booleans:
    """Whether each ball touched the paddle the first time that it came down. Time is axis 1."""
    visiting = (height < RESTING + speed) | contact
    arrives = np.diff(visiting.astype(int), prepend=0) > 0
    return (contact & (arrives.cumsum(axis=1) == 1)).any(axis=1)


def real_catches(serves: Serves) -> Booleans:
    """Try every time of swing on every serve, in the real box.

    Parameters
    ----------
    serves : Serves
        The serves to play.

    Returns
    -------
    bool array of shape (serves, times)
        Whether the ball is caught, for each of `TIMES`.
    """
    speed = box.speed(serves.mass)[:, None]
    columns = []
    for plan in PLANS:
        states, contacts = serves.run(plan)
        columns.append(_caught_at_first_visit(states[..., box.Y], contacts, speed))
    return np.column_stack(columns)


def best_without_colour(rng: np.random.Generator, places: int = 20) -> Estimate:
    """The share caught by a player who takes, for each place, the best time over all masses."""
    best_shares = []
    for place in rng.uniform(*CORNERS, (places, 2)):
        serves = serves_from_one_place(draw_masses(rng, 200, MASSES, BAND), place)
        best_shares.append(real_catches(serves).mean(axis=0).max())
    return share(best_shares)


def _looks_caught(tracks: Floats) -> Booleans:
    """The reward in every dream, from its ball's x and y and its paddle's x: (serves, steps, 3).

    The speed that this needs is the dream's own, so the true one cannot reach the controller.
    """
    ball = tracks[..., :2]
    paddle_x = tracks[..., 2]
    step_lengths = np.linalg.norm(np.diff(ball, axis=1), axis=-1)
    speed = np.median(step_lengths, axis=1, keepdims=True)
    return _caught_at_first_visit(ball[..., box.Y], touches(ball, paddle_x, speed), speed)


def simulated_catches(serves: Serves, law: SpeedLaw) -> Booleans:
    """Try every time of swing on every serve, in the simulator with a law of speed of your choice.

    Parameters
    ----------
    serves : Serves
        The serves to play.
    law : callable
        From an array of masses to their speeds, in box widths a frame.

    Returns
    -------
    bool array of shape (serves, times)
        Whether the ball is caught, for each of `TIMES`.
    """
    runs = (serves.run(plan, law)[0] for plan in PLANS)
    return np.column_stack([_looks_caught(x[..., [box.X, box.Y, box.PADDLE]]) for x in runs])


def dreamed_catches(model: Model, prompts: Frames, seed: int) -> Booleans:
    """Try every time of swing in a model's dream of each serve: (serves, times).

    Positions are read from the dreamed latents by a network that is fitted, with `seed`, to single
    frames. Decoding a million frames would take many times as long.
    """
    import torch

    from wmlib.ball.models.agents.search import encode_clips, fit_reader

    clips, positions = encode_clips(model, agents.DEFAULT, seed)
    read = fit_reader(clips, positions, agents.DEFAULT, seed)
    z = model.encode(prompts)
    columns = []
    for plan in PLANS:
        dream = model.imagine(z, np.tile(plan, (len(z), 1)))
        tracks = read(torch.from_numpy(dream)).detach().numpy()
        columns.append(_looks_caught(tracks))
    return np.column_stack(columns)


def _features(frames: Frames) -> Floats:
    """The ball's x and y, and the red, green and blue of the pixel at its centre: (serves, 5)."""
    centre = centroid(frames)
    rows = ((1 - centre[:, box.Y]) * box.SIZE).astype(int)
    columns = (centre[:, box.X] * box.SIZE).astype(int)
    return np.column_stack([centre, frames[np.arange(len(frames)), rows, columns]])


def train_controller(frames: Frames, catches: Booleans, rng: np.random.Generator) -> Controller:
    """Evolve a controller that picks the time of the swing from one still frame.

    The logarithm of the time is a linear function of the ball's place and colour, with six weights.

    Parameters
    ----------
    frames : uint8 array of shape (serves, 64, 64, 3)
        One still frame of each training serve.
    catches : bool array of shape (serves, times)
        Which times of swing catch each serve, according to some dream. This is the only reward.
    rng : numpy.random.Generator
        The search's source of randomness.

    Returns
    -------
    callable
        From frames (serves, 64, 64, 3) to each serve's choice, as an index into `TIMES`.
    """
    from wmlib.ball.models.agents.search import evolve

    training = _features(frames)
    centre = training.mean(axis=0)
    scale = training.std(axis=0)

    def choose(features: Floats, weights: Floats) -> Integers:
        inputs = np.column_stack([(features - centre) / scale, np.ones(len(features))])
        times = 20 * np.exp(0.3 * weights @ inputs.T)  # weights of zero swing at step 20
        return times.round().clip(TIMES[0], TIMES[-1]).astype(int) - TIMES[0]

    def share_caught(candidates: Floats) -> Floats:
        return catches[np.arange(len(catches)), choose(training, candidates)].mean(axis=1)

    best = evolve(share_caught, training.shape[1] + 1, SEARCH, rng)
    return lambda shown: choose(_features(shown), best)


def score(controller: Controller, serves: Serves, catches: Booleans) -> Estimate:
    """Measure the share of serves that a controller catches.

    Parameters
    ----------
    controller : callable
        From `train_controller`.
    serves : Serves
        The serves to play.
    catches : bool array of shape (serves, times)
        Which times catch each of them, in the real box or in a dream.

    Returns
    -------
    Estimate
        The share, with a 95% interval over serves.
    """
    return share(catches[np.arange(len(catches)), controller(serves.frames())])


def measure(label: str, seed: int, recipe: Record | None = None, model_seed: int = 0) -> Record:
    """Train a controller in one dream, and score it in the real box.

    The dream is that of the model made by `recipe` and `model_seed` or, with no recipe, the
    simulator under `LAWS[label]`. `seed` draws the serves and the search's random numbers.
    """
    training_rng, test_rng, search_rng = np.random.default_rng(seed).spawn(3)
    training = draw_serves(TRAINING_SERVES, training_rng)
    test = draw_serves(TEST_SERVES, test_rng)
    if recipe is None:
        catches = simulated_catches(training, LAWS[label])
    else:
        model = shipped_or_trained(recipe, model_seed)
        catches = dreamed_catches(model, training.prompts(), seed)
    controller = train_controller(training.frames(), catches, search_rng)
    examples = serves_from_one_place(EXAMPLE_MASSES)
    return as_record(
        {
            "real": score(controller, test, real_catches(test)),
            "dreamed": score(controller, training, catches),
            "example_times": TIMES[controller(examples.frames())].tolist(),
        }
    )


SWEEP = Sweep(
    "ball_swing",
    measure,
    [{"label": label, "seed": seed} for label in LAWS for seed in SEEDS]
    + [
        job(name, RECIPES[name], seed) | {"model_seed": model_seeds[seed]}
        for name, model_seeds in MODEL_SEEDS.items()
        for seed in SEEDS
    ],
    minutes=6,
)
