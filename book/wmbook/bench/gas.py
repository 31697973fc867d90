"""The benchmark group `gas`: `evolve` and `film`, timed against plain NumPy and against Golly."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import call

import numpy as np

from wmbook.bench import golly
from wmbook.bench import plain_lattice as plain
from wmbook.bench.timing import Timing, best_time, timed
from wmlib import lattice
from wmlib.threads import alone

# (states, rows, columns, micro-steps). The kernel was never tuned on the last two.
EVOLUTIONS = (
    (1, 128, 128, 200_000),
    (200, 128, 128, 2_000),
    (1, 97, 203, 100_000),
    (1000, 33, 65, 2_000),
    (1, 4096, 4096, 2_000),
    (300, 51, 150, 2_000),
    (1, 2500, 1777, 2_000),
)
FILMS = ((200, 128, 128), (1, 128, 128), (1000, 36, 76), (1, 4096, 4096))  # states, rows, columns
PLAIN_UPDATES = 10**8  # the baseline takes this many site updates, and its time is scaled up


def _random_states(count: int, rows: int, columns: int) -> tuple[str, np.ndarray]:
    states = np.random.default_rng(0).random((count, 4, rows, columns), np.float32) < 0.3
    return f"{count:,} of {rows} x {columns}", states


def evolutions() -> Iterator[Timing]:
    """Time `evolve` on each size, with and without walls, on one thread and on all."""
    for count, rows, columns, steps in EVOLUTIONS:
        name, states = _random_states(count, rows, columns)
        walls = np.random.default_rng(1).random((rows, columns)) < 0.05
        states &= ~walls
        plain_steps = max(4, PLAIN_UPDATES // (states.size // 4))
        for title, mask in ((f"evolve {name}", None), (f"evolve {name}, walls", walls)):
            work = partial(lattice.evolve, states, steps, mask)
            baseline = (
                best_time(partial(plain.evolve, states, plain_steps, mask)) * steps / plain_steps
            )
            single = timed(f"{title}, one thread", partial(alone, call, work), baseline, "120x")
            yield single
            if states.size > 2**20:
                yield timed(f"{title}, all threads against one", work, single.seconds, "1.7x")

    name, states = _random_states(1, 128, 128)
    baseline = best_time(partial(plain.evolve, states, 1), 200)
    yield timed(f"evolve {name}, one step", partial(lattice.evolve, states, 1), baseline, "", 200)
    if golly.PROGRAM:
        # The difference of two runs leaves out Golly's start and its files.
        short, long = (best_time(partial(golly.evolve, states[0], n), 1) for n in (100, 1100))
        ours = timed(f"evolve {name}, against Golly", partial(lattice.evolve, states, 200_000))
        yield replace(ours, baseline=200 * (long - short))  # from 1,000 steps to 200,000


def films() -> Iterator[Timing]:
    """Time `film` on each size."""
    for shape in FILMS:
        name, states = _random_states(*shape)
        baseline = best_time(partial(plain.film, states), 2)
        target = "30x" if shape == FILMS[0] else ""
        yield timed(f"film {name}", partial(lattice.film, states), baseline, target, 5)


def gas() -> Iterator[Timing]:
    yield from evolutions()
    yield from films()
