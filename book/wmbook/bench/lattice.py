"""The lattice study's benchmarks: through Python, the command line and the widgets."""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

from wmbook.bench import plain_lattice as plain
from wmbook.bench.timing import Timing, best_time, command, timed, timed_once, widget
from wmbook.figures.lattice import live
from wmlib import lattice
from wmlib.lattice.measures.inference import fit_start
from wmlib.lattice.models import law
from wmlib.lattice.models.network import NetworkRecipe
from wmlib.lattice.rivals import add_rivals

SEED = 12345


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


def inference() -> Iterator[Timing]:
    for size, last, seen, target in ((128, 29, 2, "10x"), (128, 29, 8, "10x"), (236, 47, 3, "8x")):
        haze = lattice.scenarios.word(lattice.Filming(size=size, frames=last + 1)).truth[0, -seen:]
        baseline = best_time(partial(fit_start, plain.by_autograd(last, seen), haze), 1)
        title = f"infer_start: {size} x {size}, from {seen} frames that end at {last}"
        yield timed(title, partial(lattice.infer_start, haze, last), baseline, target)
    for last in (60, 240):  # the memory should grow more slowly than the film
        haze = lattice.scenarios.word(lattice.Filming(frames=last + 1)).truth[0, -2:]
        title = f"infer_start: 128 x 128, from 2 frames that end at {last}"
        yield timed(title, partial(lattice.infer_start, haze, last), repeats=1)
    study = lattice.Study()
    learning = partial(law.learn_law, study.videos)
    with patch.object(law, "ExpectedFilm", plain.AutogradFilm):
        baseline = best_time(learning, 1)
    yield timed("learn_law: the registered videos", learning, baseline, "10 s, 5x")
    add_rivals(study)
    for name in ("varied network", "diffusion network"):
        work = partial(lattice.run, study.model(name), study.scene("held_out"))
        yield timed(f"{name}: 20 x 28 frames", work)


def interfaces() -> Iterator[Timing]:
    yield timed("wmlib --help", command("--help"), target="0.3 s")
    yield timed("wmlib lattice", command("lattice"), target="3 s")
    yield timed_once("wmlib lattice --seeds 0-9", command("lattice", "--seeds", "0-9"))
    headline = lattice.Study()
    yield widget("word", partial(live.round_trip, headline.settings, "HELLO", 500, True))
    yield widget("hole", partial(live.hole, headline, 40, 90, 20, 15))
    yield widget("slit", partial(live.slit, headline, 3, 29))
