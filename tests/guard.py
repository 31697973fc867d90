"""A pytest plugin: the --full switch, and what nbval needs in order to guard this book."""

import math
import os
import re

import pytest
from hypothesis import settings

# Parallel workers already fill the cores, and torch's spinning threads crawl when they share one.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Image bytes vary with fonts and zlib. Each figure carries its numbers in `data-plotted` instead.
IMAGE = re.compile(r"data:image/png;base64,[A-Za-z0-9+/=]+")
NUMBER = re.compile(r"([-−+]?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)")
LEARNED = re.compile(r"/book/(ball/|beyond/(ball_|rivals|report_card|audit))")


def close(stored, fresh):
    """Whether two printed numbers agree to 1%, or to one unit in the last decimal printed."""
    a, b = (float(text.replace("−", "-").replace(",", "")) for text in (stored, fresh))
    decimals = len(stored.partition(".")[2].partition("e")[0])
    return math.isclose(a, b, rel_tol=0.01, abs_tol=1.01 * 10**-decimals if decimals else 0)


class Learned(str):
    """Output of a neural network: the words must match, and the numbers must be close."""

    def __ne__(self, other):
        ours, theirs = NUMBER.split(self), NUMBER.split(other)
        return ours[::2] != theirs[::2] or not all(map(close, ours[1::2], theirs[1::2]))


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow checks")


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("slow: run with --full")
    if not hasattr(item, "cell"):
        return
    # nbval passes a cell that has no stored output, whatever it prints now.
    if item.cell.execution_count is None:
        pytest.fail(f"{item.path.name} has a cell that was never run: use `wmlib book --update`.")
    kind = Learned if LEARNED.search(item.path.as_posix()) else str
    item.sanitize = lambda out: kind(IMAGE.sub("IMAGE", out)) if isinstance(out, str) else out
