"""The lattice study's benchmarks: through Python, the command line and the widgets."""

import os
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numba
import numpy as np

from wmlib import lattice
from wmlib.bench import plain_lattice as plain
from wmlib.bench.timing import Timing, best_time, command
from wmlib.figures import live

# Name, shape of the batch, micro-steps, target. Only the first two were used in tuning.
EVOLUTIONS = (
    ("128 x 128", (4, 128, 128), 200_000, "120x"),
    ("200 of 128 x 128", (200, 4, 128, 128), 2_000, "120x"),
    ("97 x 203", (4, 97, 203), 100_000, ""),
    ("1,000 of 33 x 65", (1000, 4, 33, 65), 1_000, ""),
    ("4096 x 4096", (4, 4096, 4096), 1_000, ""),
)
PLAIN_UPDATES = 10**8  # the baseline takes this many site updates, and its time is scaled up


def peak_megabytes(work: Callable[[], object]) -> float:
    """The most memory that `work` holds in arrays at once."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def _on_one_thread(work: Callable[[], object]) -> float:
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        return best_time(work, 3)
    finally:
        numba.set_num_threads(threads)


def gas() -> Iterator[Timing]:
    rng = np.random.default_rng(0)
    for name, shape, steps, target in EVOLUTIONS:
        walls = rng.random(shape[-2:]) < 0.05
        state = (rng.random(shape, np.float32) < 0.3) & ~walls
        few = max(4, PLAIN_UPDATES // (state.size // 4))
        for suffix, mask in (("", None), (", walls", walls)):
            work = partial(lattice.evolve, state, steps, mask)
            baseline = best_time(partial(plain.evolve, state, few, mask), 3) * steps / few
            seconds = best_time(work, 3)
            title = f"evolve {name}{suffix}"
            yield Timing(title, seconds, baseline, target, peak_megabytes(work))
            if mask is None and state.size > 2**20:
                single = _on_one_thread(work)
                yield Timing(f"{title}, on one thread", single, baseline, target)
                yield Timing(f"{title}, all threads against one", seconds, single, "1.7x")
    state = rng.random((4, 128, 128)) < 0.3
    seconds, baseline = (
        best_time(partial(f, state, 1), 200) for f in (lattice.evolve, plain.evolve)
    )
    yield Timing("evolve 128 x 128, one step", seconds, baseline)


def study() -> Iterator[Timing]:
    settings = lattice.Settings(seed=12345)
    states = lattice.Study(settings).training.states
    filming = partial(lattice.film, states)
    baseline = best_time(partial(plain.film, states), 3)
    yield Timing("film 200 training videos", best_time(filming, 20), baseline, "30x")

    def whole(settings: lattice.Settings) -> object:
        return lattice.scoreboard(lattice.Study(settings))

    baseline = best_time(lambda: lattice.scoreboard(plain.study(settings)), 2, warm_up=False)
    work = partial(whole, settings)
    seconds = best_time(work, 3)
    yield Timing("the whole study, one seed", seconds, baseline, "10x", peak_megabytes(work))
    larger = partial(whole, lattice.Settings(seed=12345, videos=2000))
    limit = f"{12 * seconds:.1f} s"
    yield Timing(
        "the study with 2,000 videos",
        best_time(larger, 1, False),
        None,
        limit,
        peak_megabytes(larger),
    )


def rivals() -> Iterator[Timing]:
    from wmlib.lattice.rivals.network import Design, Network

    training = partial(Network(Design()).fit, lattice.Study().videos)
    yield Timing("train the lattice network", best_time(training, 1, warm_up=False), target="120 s")
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, WMLIB_CACHE=folder):
        sweep = partial(command, "reproduce", "lattice_replication", "--out", f"{folder}/table")
        yield Timing("the study on 100 seeds", best_time(sweep, 1, warm_up=False), target="300 s")


def interfaces() -> Iterator[Timing]:
    yield Timing("wmlib --help", best_time(partial(command, "--help")), target="0.3 s")
    yield Timing("wmlib lattice", best_time(partial(command, "lattice"), 3), target="3 s")
    seeds = partial(command, "lattice", "--json", "--seeds", "0-9")
    yield Timing("wmlib lattice --seeds 0-9", best_time(seeds, 1, warm_up=False))
    headline = lattice.Study()
    views = {
        "word": partial(live.round_trip, headline.settings, "HELLO", 500, True),
        "hole": partial(live.hole, headline, 40, 90, 20, 15),
        "slit": partial(live.slit, headline, 3, 29),
    }
    for name, view in views.items():
        yield Timing(f"the {name} widget", best_time(partial(_redraw, view)), target="0.2 s")


def _redraw(view: Callable[[], live.View]) -> str:
    return live.panels(*view())
