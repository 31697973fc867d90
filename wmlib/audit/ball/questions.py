"""The audit's prompts for the ball. Each is drawn so that one thing happens in it.

A prompt is a set of episodes, whose first frames a model is shown. The ball's colour shows its
mass, and a heavier ball is slower. *Twins* are two prompts that differ in one thing.

- "light" and "heavy" are twins in colour, and show one frame, so only the colour tells the speed.
- "band" is like them, with masses from the band that no training set holds.
- In "flight" the ball meets nothing, in "wall" it bounces once, and in "paddle" the actions vary.
- "hit" and "miss" are twins in their actions, so that the paddle hits the ball in only one.
- "sampled" carries "hit" on, and asks the model for a random future. "long" is any long episode.

A state is the ball's x, y, vx and vy, and the paddle's x, in box widths. A *plan* is a sequence of
the paddle's actions. In shapes, E counts episodes and T their steps.
"""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np

from wmlib.arrays import Booleans, Floats, Integers
from wmlib.audit.checks import Question
from wmlib.ball.world import box
from wmlib.ball.world.episodes import Episodes, draw_starts, simulate
from wmlib.ball.world.games import RESTING

FEWEST = 20  # episodes in any prompt
SHOWN = 4  # frames, where the ball's motion is to be seen
TRIES = 40  # random starts for each episode, at a time
# The kinds of bounce and of contact, which the episodes of a prompt take in turn.
WALLS = ("left", "right", "floor", "ceiling", "glancing")
CONTACTS = ("face", "corner")

# Which tries are fit to use, from the number of the episode that each is for, and from each twin.
Accept = Callable[..., Booleans]


def _simulated(start: Floats, mass: Floats, plan: Integers) -> Episodes:
    states, actions, contacts = box.run(start, mass, plan)
    return Episodes(states, actions, contacts, mass)


