"""Running the whole study: twelve verdicts, the counted costs and the flat frames."""

from collections.abc import Iterator, Sequence
from itertools import product

from wmlib.lattice import measures
from wmlib.lattice.predictions.board import Scoreboard
from wmlib.lattice.predictions.registered import PREDICTIONS, WORLDS
from wmlib.lattice.study import MODELS, SCENES, Study
from wmlib.lattice.world.settings import Filming
from wmlib.parameters import validated
from wmlib.threads import in_order, in_parallel

# Every run whose correlation with the truth, or with the letters, enters a clause.
CORRELATED = [(model, "held_out") for model in ("W′", "V1")]
CORRELATED += [("W′", "replay"), ("V2", "replay"), ("V1", "word"), ("V2", "word")]
BLOCKS_AT_ONCE = 2**24  # two registered studies, which together stay near a gigabyte


def _play_ahead(study: Study) -> None:
    """Fill the study's cache from two threads, in even halves that share no model."""
    forward = [name for name in SCENES if name != "reverse"]

    def mosaic() -> object:
        for scene in forward:
            if scene != "replay_hole":
                study.run("V2", scene)
        return study.attribution

    def the_rest() -> object:
        runs = [("V2b", "reverse"), ("V3", "held_out"), *product(WORLDS, SCENES)]
        return [study.run(*key) for key in (*runs, *product(["V1"], forward))]

    # The training videos and the scenes are made first, since both halves use them.
    work = study.videos.size * 64 + sum(study.scene(name).truth.size for name in SCENES)
    halves = [mosaic, the_rest]
    in_parallel(lambda part: [half() for half in halves[part]], 2, work)


@validated
def scoreboard(study: Study) -> Scoreboard:
    """Judge all twelve predictions."""
    _play_ahead(study)
    verdicts = {name: prediction.judge(study) for name, prediction in PREDICTIONS.items()}
    backward = [study.twin(name) for name in ("V1", "V2")]
    runs = {name: study.run(name, "reverse" if name in backward else "held_out") for name in MODELS}
    costs = {m: (measures.cost_per_frame(run), study.model(m).cost_unit) for m, run in runs.items()}
    flat = sum(measures.accuracy(study.run(*key)).flat for key in CORRELATED)
    flat += sum(measures.legibility(study.run(m, "reverse")).flat for m in (*backward, "W′"))
    return Scoreboard(study.settings, verdicts, costs, flat)


def scoreboards(studies: Sequence[Filming]) -> Iterator[Scoreboard]:
    """A scoreboard for each of `studies`, in order. Small studies run side by side."""
    blocks = max(settings.videos * settings.frames * settings.blocks**2 for settings in studies)
    at_once = max(1, BLOCKS_AT_ONCE // blocks)
    return in_order(lambda settings: scoreboard(Study(settings)), studies, at_once)
