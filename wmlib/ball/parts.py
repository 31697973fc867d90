"""What `wmlib reproduce` regenerates for the ball study."""

from wmlib.ball import replication
from wmlib.ball.stored import Weights
from wmlib.sweeps import Sweep

_ALL: list[Weights | Sweep] = [Weights(), replication.SWEEP]
PARTS = {part.name: part for part in _ALL}