def _plans(rng: np.random.Generator, count: int, steps: int, hold: int) -> Integers:
    """Random actions, (count, steps), each held for `hold` steps."""
    held = rng.integers(3, size=(count, steps // hold + 2)).repeat(hold, axis=1)
    return np.take_along_axis(held, rng.integers(hold, size=(count, 1)) + np.arange(steps), axis=1)


def _drawn_until(
    seed: int, name: str, count: int, steps: int, accept: Accept, hold: int = 8, twins: int = 1
) -> list[Episodes]:
    """`count` episodes for each of `twins` prompts, by rejection sampling with `accept`.

    Twins' actions differ after the frames shown. `steps` frames follow those.
    """
    rng = np.random.default_rng([zlib.crc32(name.encode()), seed])
    mass = simulate(count, 1, seed=seed, stream=f"audit {name}").mass
    moves = SHOWN - 1 + steps
    starts = np.empty((count, 5))
    plans = np.empty((twins, count, moves), np.int64)
    waiting = np.arange(count)
    while len(waiting):
        numbers = waiting[:200].repeat(TRIES)  # 200 at a time bounds the memory
        start = draw_starts(rng, box.speed(mass[numbers]))
        # Lower than usual, or no heavy ball would reach the floor in time.
        start[:, box.Y] = rng.uniform(RESTING, 1 - box.RADIUS, len(numbers))
        plan = np.stack([_plans(rng, len(numbers), moves, hold) for _ in range(twins)])
        plan[1:, :, : SHOWN - 1] = plan[0, :, : SHOWN - 1]
        good = np.flatnonzero(
            accept(numbers, *(_simulated(start, mass[numbers], each) for each in plan))
        )
        found, first = np.unique(numbers[good], return_index=True)
        starts[found] = start[good[first]]
        plans[:, found] = plan[:, good[first]]
        waiting = np.setdiff1d(waiting, found)
    return [_simulated(starts, mass, plan) for plan in plans]


def _turns(episodes: Episodes) -> Booleans:
    """Whether each step changes each component of the velocity, (E, T, 2)."""
    return np.abs(np.diff(episodes.velocities, axis=1)) > 1e-12


def _straight(numbers: Integers, episodes: Episodes) -> Booleans:
    """The ball meets nothing. All episodes are of one kind, so their `numbers` do not matter."""
    return _turns(episodes).sum(axis=(1, 2)) == 0


def _one_wall(numbers: Integers, episodes: Episodes) -> Booleans:
    """One bounce of the right kind, soon after the frames shown."""
    turns = _turns(episodes)
    axis = turns.any(axis=1).argmax(axis=1)  # 0 for a side wall, and 1 for the floor or ceiling
    inward = episodes.velocities[np.arange(len(axis)), 0, axis] / episodes.speed
    glancing = np.abs(inward) < 0.4  # within 24 degrees of the wall
    kind = np.where(glancing, WALLS.index("glancing"), 2 * axis + (inward > 0))  # in WALLS
    timely = turns[:, SHOWN : SHOWN + 3].any(axis=(1, 2)) & (kind == numbers % len(WALLS))
    return timely & (turns.sum(axis=(1, 2)) == 1) & ~episodes.contacts.any(axis=1)


def _busy_paddle(numbers: Integers, episodes: Episodes) -> Booleans:
    """The paddle mostly moves, and the ball stays well above it."""
    moving = np.diff(episodes.states[..., box.PADDLE]) != 0
    return (moving.mean(axis=1) > 0.5) & (episodes.positions[..., box.Y].min(axis=1) > 0.2)


def _hit_and_miss(numbers: Integers, hit: Episodes, miss: Episodes) -> Booleans:
    """One contact of the right kind in the first twin, and none in the second."""
    when = hit.contacts.argmax(axis=1)
    after = hit.states[np.arange(len(hit)), when + 1]
    offset = np.abs(after[:, box.X] - after[:, box.PADDLE])
    # The paddle reaches 0.13 to each side, so a ball at 0.16 strikes its corner.
    placed = np.where(numbers % len(CONTACTS), np.abs(offset - 0.16) < 0.015, offset < 0.1)
    timely = (when >= SHOWN + 3) & (when < SHOWN + 7) & placed
    clear = np.abs(miss.positions[..., box.X] - 0.5).max(axis=1) < 0.38  # of the side walls
    good = timely & clear & (hit.contacts.sum(axis=1) == 1) & ~miss.contacts.any(axis=1)
    good[good] = _foreseeable(hit.take(good), miss.take(good))
    return good


def _foreseeable(hit: Episodes, miss: Episodes) -> Booleans:
    """Whether the twins' difference survives a nudge that is too small for a frame to show."""
    nudges = 0.004 * np.eye(5)[box.POSITION]  # a quarter of a pixel in x, and in y
    gaps = []  # between the twins' balls: with no nudge, and then with each, either way
    for nudge in (0, *nudges, *-nudges):
        a, b = (
            _simulated(x.states[:, 0] + nudge, x.mass, x.actions).positions for x in (hit, miss)
        )
        gaps.append(a - b)
    size = np.linalg.norm(gaps[0], axis=-1).sum(axis=-1)  # (E,)
    changes = np.linalg.norm(gaps[1:] - gaps[0], axis=-1).sum(axis=-1)  # (4, E)
    return changes.max(axis=0) < 0.25 * size


def _from_the_middle(like: Episodes, mass: Floats) -> Episodes:
    """The same headings and actions with these masses, from where no heading meets a wall."""
    start = like.states[:, 0].copy()
    # Shrink the usual region of starts to 18% of its size.
    start[:, box.POSITION] = [0.5, 0.51] + (start[:, box.POSITION] - [0.5, 0.55]) * 0.18
    start[:, box.VELOCITY] *= (like.mass / mass)[:, None]
    return _simulated(start, mass, like.actions)


def _question(
    name: str,
    truth: Episodes,
    shown: int = SHOWN,
    temperature: float = 0.0,
    extras: tuple[str, ...] = (),
) -> Question[Episodes]:
    steps = truth.actions.shape[1] - shown + 1
    return Question(name, truth.frames(0, shown), steps, truth, truth.actions, temperature, extras)


def questions(seed: int, episodes: int) -> dict[str, Question[Episodes]]:
    """Every prompt, by name. Short films get half of the `episodes`, and the others a quarter."""
    half = max(FEWEST, episodes // 2)
    quarter = max(FEWEST, episodes // 4)
    drawn = partial(simulate, seed=seed)
    light = drawn(half, steps=7, stream="audit light", masses=(0.5, 0.85))
    heavy = drawn(half, steps=1, stream="audit heavy", masses=(1.2, 2))
    band = drawn(half, steps=7, stream="audit band", masses=box.BAND, without=None)
    bounces = len(WALLS) * max(10, half // len(WALLS))
    contacts = len(CONTACTS) * max(16, quarter // len(CONTACTS))
    hit, miss = _drawn_until(seed, "contact", contacts, steps=15, accept=_hit_and_miss, twins=2)
    # 33 more actions make the 15 predicted frames 48.
    later = np.hstack([hit.actions, drawn(contacts, steps=33, stream="audit sampled").actions])
    sampled = _simulated(hit.states[:, 0].copy(), hit.mass, later)
    asked = (
        _question("light", _from_the_middle(light, light.mass), shown=1),
        _question("heavy", _from_the_middle(light, heavy.mass), shown=1),
        _question("band", _from_the_middle(band, band.mass), shown=1, extras=("mass",)),
        _question("flight", _drawn_until(seed, "flight", half, steps=6, accept=_straight)[0]),
        _question("wall", _drawn_until(seed, "wall", bounces, steps=8, accept=_one_wall)[0]),
        _question(
            "paddle",
            _drawn_until(seed, "paddle", quarter, steps=12, accept=_busy_paddle, hold=3)[0],
        ),
        _question("hit", hit),
        _question("miss", miss),
        _question("sampled", sampled, temperature=1.0, extras=("mass",)),
        _question(
            "long", drawn(quarter, steps=7 + 64, stream="audit long"), shown=8, extras=("mass",)
        ),
    )
    return {question.name: question for question in asked}
