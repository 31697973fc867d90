"""Does a hole stay the size that it was cut? See the chapter "A diffusion network"."""

from wmbook.experiments.sweeps import Sweep, as_record
from wmlib.formats import Record
from wmlib.lattice import Study, measures, rivals, scenarios
from wmlib.lattice.world.settings import HOLE_FRAME
from wmlib.statistics import bootstrap, ratio

MODELS = ("W′", "network", "sampling network", "diffusion network")
FRAMES = (HOLE_FRAME, 13, 17, 21, 25, 29)
RUNS = 40


def measure(label: str, runs: int) -> Record:
    """At each frame, the gas that the holed runs lack, over the gas that the hole removed."""
    study = rivals.add_rivals(Study())
    scene = scenarios.held_out(study.settings, runs, "fresh")
    holed = study.run(label, scene.with_hole())
    untouched = study.run(label, scene)  # on the same random numbers
    deficit = measures.deficit(holed, untouched)
    removed = deficit[:, HOLE_FRAME]
    return as_record(
        {f"frame {frame}": bootstrap(ratio, deficit[:, frame], removed) for frame in FRAMES}
    )


SWEEP = Sweep(
    "lattice_hole", measure, [{"label": model, "runs": RUNS} for model in MODELS], minutes=0.2
)
