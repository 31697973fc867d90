"""What `wmlib reproduce` regenerates for the ball study."""

from wmlib.ball import ablations, better, gaps, rare_edge, replication
from wmlib.ball.stored import Weights
from wmlib.sweeps import Sweep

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
