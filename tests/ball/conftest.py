import pytest

from wmlib import ball


@pytest.fixture(scope="session")
def episodes():
    return ball.fresh(40)


@pytest.fixture(scope="session")
def rnn():
    return ball.load("rnn")
