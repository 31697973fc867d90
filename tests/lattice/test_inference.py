"""Fitting the start to later frames, and the law that infers what it is not told."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmbook.bench.plain_lattice import by_autograd
from wmlib import lattice
from wmlib.errors import InputError
from wmlib.lattice import measures, scenarios
from wmlib.lattice.measures.inference import by_the_law, expected_film
from wmlib.lattice.models.inferred import Inferred

FILMING = lattice.Filming(seed=77)  # which nothing was tuned on


@given(st.integers(0, 14), st.integers(1, 3), st.integers(1, 6), st.integers(2, 5), st.booleans())
def test_the_film_and_its_gradient_are_autograds(earlier, seen, rows, columns, at_rest):
    rng = np.random.default_rng(rows)
    last = earlier + seen - 1
    densities = rng.random((1 if at_rest else 4, rows, columns))
    slopes = rng.standard_normal((seen, rows, columns))
    ours, back = by_the_law(last, seen, (rows, columns))(densities)
    theirs, their_back = by_autograd(last, seen)(densities)
    assert ours == pytest.approx(theirs, abs=1e-3)
    assert back(slopes) == pytest.approx(their_back(slopes), abs=1e-3)


def test_memory_grows_more_slowly_than_the_film():
    def peak(last):
        tracemalloc.start()
        frames, pull_back = by_the_law(last, 2, (32, 32))(np.full((1, 32, 32), 0.3))
        pull_back(frames)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(30)  # which compiles
    assert peak(480) < 6 * peak(30)


def test_the_expected_film_is_the_mean_of_many_worlds():
    start = np.random.default_rng(0).integers(2, 40, (8, 8))
    worlds = lattice.draw_state(np.tile(start, (3000, 1, 1)), np.random.default_rng(1))
    mean_film = lattice.film(worlds, 4).mean(axis=0)
    assert np.abs(mean_film - expected_film(start, 3)).max() < 0.5


@pytest.mark.parametrize("words", [2, pytest.param(20, marks=pytest.mark.full)])
def test_fresh_words_come_back_and_more_frames_help(words):
    scenes = [scenarios.any_word(FILMING, n) for n in range(words)]
    films = np.concatenate([scene.truth for scene in scenes])
    scores = [
        np.mean(list(map(measures.likeness, lattice.infer_start(films[:, -seen:]), scenes)))
        for seen in (1, 2, 8)
    ]
    slack = 0.1 if words < 20 else 0
    assert scores == sorted(scores)
    assert (np.array(scores) + slack >= [0.75, 0.88, 0.95]).all(), scores


@pytest.mark.parametrize(
    ("frames", "last", "cause"),
    [
        (np.ones((8, 8), int), 29, "For one frame"),
        (np.ones((4, 8, 8), int), 2, "K from 1 to 3"),
        (np.full((2, 8, 8), 0.5), 29, "whole"),
        (np.full((2, 8, 8), np.nan), 29, "frames"),
        (np.full((2, 8, 8), 65), 29, "64"),
        (np.full((2, 8, 8), -1), 29, "frames"),
        (np.ones((2, 8, 8), int), -1, "last"),
        (np.ones((2, 8, 8), int), 10**6, "the limit is"),
    ],
)
def test_bad_frames_are_refused_by_their_cause(frames, last, cause):
    with pytest.raises(InputError, match=cause):
        lattice.infer_start(frames, last)


@pytest.mark.parametrize("count", [0, 64])
def test_an_empty_or_a_full_gas_was_always_so(count):
    assert lattice.infer_start(np.full((2, 6, 6), count), 3) == pytest.approx(count, abs=1)


def test_the_law_finds_a_wall_in_the_frames_and_floods_it_otherwise():
    slit = scenarios.any_slit(FILMING, 0)
    told, seen, ignored = (
        lattice.run(Inferred(walls=x), slit).frames[0] for x in ("told", "seen", "ignored")
    )
    wall = slit.walls[::4, ::4]
    assert not told[:, wall].any()
    assert not seen[:, wall].any()
    assert ignored[-1, wall].mean() > 5
    assert seen.sum(axis=(1, 2)) == pytest.approx(slit.truth[0, 0].sum(), 1e-4)
