"""Random worlds for the property-based tests."""

import numpy as np
from hypothesis import strategies as st

sides = st.integers(1, 20) | st.sampled_from([1, 63, 64, 65, 127, 128, 129, 200])
batches = st.sampled_from([(), (1,), (3,), (2, 2)])


def world(shape, batch=(), walled=False, density=0.4, seed=0):
    rng = np.random.default_rng(seed)
    state = rng.random((*batch, 4, *shape)) < density
    walls = rng.random(shape) < 0.2 if walled else None
    return (state & ~walls if walled else state), walls


def worlds(walled=None, batch=batches, side=sides):
    walls = st.booleans() if walled is None else st.just(walled)
    densities = st.sampled_from([0.1, 0.5, 0.9])
    return st.builds(world, st.tuples(side, side), batch, walls, densities, st.integers(0, 2**32))
