"""The stored tables are fresh, the widget works, and nbval guards the chapters."""

import os
import shutil
import subprocess
import sys

import pytest

from wmlib import ball
from wmlib.ball import replication
from wmlib.ball.estimates import Estimate
from wmlib.ball.parts import PARTS
from wmlib.ball.published import PUBLISHED, Published
from wmlib.ball.stored import Table
from wmlib.figures import ball_live
from wmlib.files import PACKAGE
from wmlib.sweeps import Sweep

ROOT = PACKAGE.parent
SWEEPS = [part for part in PARTS.values() if isinstance(part, Sweep)]


@pytest.mark.parametrize("sweep", SWEEPS, ids=lambda sweep: sweep.name)
def test_a_table_was_made_from_todays_recipes(sweep):
    assert [row.config for row in sweep.stored()] == list(sweep.configs)


@pytest.mark.parametrize("name", replication.MODELS)
def test_seed_0_of_the_table_is_what_the_shipped_model_scores(name):
    model, table = ball.load(name), Table(replication.SWEEP)
    test = ball.fresh(world=model.recipe.world)
    if name == "rnn-v1":
        key, now = "horizon", ball.horizon(model, test, instrument="probe").mean
    else:
        key, now = "pixels: cold_start_speed_ratio", ball.cold_start(model, test).ratio
    assert now == pytest.approx(table.seeds(name, key)[0], rel=0.005)


def test_every_published_figure_has_ours_beside_it():
    table = Table(replication.SWEEP)
    for entry in (entry for part in PUBLISHED.values() for entry in part):
        ours = table.seeds(entry.model, entry.key)
        assert len(ours) == 3 and all(x.low <= x.value <= x.high for x in ours), entry


def test_ours_differs_only_if_every_seed_does():
    entry, above, across = (
        Published("", "", "", 0.5),
        Estimate(0.7, 0.6, 0.8),
        Estimate(0.6, 0.4, 0.8),
    )
    assert entry.standing([above, above]) == "higher"
    assert entry.standing([above, across]) == "mixed"
    assert entry.standing([across]) == "alike"
    assert entry._replace(value=0.9).standing([above, across]) == "lower"
    assert entry._replace(value=0.9, at_most=True).standing([above]) == "alike"


def test_the_repaint_widget_redraws_at_the_law(episodes):
    box = ball_live.repaint_controls({"simulator": ball.Simulator()}, episodes)
    mass, _, screen = box.children
    mass.value = 0.5
    assert "the law: 0.0440; simulator: 0.04" in screen.value
    mass.value = 2
    assert "the law: 0.0110; simulator: 0.01" in screen.value


def nbval(root, chapters, **settings):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.guard", "--nbval"]
    command += ["--nbval-current-env", "-p", "no:cacheprovider", *chapters]
    environment = os.environ | {"PYTHONPATH": str(root), **settings}
    return subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)


@pytest.mark.full
def test_the_chapters_pass_on_one_thread_of_an_older_processor():
    older = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "OMP_NUM_THREADS": "1"}
    done = nbval(ROOT, ["book/ball", *ROOT.glob("book/beyond/ball_*.ipynb")], **older)
    assert done.returncode == 0, done.stdout[-3000:]


@pytest.mark.full
def test_the_chapters_fail_when_two_models_weights_are_swapped(tmp_path):
    for folder in ("wmlib", "tests", "book/ball"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    weights = tmp_path / "wmlib/ball/weights"
    # These two behave most alike, so their swap is the hardest to catch.
    (weights / "rnn").rename(weights / "spare")
    (weights / "rnn-v1-encoder").rename(weights / "rnn")
    (weights / "spare").rename(weights / "rnn-v1-encoder")
    done = nbval(tmp_path, ["book/ball/smaller.ipynb"])
    assert done.returncode == 1 and "Cell outputs differ" in done.stdout, done.stdout[-3000:]
