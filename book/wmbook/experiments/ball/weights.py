"""The shipped models: seed 0 of every named recipe, and the agents that learn in three."""

from joblib import Parallel, delayed

from wmbook.experiments.ball.jobs import trained
from wmbook.experiments.sweeps import Weights
from wmlib.ball.models import agents
from wmlib.ball.models.recipe import FILE, RECIPES, WEIGHTS, shipped

PLAYERS = ("objects", "rnn", "rnn-blind")


def _train(workers: int) -> dict[str, bytes]:
    packed = delayed(lambda recipe: trained(recipe.model_dump(), 0).packed())
    files = Parallel(workers)(map(packed, RECIPES.values()))
    return {f"{name}/{FILE}": content for name, content in zip(RECIPES, files, strict=True)}


SHIPPED = Weights("ball_weights", _train, WEIGHTS, minutes=10)


def _train_agents(workers: int) -> dict[str, bytes]:
    from wmlib.ball.models.agents.search import train_agent

    files = {}
    for name in PLAYERS:
        agent = train_agent(shipped(name))
        agent.command = f"wmlib train {name} --agent --seed 0"
        files[f"{name}/{agents.FILE}"] = agent.packed()
    return files


AGENTS = Weights("ball_agents", _train_agents, WEIGHTS, minutes=0.5)
