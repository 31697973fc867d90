"""When is a learned rule exact? As a table with few videos, and by gradient descent."""

from typing import Any

import numpy as np

from wmbook.experiments.sweeps import Sweep
from wmlib.formats import Record
from wmlib.lattice import measures
from wmlib.lattice.models.descent import DescentRecipe
from wmlib.lattice.models.rule import ENTRIES
from wmlib.lattice.study import Study
from wmlib.lattice.world.settings import Filming


def fill_table(videos: int, seed: int) -> Record:
    """How much of V3's table is empty, and whether it is exact all the same."""
    study = Study(Filming(videos=videos, seed=seed))
    rule = study.model("V3")
    exact = {s: not measures.wrong_bits(rule, study.scene(s)).any() for s in ("held_out", "word")}
    return {"unseen": ENTRIES - rule.seen, **exact}


def descend(**recipe: Any) -> Record:
    """The patterns on which a rule learned by gradient descent differs from V3's full table."""
    study = Study()
    full, rule = study.model("V3"), DescentRecipe(**recipe).train(study.training)
    return {"wrong": int(np.count_nonzero(rule.table != full.table)), "table_seen": full.seen}


TABLE = Sweep(
    "lattice_table",
    fill_table,
    [{"videos": n, "seed": s} for n in (10, 20, 35, 50, 70, 100, 140, 200) for s in range(20)],
    0.5,
)
_WIDTHS = [DescentRecipe(width=w, seed=s) for w in (4, 8, 16, 32, 64) for s in range(5)]
DESCENT = Sweep("lattice_descent", descend, [recipe.model_dump() for recipe in _WIDTHS], 1)
