"""Agents that are trained in a dream, and scored in the real box. Shown in their two chapters."""

from itertools import pairwise

import numpy as np

from wmbook.experiments.ball import swing
from wmbook.experiments.ball.jobs import job, shipped_or_trained
from wmbook.experiments.sweeps import Sweep, as_record
from wmbook.measures import play
from wmlib.ball.measures.prompts import WARM_UP
from wmlib.ball.models.agents import DEFAULT, AgentRecipe
from wmlib.ball.models.dream_games import DreamGames
from wmlib.ball.models.recipe import RECIPES
from wmlib.ball.world.box import MASSES
from wmlib.ball.world.episodes import fresh, render
from wmlib.ball.world.games import BoxGames
from wmlib.formats import Record
from wmlib.statistics import mean, share

MODELS = ("objects", "objects-blind", "rnn", "rnn-blind")
SEEDS, GAMES, SERVES = range(3), 300, 400
DARK = (0, 16, 32, 64, 96, 128, 192)  # frames of darkness, between which visits are grouped
PUBLISHED = {"rnn": 0.77, "rnn, z alone": 0.57, "oracle": 0.99, "still": 0.45}  # by the study


def _played(player: object, games: BoxGames) -> Record:
    real, dark = play.play(player, games), play.play(player, games, dark=True)
    figures = {"caught": real.caught, "published": real.published, **real.by_mass()}
    for first, last in pairwise(DARK):
        figures[f"dark_{last}"] = dark.between(WARM_UP + first, WARM_UP + last)
    return figures | {"visits": mean(real.visits[:, -1] / 1)}


def measure(label: str, recipe: Record, seed: int, agent: Record) -> Record:
    """`seed` makes both the world model and its controller."""
    from wmlib.ball.models.agents.search import train_agent

    model = shipped_or_trained(recipe, seed)
    player = train_agent(model, seed, AgentRecipe(**agent))
    figures = _played(player, BoxGames(GAMES))
    if agent["memory"]:
        games = DreamGames(GAMES // 3, model)
        dreamed = play.play(player, games)
        figures |= {
            "dreamed": dreamed.caught,
            "dreamed_visits": mean(dreamed.visits[:, -1] / 1),
            "dreamed_still": play.play(play.Still(games), games).caught,
            "pull": play.pull(model, fresh()),
            "repainted": play.changed_by_a_repaint(player, fresh()),
        }
        choose, (place, mass) = (
            swing.trained(model, seed),
            swing.serves(SERVES, np.random.default_rng(0)),
        )
        own, light, heavy = (choose(render(swing.states(place, mass), x)) for x in (mass, *MASSES))
        figures["swing"] = share(swing.outcomes(place, mass)[np.arange(SERVES), own])
        figures["swing_delay"] = mean((heavy - light) / 1)
    return as_record(figures)


def reference(label: str) -> Record:
    """The oracle, or standing still. In the swing, the latter is the best that knows no mass."""
    games, (place, mass) = BoxGames(GAMES), swing.serves(SERVES, rng := np.random.default_rng(0))
    caught, knows = swing.outcomes(place, mass), label == "oracle"
    times = caught.argmax(axis=1) if knows else swing.best_without_mass(place, rng)
    figures = _played((play.Oracle if knows else play.Still)(games), games)
    return as_record(figures | {"swing": share(caught[np.arange(SERVES), times])})


_AGENTS = {name: (name, DEFAULT) for name in MODELS} | {
    "rnn, z alone": ("rnn", DEFAULT.but(memory=False))
}
PLAY = Sweep(
    "ball_play",
    measure,
    [
        job(label, RECIPES[name], seed) | {"agent": agent.model_dump(mode="json")}
        for label, (name, agent) in _AGENTS.items()
        for seed in SEEDS
    ],
    minutes=15,
)
REFERENCES = Sweep(
    "ball_oracles", reference, [{"label": x} for x in ("oracle", "still")], minutes=1
)
