"""The audit's prompts for the ball. Each is drawn so that one thing happens in it."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from wmlib.arrays import Booleans, Floats, Integers
from wmlib.audit.checks import Question
from wmlib.ball.world import box
from wmlib.ball.world.episodes import Episodes, draw_starts, simulate
from wmlib.ball.world.games import RESTING

FEWEST = 20  # episodes in any prompt
SHOWN = 4  # frames, where the ball's motion is to be seen
TRIES = 40  # for each episode, at a time
WALLS, CONTACTS = 5, 2  # kinds of each, which take turns
Accept = Callable[..., Any]  # of the episodes' numbers, and each twin


def _played(start: Floats, mass: Floats, plan: Integers) -> Episodes:
    states, actions, contacts = box.run(start, mass, plan)
    return Episodes(states, actions, contacts, mass)


def _plans(rng: np.random.Generator, count: int, steps: int, hold: int) -> Integers:
    held = rng.integers(3, size=(count, steps // hold + 2)).repeat(hold, axis=1)
    return np.take_along_axis(held, rng.integers(hold, size=(count, 1)) + np.arange(steps), axis=1)


def _chosen(
    rng: np.random.Generator, mass: Floats, moves: int, hold: int, accept: Accept, twins: int = 1
) -> list[Episodes]:
    """For each mass, the first random start that `accept`s. Twins part after the frames shown."""
    starts, plans = np.empty((len(mass), 5)), np.empty((twins, len(mass), moves), np.int64)
    waiting = np.arange(len(mass))
    while len(waiting):
        rows = waiting[:200].repeat(TRIES)
        start = draw_starts(rng, box.speed(mass[rows]))
        # Lower than usual, or no heavy ball would reach the floor in time.
        start[:, box.Y] = rng.uniform(RESTING, 1 - box.RADIUS, len(rows))
        plan = np.stack([_plans(rng, len(rows), moves, hold) for _ in range(twins)])
        plan[1:, :, : SHOWN - 1] = plan[0, :, : SHOWN - 1]
        good = np.flatnonzero(accept(rows, *(_played(start, mass[rows], each) for each in plan)))
        found, first = np.unique(rows[good], return_index=True)
        starts[found], plans[:, found] = start[good[first]], plan[:, good[first]]
        waiting = np.setdiff1d(waiting, found)
    return [_played(starts, mass, plan) for plan in plans]


def _turns(episodes: Episodes) -> Booleans:
    """Whether each step changes each component of the velocity, (E, T, 2)."""
    return np.abs(np.diff(episodes.velocities, axis=1)) > 1e-12


def _one_wall(rows: Integers, episodes: Episodes) -> Booleans:
    """The left, the right, the floor, the ceiling, and then a glancing bounce off any."""
    turns, first = _turns(episodes), episodes.velocities[:, 0]
    axis = turns.any(axis=1).argmax(axis=1)
    inward = first[np.arange(len(axis)), axis] / episodes.speed
    kind = np.where(np.abs(inward) < 0.4, 4, 2 * axis + (inward > 0))
    timely = turns[:, SHOWN : SHOWN + 3].any(axis=(1, 2)) & (kind == rows % WALLS)
    return timely & (turns.sum(axis=(1, 2)) == 1) & ~episodes.contacts.any(axis=1)


def _busy_paddle(rows: Integers, episodes: Episodes) -> Booleans:
    moving = np.diff(episodes.states[..., box.PADDLE]) != 0
    return (moving.mean(axis=1) > 0.5) & (episodes.positions[..., 1].min(axis=1) > 0.2)


def _hit_and_miss(rows: Integers, hit: Episodes, miss: Episodes) -> Booleans:
    """On the paddle's face, and then on a corner."""
    when, each = hit.contacts.argmax(axis=1), np.arange(len(hit))
    offset = np.abs(hit.states[each, when + 1, box.X] - hit.states[each, when + 1, box.PADDLE])
    placed = np.where(rows % CONTACTS, np.abs(offset - 0.16) < 0.015, offset < 0.1)
    timely = (when >= SHOWN + 3) & (when < SHOWN + 7) & placed
    clear = np.abs(miss.positions[..., 0] - 0.5).max(axis=1) < 0.38
    good = timely & clear & (hit.contacts.sum(axis=1) == 1) & ~miss.contacts.any(axis=1)
    good[good] = _foreseeable(hit.take(good), miss.take(good))
    return good


def _foreseeable(hit: Episodes, miss: Episodes) -> Booleans:
    """Whether the twins' difference survives a nudge that is too small for a frame to show."""
    gaps = []
    for nudge in (0, *(0.004 * np.vstack([np.eye(5)[:2], -np.eye(5)[:2]]))):
        a, b = (_played(x.states[:, 0] + nudge, x.mass, x.actions).positions for x in (hit, miss))
        gaps.append(a - b)
    size, *changes = np.linalg.norm([gaps[0], *(gaps[1:] - gaps[0])], axis=-1).sum(axis=-1)
    return np.max(changes, axis=0) < 0.25 * size


def questions(seed: int, episodes: int) -> dict[str, Question]:
    """Short dreams get half of the `episodes`, and long ones and twins a quarter."""
    half, quarter, asked = max(FEWEST, episodes // 2), max(FEWEST, episodes // 4), {}

    def ask(name: str, truth: Episodes, shown: int = SHOWN, temperature: float = 0.0) -> None:
        steps = truth.actions.shape[1] - shown + 1
        asked[name] = Question(
            name, truth.frames(0, shown), steps, truth, truth.actions, temperature
        )

    def drawn(name: str, count: int, steps: int = 1, **masses: object) -> Episodes:
        return simulate(count, steps, seed=seed, stream=f"audit {name}", **masses)  # type: ignore[arg-type]

    def chosen(
        name: str, count: int, steps: int, hold: int, accept: Accept, twins: int = 1
    ) -> list[Episodes]:
        rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
        return _chosen(rng, drawn(name, count).mass, SHOWN - 1 + steps, hold, accept, twins)

    def cold(name: str, like: Episodes, mass: Floats) -> None:
        """From near the middle, where no heading meets a wall in time."""
        start = like.states[:, 0].copy()
        start[:, : box.VX] = [0.5, 0.51] + (start[:, : box.VX] - [0.5, 0.55]) * 0.18
        start[:, box.VX : box.PADDLE] *= (like.mass / mass)[:, None]
        ask(name, _played(start, mass, like.actions), 1)

    light, band = (
        drawn("light", half, 7, masses=(0.5, 0.85)),
        drawn("band", half, 7, masses=box.BAND, without=None),
    )
    cold("light", light, light.mass)
    cold("heavy", light, drawn("heavy", half, masses=(1.2, 2)).mass)
    cold("band", band, band.mass)
    ask("flight", chosen("flight", half, 6, 8, lambda _, x: ~_turns(x).any(axis=(1, 2)))[0])
    ask("wall", chosen("wall", WALLS * max(10, half // WALLS), 8, 8, _one_wall)[0])
    ask("paddle", chosen("paddle", quarter, 12, 3, _busy_paddle)[0])
    hit, miss = chosen("contact", CONTACTS * max(16, quarter // CONTACTS), 15, 8, _hit_and_miss, 2)
    ask("hit", hit)
    ask("miss", miss)
    later = np.hstack([hit.actions, drawn("sampled", len(hit), 33).actions])
    ask("sampled", _played(hit.states[:, 0].copy(), hit.mass, later), temperature=1.0)
    ask("long", drawn("long", quarter, 7 + 64), 8)
    return asked
