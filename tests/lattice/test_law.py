"""A gas that follows any table, and learning that table from films."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wmbook.bench.plain_lattice import AutogradFilm
from wmbook.experiments.lattice import learned_law
from wmbook.experiments.lattice.learned_law import FREE_FLIGHT, TRUE_LAW
from wmbook.figures.lattice import laws
from wmlib import lattice
from wmlib.errors import InputError
from wmlib.lattice import Law, scenarios
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.world.expected import BITS, ExpectedFilm, Form

SMALL = lattice.Filming(seed=77, videos=60, size=64)  # a seed that nothing was tuned on
sides = st.integers(1, 7)
forms = st.builds(
    Form,
    st.integers(1, 3),
    st.integers(1, 3),
    st.tuples(*4 * [st.sampled_from(learned_law.POSSIBLE_MOVES)]),
)


@given(st.integers(0, 7), st.integers(1, 3), sides, sides, forms)
def test_a_tables_film_and_gradients_are_autograds(earlier, seen, rows, columns, form):
    rng = np.random.default_rng(rows)
    start = rng.random((4, rows * form.block, columns * form.block), np.float32)
    table = 0.7 * BITS + 0.3 * rng.random((16, 4), np.float32)
    slopes = rng.standard_normal((seen, rows, columns))
    ours = ExpectedFilm(earlier + seen - 1, seen, (rows, columns), form)
    theirs = AutogradFilm(earlier + seen - 1, seen, (rows, columns), form)
    assert ours.forward(start, table) == pytest.approx(theirs.forward(start, table), abs=1e-4)
    for gradient, wanted in zip(ours.backward(slopes), theirs.backward(slopes), strict=True):
        assert gradient == pytest.approx(wanted, rel=1e-3, abs=1e-3)


@given(sides, sides, st.integers(-250, 250), st.booleans())
def test_the_true_table_evolves_as_the_true_gas(height, width, steps, walled):
    rng = np.random.default_rng(height * width)
    walls = rng.random((height, width)) < 0.2 * walled
    states = (rng.random((2, 4, height, width)) < 0.4) & ~walls
    assert np.array_equal(
        TRUE_LAW.evolve(states, steps, walls), lattice.evolve(states, steps, walls)
    )


@given(st.permutations(range(16)), st.integers(0, 9))
def test_negative_steps_undo_any_table_that_loses_nothing(table, steps):
    state = np.random.default_rng(steps).random((4, 5, 6)) < 0.5
    law = Law(table)
    assert np.array_equal(law.evolve(law.evolve(state, steps), -steps), state)


def test_a_law_refuses_what_it_cannot_do():
    state = np.zeros((4, 3, 3), bool)
    for table in ([0] * 15, [16] * 16, [0.5] * 16, None):
        with pytest.raises(InputError, match="table"):
            Law(table)
    with pytest.raises(InputError, match="same outcome"):
        Law([0] * 16).evolve(state, -1)
    with pytest.raises(InputError, match="keep walls empty"):
        Law([1] * 16).evolve(state, 1, walls=np.eye(3))


def test_the_registered_videos_give_the_true_law():
    law = lattice.learn_law(lattice.Study(seed=77).videos)
    state = np.random.default_rng(0).random((4, 64, 64)) < 0.3
    assert law.found
    assert np.array_equal(law.evolve(state, 10_000), lattice.evolve(state, 10_000))


def test_speckle_gives_a_secret_law():
    secret = learned_law.random_law(77)
    states = learned_law.speckle(SMALL.but(videos=600))
    law = lattice.learn_law(learned_law.film_by(secret, states))
    assert law.found
    assert law.table == secret.table


def test_films_of_no_table_are_not_found():
    states = learned_law.speckle(SMALL)
    rng = np.random.default_rng(0)
    assert not lattice.learn_law(learned_law.film_with_coins(states, rng)).found
    assert not lattice.learn_law(learned_law.film_by(TRUE_LAW, states, micro_steps=3)).found


@pytest.mark.parametrize("count", [0, 64])
def test_films_that_show_nothing_settle_nothing(count):
    assert not lattice.learn_law(np.full((2, 4, 3, 3), count)).found


def test_a_blinking_twin_is_right_and_free_flight_is_not():
    def right(table):
        learned = lattice.LearnedLaw(table, True, 1.0, [], BITS[None])
        return learned_law.outcome(learned, Form(), TRUE_LAW, Form())["right"]

    assert right([15 - state for state in TRUE_LAW.table])
    assert not right(FREE_FLIGHT.table)


@pytest.mark.parametrize(
    ("videos", "cause"),
    [
        (np.ones((4, 8, 8), int), "must have shape"),
        (np.ones((1, 4, 8, 8), int), "at least 2 videos"),
        (np.ones((5, 3, 8, 8), int), "4 frames"),
        (np.ones((5, 4, 0, 8), int), "rows, columns"),
        (np.full((5, 4, 8, 8), 0.5), "whole"),
        (np.full((5, 4, 8, 8), np.nan), "NaN"),
        (np.full((5, 4, 8, 8), 65), "0 to 64"),
        (np.broadcast_to(1, (2, 4, 300, 300)), "the limit is"),
        (np.broadcast_to(1, (5000, 4, 32, 32)), "the limit is"),
        ("films", "videos"),
    ],
)
def test_bad_videos_are_refused_by_their_cause(videos, cause):
    with pytest.raises(InputError, match=cause):
        lattice.learn_law(videos)


def test_inference_follows_the_table_that_it_is_given():
    slit = scenarios.any_slit(SMALL, 0)
    haze = lattice.film(scenarios.blob_states(SMALL, "haze", 1)[0], 6)[-2:]
    for predict in (
        lambda law: lattice.run(Inferred(law=law), slit).frames,
        lambda law: lattice.infer_start(haze, 5, law),
    ):
        usual = predict(None)
        assert np.abs(predict(TRUE_LAW) - usual).max() < 0.1
        assert np.abs(predict(FREE_FLIGHT) - usual).max() > 3


@pytest.mark.full
@pytest.mark.parametrize("index", [0, 20])
def test_a_stored_fit_is_not_stale(index):
    row = learned_law.FITS.stored()[index]
    fresh = learned_law.learn(**row.config)
    assert (fresh["table"], fresh["found"]) == (row.result["table"], row.result["found"])
    assert fresh["misfit"] == pytest.approx(row.result["misfit"], abs=0.01)


def test_a_readers_rules_become_a_table():
    assert laws.law_from_rules("ew>ns, NS>WE") == TRUE_LAW
    with pytest.raises(InputError, match="not a rule"):
        laws.law_from_rules("EW=NS")
