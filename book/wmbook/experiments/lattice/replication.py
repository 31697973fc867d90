"""The whole registered study on 100 seeds, for the chapter "Do the verdicts replicate?"."""

from wmbook.experiments.sweeps import Sweep
from wmlib.formats import Record
from wmlib.lattice import Filming, Study, scoreboard


def replicate(**settings: int) -> Record:
    """Run the registered study once, and read every clause of every prediction.

    Parameters
    ----------
    **settings : int
        The parameters of `Study`, such as `seed`.

    Returns
    -------
    dict
        For each prediction, such as "P3", the measured value of each clause by its key.
    """
    values = {}
    for prediction, verdict in scoreboard(Study(**settings)).verdicts.items():
        values[prediction] = {key: reading.value for key, reading in verdict.readings.items()}
    return values


SWEEP = Sweep(
    "lattice_replication",
    replicate,
    [Filming(seed=seed).model_dump() for seed in range(100)],
    minutes=1.5,
)
