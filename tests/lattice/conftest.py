import pytest

from wmlib import lattice


@pytest.fixture(scope="session")
def small():
    """The smallest study that every scenario fits."""
    return lattice.Study(seed=3, videos=20, size=116, frames=21)
