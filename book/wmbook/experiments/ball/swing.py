"""A game that needs mass. See the chapter "What does the agent know?".

A ball is served, and the player sees one still frame. The paddle waits at the left wall, and can
cross the box once. All that the player chooses is when.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from wmlib.arrays import Booleans, Floats, Integers
from wmlib.ball.models.agents import DEFAULT
from wmlib.ball.models.dream_games import touches
from wmlib.ball.world import box
from wmlib.ball.world.box import BAND, MASSES, Frames
from wmlib.ball.world.episodes import draw_masses, render
from wmlib.ball.world.games import RESTING

PLACES = (0.2, 0.7), (0.3, 0.9)  # the corners between which a serve starts
HEADING = np.array([np.sin(0.35), -np.cos(0.35)])
STEPS, EARLIEST = 84, 3
TIMES = np.arange(EARLIEST, 72)  # at which a swing may begin
PLANS = np.where(np.arange(STEPS) >= TIMES[:, None], box.RIGHT, box.STAY)


def serves(count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Each serve's place (count, 2) and mass."""
    return rng.uniform(*PLACES, (count, 2)), draw_masses(rng, count, MASSES, BAND)


def states(place: Floats, mass: Floats) -> Floats:
    velocity = box.speed(mass)[:, None] * HEADING
    return np.column_stack([place, velocity, np.full(len(mass), box.PADDLE_WIDTH / 2)])


def _at_first_visit(height: Floats, contact: Booleans, mass: Floats) -> Booleans:
    low = (height < RESTING + box.speed(mass)[:, None]) | contact
    visit = np.cumsum(np.diff(low.astype(int), prepend=0) > 0, axis=1)
    return (contact & (visit == 1)).any(axis=1)


def outcomes(place: Floats, mass: Floats) -> Booleans:
    """Whether each serve is caught, for each time of the swing: (serves, times)."""
    runs = (box.run(states(place, mass), mass, np.tile(plan, (len(mass), 1))) for plan in PLANS)
    return np.stack(
        [_at_first_visit(path[:, 1:, box.Y], hit, mass) for path, _, hit in runs], axis=1
    )


def best_without_mass(place: Floats, rng: np.random.Generator) -> Integers:
    """For each place, the index of the time that catches most of all masses. None can do better."""
    mass = draw_masses(rng, 400, MASSES, BAND)
    return np.array(
        [outcomes(np.tile(x, (len(mass), 1)), mass).sum(axis=0).argmax() for x in place]
    )


def trained(model: Any, seed: int, count: int = 200) -> Callable[[Frames], Integers]:
    """A controller from one frame to a time's index. It learns from dreams of every swing."""
    import torch

    from wmlib.ball.models.agents import search
    from wmlib.ball.models.agents.agent import History

    def features(frames: Frames) -> Any:
        z = torch.from_numpy(model.encode(frames))
        return History.from_first_frame(z).features(model, memory=True)

    read, rng = search.starts_and_reader(model, DEFAULT, seed)[1], np.random.default_rng([seed, 1])
    place, mass = serves(count, rng)
    opening = box.run(states(place, mass), mass, np.tile(PLANS[0, :EARLIEST], (count, 1)))[0]
    z = model.encode(frames := render(opening, mass[:, None]))
    with torch.no_grad():
        caught = np.empty((count, len(TIMES)))
        for n, plan in enumerate(PLANS):
            seen = read(torch.from_numpy(model.imagine(z, np.tile(plan, (count, 1))))).numpy()
            near = touches(seen[..., :2], seen[..., 2], box.speed(mass)[:, None])
            caught[:, n] = _at_first_visit(seen[..., 1], near, mass)
        early = torch.from_numpy(np.hstack([seen[:, 0, :2], seen[:, 8, :2]]))  # in the dream
        basis = search._search_basis(shown := features(frames[:, 0]), early, DEFAULT.ridge)

    def timed(x: Any, candidates: Any) -> Integers:
        times = (
            (20 * (0.3 * torch.tensor(candidates).float() @ (x @ basis).T).exp()).round().numpy()
        )
        return (times.clip(TIMES[0], TIMES[-1]) - EARLIEST).astype(int)

    def scores(candidates: Any) -> Any:
        return caught[np.arange(count), timed(shown, candidates)].mean(axis=1)

    best = search.evolve(scores, basis.shape[1], DEFAULT.but(generations=60), rng)
    return torch.no_grad()(lambda frames: timed(features(frames), best))
