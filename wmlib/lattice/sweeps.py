"""The lattice study's long experiments, whose results ship as tables. All exploratory."""

import numpy as np

from wmlib.lattice import measures, scenarios
from wmlib.lattice.board import scoreboard
from wmlib.lattice.models import LearnedRule
from wmlib.lattice.models.rule import ENTRIES
from wmlib.lattice.rivals import Ensemble, Linear
from wmlib.lattice.rivals.designs import Descent, Design
from wmlib.lattice.settings import Filming
from wmlib.lattice.study import Study
from wmlib.sweeps import Record, Sweep

SCALING_RUNS = 50
VIDEOS = (25, 50, 100, 200, 400, 800, 1600, 3200)
SEEDS = range(3)


def replicate(**settings: int) -> Record:
    """Every clause's value."""
    verdicts = scoreboard(Study(**settings)).verdicts
    return {p: {key: r.value for key, r in v.readings.items()} for p, v in verdicts.items()}


def _on_fresh_videos(study: Study, models: list[str]) -> Record:
    scene = scenarios.held_out(study.settings, SCALING_RUNS, "scaling")
    results = {}
    for name in models:
        run = study.run(name, scene)
        first, last = (measures.accuracy(run, frame).values.mean() for frame in (2, -1))
        drift = np.abs(measures.drift(run)[:, -1]).mean()
        results[name] = {"first": first, "last": last, "drift": drift}
        if name == "V2":
            results[name]["crowd"] = np.median(study.model(name).attribute(run).crowd)
    return results


def scale(**settings: int) -> Record:
    """Correlation at frame 2 and at the last frame, and the total's drift, on fresh videos."""
    study = Study(Filming(**settings))
    study.add("linear map", Linear(study.videos, study.settings.block))
    study.add("ensemble", Ensemble())
    return _on_fresh_videos(study, ["W′", "ensemble", "V1", "V2", "linear map"])


def scale_network(videos: int, seed: int, design: Record) -> Record:
    """The same for the network, with the same number of updates at every size."""
    from wmlib.lattice.rivals.network import Network

    study = Study(Filming(videos=videos, seed=seed))
    study.add("network", Network(Design(**design)).fit(study.videos))
    return _on_fresh_videos(study, ["network"])


def fill_table(videos: int, seed: int) -> Record:
    """How much of V3's table is empty, and whether it is exact all the same."""
    study = Study(Filming(videos=videos, seed=seed))
    rule = study.model("V3")
    exact = {s: not measures.wrong_bits(rule, study.scene(s)).any() for s in ("held_out", "word")}
    return {"unseen": ENTRIES - rule.seen, **exact}


def descend(**design: float) -> Record:
    """The patterns on which a rule learned by gradient descent differs from V3's full table."""
    from wmlib.lattice.rivals import descent

    study = Study()
    table: LearnedRule = study.model("V3")
    rule = descent.as_rule(descent.train(Descent.parse(design), study.training))
    return {"wrong": int(np.count_nonzero(rule.table != table.table)), "table_seen": table.seen}


def _filming(**changes: int) -> Record:
    return Filming(**changes).model_dump()


REPLICATION = Sweep("lattice_replication", replicate, [_filming(seed=s) for s in range(100)], 1.5)
MORE_VIDEOS = Sweep(
    "lattice_videos", scale, [_filming(videos=n, seed=s) for n in VIDEOS for s in SEEDS], 1
)
BLOCKS = Sweep(
    "lattice_blocks", scale, [_filming(block=b, seed=s) for b in (1, 2, 4, 8) for s in SEEDS], 1
)
TABLE = Sweep(
    "lattice_table",
    fill_table,
    [{"videos": n, "seed": s} for n in (10, 20, 35, 50, 70, 100, 140, 200) for s in range(20)],
    0.5,
)
NETWORK = Sweep(
    "lattice_network",
    scale_network,
    [
        {"videos": n, "seed": s, "design": Design(seed=s).model_dump()}
        for n in (25, 200, 3200)
        for s in SEEDS
    ],
    4,
)
DESCENT = Sweep(
    "lattice_descent",
    descend,
    [Descent(width=w, seed=s).model_dump() for w in (4, 8, 16, 32, 64) for s in range(5)],
    1,
)


def all_sweeps() -> dict[str, Sweep]:
    return {s.name: s for s in (REPLICATION, MORE_VIDEOS, BLOCKS, TABLE, NETWORK, DESCENT)}
