"""What `wmlib reproduce` regenerates for the ball study."""

from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, delayed

from wmlib.ball import ablations, better, gaps, rare_edge, replication
from wmlib.ball.recipes import RECIPES, WEIGHTS
from wmlib.ball.stored import trained
from wmlib.files import write_atomically
from wmlib.sweeps import Sweep


@dataclass(frozen=True)
class Weights:
    """The part that trains seed 0 of every named model."""

    name: str = "ball_weights"
    minutes: float = 10

    def store(self, workers: int = -1, folder: Path = WEIGHTS) -> None:
        """Write each model to a folder of its name, once all are trained."""
        from wmlib.ball.models import FILE

        # The jobs write nothing themselves: they may be running on another machine.
        files = Parallel(workers)(delayed(_packed)(name) for name in RECIPES)
        for name, content in zip(RECIPES, files, strict=True):
            write_atomically(folder / name / FILE, content)


def _packed(name: str) -> bytes:
    return trained(RECIPES[name].model_dump(), 0).packed()


_ALL: list[Weights | Sweep] = [
    Weights(),
    replication.SWEEP,
    better.SEEDS_SWEEP,
    better.CUES_SWEEP,
    ablations.SWEEP,
    rare_edge.SWEEP,
    gaps.SWEEP,
]
PARTS = {part.name: part for part in _ALL}
