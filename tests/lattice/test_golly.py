"""The gas against an implementation that shares nothing with ours."""

import os

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.lattice.worlds import world, worlds
from wmbook.bench import golly
from wmlib.lattice import evolve

pytestmark = pytest.mark.skipif(
    not golly.PROGRAM and not os.environ.get("CI"), reason="needs bgolly, from the package golly"
)


def cropped(codes):
    rows, columns = np.nonzero(codes)
    return codes[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


@given(worlds(walled=False), st.integers(1, 30))
@example(world((1, 1), (4,), density=0.6), 3)
@example(world((9, 63)), 70)
@example(world((8, 65), (2,)), 70)
@example(world((5, 129)), 140)
def test_the_gas_agrees_with_golly(case, steps):
    start = case[0].reshape(-1, *case[0].shape[-3:])
    for before, after in zip(start, evolve(start, steps), strict=True):
        if before.any():
            assert np.array_equal(golly.evolve(before, steps), cropped(golly.codes(after)))
