"""The lattice study's benchmarks: through Python, the command line and the widgets."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

from wmlib import lattice
from wmlib.bench import plain_lattice as plain
from wmlib.bench.timing import Timing, best_time, command, timed, timed_audit, timed_once, widget
from wmlib.figures.lattice import live
from wmlib.lattice.models.network import NetworkRecipe

SEED = 12345
STILL = """
class Still:
    def fit(self, videos): pass
    def predict(self, history, rng): return history[:, -1]
"""


def _study(settings: lattice.Settings, make: Callable[..., lattice.Study]) -> object:
    return lattice.scoreboard(make(settings))


def study() -> Iterator[Timing]:
    odd = lattice.Settings(seed=SEED, videos=77, size=172, frames=41)
    for title, settings, target in (
        ("the whole study, one seed", lattice.Settings(seed=SEED), "10x"),
        ("the study with 77 videos of 172 x 172, 41 frames", odd, ""),
    ):
        baseline = best_time(partial(_study, settings, plain.study), 2)
        yield timed(title, partial(_study, settings, lattice.Study), baseline, target, 5)
    larger = partial(_study, lattice.Settings(seed=SEED, videos=2000), lattice.Study)
    yield timed("the study with 2,000 videos", larger, repeats=1)


def rivals() -> Iterator[Timing]:
    training = partial(NetworkRecipe().train, lattice.Study().training)
    yield timed_once("train the lattice network", training, target="120 s")
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, WMLIB_CACHE=folder):
        sweep = command("reproduce", "lattice_replication", "--out", f"{folder}/table")
        yield timed_once("wmlib reproduce: the study on 100 seeds", sweep, target="300 s")


def interfaces() -> Iterator[Timing]:
    yield timed("wmlib --help", command("--help"), target="0.3 s")
    yield timed("wmlib lattice", command("lattice"), target="3 s")
    yield timed_once("wmlib lattice --seeds 0-9", command("lattice", "--seeds", "0-9"))
    yield timed_audit("lattice", STILL)
    headline = lattice.Study()
    yield widget("word", partial(live.round_trip, headline.settings, "HELLO", 500, True))
    yield widget("hole", partial(live.hole, headline, 40, 90, 20, 15))
    yield widget("slit", partial(live.slit, headline, 3, 29))
