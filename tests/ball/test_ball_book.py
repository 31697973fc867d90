"""The stored tables are fresh, the widget works, and nbval guards the chapters."""

import pytest

from wmbook.experiments.ball import replication
from wmbook.experiments.ball.published import PUBLISHED, Published
from wmbook.experiments.sweeps import Table
from wmbook.figures.ball import live
from wmlib import ball
from wmlib.files import PACKAGE
from wmlib.statistics import Estimate

ROOT = PACKAGE.parent


@pytest.mark.parametrize("name", replication.MODELS)
def test_seed_0_of_the_table_is_what_the_shipped_model_scores(name):
    model, table = ball.load(name), Table(replication.SWEEP)
    test = ball.fresh(world=model.recipe.world)
    if name == "rnn-v1":
        key, now = "horizon", ball.horizon(model, test, instrument="probe").mean
    else:
        key, now = "pixels: cold_start_speed_ratio", ball.cold_start(model, test).ratio
    assert [*now] == pytest.approx(table.values(name, key)[0], rel=0.005)


def test_every_published_figure_has_ours_beside_it():
    table = Table(replication.SWEEP)
    for entry in PUBLISHED:
        ours = table.seeds(entry.model, entry.key)
        assert len(ours) == 3 and all(x.low <= x.value <= x.high for x in ours), entry


def test_ours_differs_only_if_every_seed_does():
    entry, above, across = (
        Published("", "", "", "", "0.50"),
        Estimate(0.7, 0.6, 0.8),
        Estimate(0.6, 0.4, 0.8),
    )
    assert entry.standing([above, above]) == "higher"
    assert entry.standing([above, across]) == "mixed"
    assert entry.standing([across]) == "alike"
    assert entry._replace(figure="0.90").standing([above, across]) == "lower"
    assert entry._replace(figure="≤ 0.90").standing([above]) == "alike"


def test_the_repaint_widget_redraws_at_the_law(episodes):
    box = live.repaint_controls({"simulator": ball.Simulator()}, episodes)
    mass, _, screen = box.children
    mass.value = 0.5
    assert "the law: 0.0440; simulator: 0.04" in screen.value
    mass.value = 2
    assert "the law: 0.0110; simulator: 0.01" in screen.value
