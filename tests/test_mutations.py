"""Wrong edits that the guard must catch."""

import os
import shutil

import pytest

from tests.programs import ROOT, copy_of, edit, python

pytestmark = pytest.mark.full
FRESH = "tests/test_tables.py -k ball_seeds", "tests/test_tables.py -k ball_objects"
WEIGHTS = "tests/ball/test_ball_models.py -k todays_recipe"
FIRST_STEPS = "tests/ball/test_ball_architectures.py -k first_steps"
REGISTERED = "tests/lattice/test_study.py -k registered_one"

# Name -> the file, the edit, and the checks that must each fail.
# fmt: off
MUTATIONS = {
    "true speed as the dreamed": ("book/ball/unseen.ipynb", "speeds.mass, speeds.dreamed", "speeds.mass, speeds.true", "book/ball/unseen.ipynb"),
    "the law too high": ("book/wmbook/figures/ball/plots.py", "box.speed(along)", "1.25 * box.speed(along)", "book/ball/world.ipynb"),
    "wide bands": ("wmlib/figures/plots.py", "half = margin(runs)", "half = 10 * margin(runs)", "book/beyond/ball_threads.ipynb"),
    "wide bars": ("wmlib/figures/plots.py", "np.maximum([", "2 * np.maximum([", "book/ball/cold_start.ipynb"),
    "a frozen film": ("book/ball/repaint.ipynb", "    five,", "    {name: x[[0] * 24] for name, x in five.items()},", "book/ball/repaint.ipynb"),
    "a film played backward": ("wmlib/figures/film.py", "[film.reshape(", "[film[::-1].reshape(", "book/ball/world.ipynb"),
    "a picture upside down": ("wmlib/figures/plots.py", "vmax=top,", "vmax=top, origin='lower',", "book/lattice/p06_word.ipynb"),
    "models' colours swapped": ("wmlib/figures/style.py", '"#56B4E9"', '"#E69F00"', "book/lattice/p04_mosaic.ipynb"),
    "the KL's weight": ("wmlib/ball/models/rnn/settings.py", "Amount = 0.25", "Amount = 1", WEIGHTS, FRESH[0]),
    "no surprises": ("wmlib/ball/models/objects/settings.py", "Share = 0.7", "Share = 0", WEIGHTS, FRESH[1]),
    "the optimiser's code": ("wmlib/optimiser.py", "alpha=0.2 *", "alpha=0.21 *", FIRST_STEPS),
    "the gas network's loss": ("wmlib/lattice/models/network.py", "true) / SPREAD", "true) / 15", FIRST_STEPS),
    "P5's share": ("wmlib/lattice/predictions/registered.py", "DRIFT = 0.02 ", "DRIFT = 0.021 ", REGISTERED),
    "P2's threshold": ("wmlib/lattice/predictions/registered.py", '"≤", 0.10', '"≤", 0.101', REGISTERED),
    "a stored value": ("book/wmbook/experiments/sweeps.py", "Estimate(*value)", "Estimate(*(1.004 * x for x in value))", "book/ball/published.ipynb", "book/beyond/ball_objects.ipynb"),
    "a bounce's tolerance": ("book/wmbook/measures/diagnostics.py", "TOLERANCE = 2", "TOLERANCE = 3", "tests/ball/test_ball_diagnostics.py -k bounce"),
}
# fmt: on


def check(root, words, **environment):
    options = ["-q", "-x", "-p", "no:cacheprovider", *words.split()]
    packages = os.pathsep.join([str(root), str(root / "book")])
    return python("-m", "pytest", *options, cwd=root, PYTHONPATH=packages, **environment)


@pytest.fixture
def root(tmp_path_factory):
    """A fresh copy, always at one path, so that its kernels are compiled once."""
    folder = copy_of(tmp_path_factory.getbasetemp() / "mutant", "wmlib", "tests", "book")
    for name in ("pyproject.toml", "_toc.yml"):
        shutil.copy(ROOT / name, folder)
    yield folder
    shutil.rmtree(folder)


@pytest.mark.parametrize("name", MUTATIONS)
def test_a_wrong_edit_is_caught(root, name):
    file, old, new, *checks = MUTATIONS[name]
    edit(root / file, old, new)
    for words in checks:
        done = check(root, words)
        noticed = "Cell outputs differ" if words.endswith("ipynb") else "AssertionError"
        assert done.returncode == 1 and noticed in done.stdout, done.stdout[-3000:]


def test_two_models_swapped_weights_are_caught(root):
    weights = root / "wmlib/ball/weights"
    # These two behave most alike, so their swap is the hardest to catch.
    (weights / "rnn").rename(weights / "spare")
    (weights / "rnn-v1-encoder").rename(weights / "rnn")
    (weights / "spare").rename(weights / "rnn-v1-encoder")
    assert "Cell outputs differ" in check(root, "book/ball/smaller.ipynb").stdout


def test_an_unedited_copy_passes(root):
    assert check(root, "book/ball/world.ipynb").returncode == 0
