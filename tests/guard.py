"""A pytest plugin: the --full switch, and what nbval needs in order to guard this book."""

import os
import tempfile
from functools import partial

import pytest
from hypothesis import settings

from tests.outputs import difference
from wmbook.publish.notebooks import kernel_settings, published
from wmlib.figures.page import REGRESSION
from wmlib.files import cache_folder

# Parallel workers already fill the cores, and torch's spinning threads crawl when they share one.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")
# A test that empties the cache need not compile the kernels again.
os.environ.setdefault("NUMBA_CACHE_DIR", str(cache_folder() / "numba"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow checks")


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ.update(kernel_settings(folder.name), **{REGRESSION: "1"})


def contents(outputs):
    """Each output's kinds and texts. A bare image varies with the fonts, so need only be there."""
    for output in published(outputs):
        for kind, text in (output.get("data") or {"text": output.get("text")}).items():
            yield kind, "" if kind.startswith("image/") else str(text)


def compare(item, fresh, stored):
    learned = "learned" in item.cell.metadata.get("tags", [])
    ours, theirs = (sorted(contents(x), key=lambda pair: pair[0]) for x in (stored, fresh))
    if [kind for kind, _ in ours] != [kind for kind, _ in theirs]:
        found = ["The cell shows other kinds of output."]
    else:
        found = [difference(a, b, learned) for (_, a), (_, b) in zip(ours, theirs, strict=True)]
    item.comparison_traceback = [text[:4000] for text in found if text]
    return not item.comparison_traceback


def pytest_runtest_setup(item):
    if item.get_closest_marker("full") and not item.config.getoption("--full"):
        pytest.skip("slow: run with --full")
    if hasattr(item, "cell"):
        # nbval passes a cell that has no stored output, whatever it prints now.
        if item.cell.execution_count is None:
            pytest.fail(
                f"{item.path.name} has a cell that was never run: use `wmlib book --update`."
            )
        item.compare_outputs = partial(compare, item)
