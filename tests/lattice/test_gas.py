from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.lattice.worlds import world, worlds
from wmbook.bench import plain_lattice as plain
from wmlib.errors import InputError
from wmlib.lattice import EAST, NORTH, SOUTH, WEST, evolve, film, reverse
from wmlib.lattice.world import packed
from wmlib.threads import alone

steps = st.integers(0, 40)


@given(worlds(), steps)
def test_the_gas_agrees_with_plain_numpy(case, n):
    state, walls = case
    assert np.array_equal(evolve(state, n, walls), plain.evolve(state, n, walls))


@pytest.mark.parametrize("walled", [False, True])
@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 2), (2, 1), (5, 63), (8, 64), (9, 65), (7, 129), (3, 5000), (701, 4099)]
)
def test_awkward_shapes_agree_with_plain_numpy(shape, walled):
    state, walls = world(shape, (2,), walled)
    assert np.array_equal(evolve(state, 23, walls), plain.evolve(state, 23, walls))


@given(worlds(side=st.integers(97, 300)), steps)
def test_running_in_bands_changes_nothing(case, n):
    state, walls = case
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "BAND_BYTES", 1)
        assert np.array_equal(evolve(state, n, walls), plain.evolve(state, n, walls))


@given(worlds(batch=st.tuples(st.integers(2, 70)), side=st.integers(1, 70)), steps)
def test_stacked_states_do_not_disturb_each_other(case, n):
    state, walls = case
    assert np.array_equal(evolve(state, n, walls), plain.evolve(state, n, walls))


def lone(*particles):
    state = np.zeros((4, 5, 5), bool)
    for particle in particles:
        state[particle] = True
    return state


@pytest.mark.parametrize(
    ("channel", "site"), [(EAST, (2, 3)), (NORTH, (1, 2)), (WEST, (2, 1)), (SOUTH, (3, 2))]
)
def test_a_particle_moves_one_site_unless_a_wall_turns_it(channel, site):
    start, walls = lone((channel, 2, 2)), np.zeros((5, 5), bool)
    assert np.array_equal(evolve(start, 1), lone((channel, *site)))
    walls[site] = True
    assert np.array_equal(evolve(start, 1, walls), lone(((channel + 2) % 4, 2, 2)))


def test_a_head_on_pair_turns_and_then_streams():
    after = evolve(lone((EAST, 2, 2), (WEST, 2, 2)), 1)
    assert np.array_equal(after, lone((NORTH, 1, 2), (SOUTH, 3, 2)))


@given(worlds(), steps)
def test_particles_are_conserved_and_stay_off_walls(case, n):
    state, walls = case
    later = evolve(state, n, walls)
    assert np.array_equal(later.sum(axis=(-3, -2, -1)), state.sum(axis=(-3, -2, -1)))
    assert walls is None or not (later & walls).any()


@given(worlds(), steps)
def test_the_reversal_and_negative_steps_both_undo_a_run(case, n):
    state, walls = case
    later = evolve(state, n, walls)
    assert np.array_equal(reverse(evolve(reverse(later), n, walls)), state)
    assert np.array_equal(evolve(later, -n, walls), state)


@given(worlds(walled=False), steps)
def test_each_row_and_column_keeps_its_momentum(case, n):
    def momenta(state):
        east, north, west, south = np.moveaxis(state.astype(int), -3, 0)
        return np.concatenate([(east - west).sum(axis=-1), (north - south).sum(axis=-2)], axis=-1)

    assert np.array_equal(momenta(evolve(case[0], n)), momenta(case[0]))


@given(worlds(walled=False, side=st.integers(1, 40).map(lambda half: 2 * half)), steps)
def test_each_checkerboard_colour_keeps_its_particles(case, n):
    state = case[0]
    black = np.indices(state.shape[-2:]).sum(axis=0) % 2 == 0
    assert (evolve(state, 2 * n) & black).sum() == (state & black).sum()


@pytest.mark.parametrize("density", [0.3, 0.4, 0.5])
def test_sound_travels_at_one_over_root_two(density):
    wavelength = 256
    ripple = np.cos(2 * np.pi * np.arange(wavelength) / wavelength)
    state = np.random.default_rng(0).random((4, 256, wavelength)) < density * (1 + 0.2 * ripple)
    height = film(state, 400, block=1).sum(axis=1) @ ripple
    crossings = np.flatnonzero(np.diff(height > 0))  # frames, half a period apart
    period = 2 * 2 * np.diff(crossings).mean()  # micro-steps
    assert wavelength / period == pytest.approx(2**-0.5, abs=0.008)


@pytest.mark.parametrize("shape", [(40, 4, 128, 128), (4, 1500, 1500), (4, 300, 3600)])
def test_one_thread_and_all_threads_agree(shape):
    state, walls = world(shape[-2:], shape[:-3], walled=True)
    work = partial(evolve, steps=300, walls=walls)
    assert np.array_equal(alone(work, state), work(state))


def test_states_as_people_pass_them_give_the_clean_result_and_are_left_alone():
    state, walls = world((12, 70), (2,), walled=True)
    expected, before = evolve(state, 10, walls), state.copy()
    strided = np.repeat(state, 2, axis=-1)[..., ::2]
    frozen = np.broadcast_to(state, state.shape)
    for same in (
        state.astype(int),
        state.astype("f4"),
        state.tolist(),
        strided,
        frozen,
        np.asfortranarray(state),
    ):
        assert np.array_equal(evolve(same, 1e1, walls.astype(np.uint8)), expected)
    assert np.array_equal(state, before)
    assert not np.shares_memory(evolve(state, 0), state)


def test_an_empty_batch_stays_empty():
    empty = np.zeros((0, 4, 8, 8), bool)
    assert evolve(empty, 3, np.eye(8)).shape == reverse(empty).shape == empty.shape


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((8, 8, 4)), 1), r"shape \(\.\.\., 4, H, W\)"),
        ((np.zeros((8, 8)), 1), "shape"),
        ((np.zeros((4, 0, 8)), 1), "at least 1"),
        ((np.full((4, 8, 8), 0.5), 1), "only 0 and 1"),
        ((np.full((4, 8, 8), 2), 1), "only 0 and 1"),
        ((np.full((4, 8, 8), np.nan), 1), "only 0 and 1"),
        (("state", 1), "numbers"),
        ((np.zeros((4, 8, 8)), 1.5), "steps must be a whole number"),
        ((np.zeros((4, 8, 8)), True), "steps must be a whole number"),
        ((np.zeros((4, 8, 8)), 10**12), "steps must be a whole number"),
        ((np.zeros((4, 8, 8)), 1, np.zeros((8, 9))), "walls must have shape"),
        ((lone((SOUTH, 3, 3)), 1, np.eye(5)), "on a wall, at row 3, column 3"),
        ((np.broadcast_to(False, (4, 10**5, 10**5)), 1), "the limit is"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        evolve(*arguments)
