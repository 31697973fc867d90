"""The audit of every ball model, reference and impostor."""

import numpy as np

from wmbook.experiments.audit_rows import as_row
from wmbook.experiments.ball.copying import NearestCase
from wmbook.experiments.ball.impostors import IMPOSTORS
from wmbook.experiments.ball.jobs import shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmbook.measures import play
from wmlib.audit import audit_ball
from wmlib.audit.checks import PROTOCOL
from wmlib.ball.measures.baselines import Frozen, Simulator
from wmlib.ball.measures.prompts import WARM_UP
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.models.recipe import RECIPES
from wmlib.ball.world.episodes import split
from wmlib.ball.world.games import BoxGames
from wmlib.formats import Record
from wmlib.statistics import proportion

MODELS = ("formula", "objects", "objects-blind", "rnn", "rnn-blind")
FOLLOWED = 80  # frames of darkness in which a `Follower` is scored


def in_the_dark(label: str, recipe: Record | None, protocol: int) -> Record:
    """Any model's audit, beside the share that it catches by following its own dream."""
    plain: dict[str, Dreamer] = {
        "simulator": Simulator(),
        "frozen": Frozen(),
        "copying": NearestCase(split("train")),
    }
    plain |= {name: impostor for name, (_, impostor) in IMPOSTORS.items()}
    model = shipped_or_trained(recipe, 0) if recipe else plain[label]
    games = BoxGames(25, steps=WARM_UP + FOLLOWED)
    scores = [play.play(play.Follower(model), games, seed, dark=True) for seed in range(6)]
    counts = (np.concatenate([getattr(x, n)[:, -1] for x in scores]) for n in ("catches", "visits"))
    return as_record({"dark": proportion(*counts)}) | as_row(audit_ball(model))


USEFUL = Sweep(
    "ball_audit",
    in_the_dark,
    [
        {
            "label": x,
            "recipe": RECIPES[x].model_dump(mode="json") if x in RECIPES else None,
            "protocol": PROTOCOL,
        }
        for x in ("simulator", *MODELS, "copying", "frozen", *IMPOSTORS)
    ],
    minutes=6,
)
