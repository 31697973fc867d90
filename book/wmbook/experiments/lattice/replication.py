"""Do the verdicts replicate? The whole study, on 100 seeds."""

from wmbook.experiments.sweeps import Sweep
from wmlib.formats import Record
from wmlib.lattice.predictions.judging import scoreboard
from wmlib.lattice.study import Study
from wmlib.lattice.world.settings import Filming


def replicate(**settings: int) -> Record:
    """Every clause's value."""
    verdicts = scoreboard(Study(**settings)).verdicts
    return {p: {key: r.value for key, r in v.readings.items()} for p, v in verdicts.items()}


SWEEP = Sweep(
    "lattice_replication", replicate, [Filming(seed=s).model_dump() for s in range(100)], 1.5
)
