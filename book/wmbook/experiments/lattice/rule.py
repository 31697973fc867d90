"""When is a rule that is learned from particles exact? See "Does more data close the gap?"."""

import numpy as np

from wmbook.experiments.sweeps import Sweep
from wmlib.formats import Record
from wmlib.lattice import Filming, Study, measures
from wmlib.lattice.models.descent import DescentRecipe
from wmlib.lattice.models.rule import ENTRIES

VIDEOS = (10, 20, 35, 50, 70, 100, 140, 200)
WIDTHS = (4, 8, 16, 32, 64)  # hidden units


def fill_table(videos: int, seed: int) -> Record:
    """Count the empty entries in V3's table, and see whether V3 is exact all the same."""
    study = Study(Filming(videos=videos, seed=seed))
    rule = study.model("V3")
    results: Record = {"unseen": ENTRIES - rule.seen}
    for scenario in ("held_out", "word"):
        results[scenario] = not measures.wrong_bits(rule, study.scene(scenario)).any()
    return results


def descend(**recipe: object) -> Record:
    """Count the patterns on which a rule learned by gradient descent differs from V3's table."""
    study = Study()
    counted = study.model("V3")
    learned = DescentRecipe.model_validate(recipe).train(study.training)
    wrong = np.count_nonzero(learned.table != counted.table)
    return {"wrong": int(wrong), "table_seen": counted.seen}


TABLE = Sweep(
    "lattice_table",
    fill_table,
    [{"videos": videos, "seed": seed} for videos in VIDEOS for seed in range(20)],
    minutes=0.5,
)
DESCENT = Sweep(
    "lattice_descent",
    descend,
    [DescentRecipe(width=width, seed=seed).model_dump() for width in WIDTHS for seed in range(5)],
    minutes=1,
)
