import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from tests.lattice.worlds import batches, world
from wmbook.bench import plain_lattice as plain
from wmlib.errors import InputError
from wmlib.lattice import draw_state, evolve, film, render, reverse

blocks = st.sampled_from([1, 2, 3, 4, 5, 8, 16, 33, 64])
counts = st.integers(1, 5) | st.just(35)


@given(blocks, st.integers(1, 4), counts, batches, st.sampled_from([0.3, 1.0]))
def test_a_frame_counts_each_block_without_overflow(block, rows, columns, batch, density):
    state, _ = world((rows * block, columns * block), batch, density=density)
    expected = state.reshape(*batch, 4, rows, block, columns, block).sum(axis=(-5, -3, -1))
    assert np.array_equal(render(state, block), expected)


@given(st.sampled_from([1, 2, 3, 4, 8]), counts, counts, st.booleans(), st.integers(1, 6))
def test_a_film_is_every_second_step_rendered(block, rows, columns, walled, frames):
    state, walls = world((rows * block, columns * block), (3,), walled)
    expected = plain.film(state, frames, walls, block)
    assert np.array_equal(film(state, frames, walls, block), expected)


def test_the_reversed_run_shows_the_same_frames_backward():
    state, walls = world((32, 48), walled=True)
    back = film(reverse(evolve(state, 58, walls)), 30, walls)
    assert np.array_equal(back, film(state, 30, walls)[::-1])


@given(st.sampled_from([1, 2, 4, 8]), counts, counts, batches, st.integers(0, 99))
def test_every_picture_has_a_state(block, rows, columns, batch, seed):
    picture = np.random.default_rng(seed).integers(0, 4 * block**2 + 1, (*batch, rows, columns))
    assert np.array_equal(render(draw_state(picture, seed, block), block), picture)


def test_all_states_of_a_picture_are_equally_likely():
    states = draw_state(np.full((28_000, 1, 1), 3), 0, block=2)
    _, times = np.unique(np.packbits(states.reshape(-1, 16), axis=1), axis=0, return_counts=True)
    assert len(times) == 560  # 16 choose 3
    assert chisquare(times).pvalue > 0.001


def test_an_empty_batch_gives_an_empty_film():
    assert film(np.zeros((0, 4, 8, 8)), 3).shape == (0, 3, 2, 2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: render(np.zeros((4, 8, 9))), "does not divide"),
        (lambda: render(np.zeros((4, 8, 8)), 0), "block must be"),
        (lambda: film(np.zeros((4, 8, 8)), 0), "frames must be"),
        (lambda: film(np.zeros((4, 128, 128)), 10**8), "the limit is"),
        (lambda: draw_state(np.full((2, 2), 65), 0), "from 0 to 64"),
        (lambda: draw_state(np.full((2, 2), -1), 0), "from 0 to 64"),
        (lambda: draw_state(np.full((2, 2), 0.5), 0), "whole particle counts"),
        (lambda: draw_state(np.full((2, 2), np.nan), 0), "a NaN"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
