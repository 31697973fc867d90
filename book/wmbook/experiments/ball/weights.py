"""How `wmlib reproduce` trains the ball's shipped weights again: the models, and three agents."""

from joblib import Parallel, delayed

from wmbook.experiments.ball.jobs import train_once
from wmbook.experiments.sweeps import Weights
from wmlib import ball
from wmlib.ball.models import agents
from wmlib.ball.models.recipe import FILE, RECIPES, WEIGHTS

PLAYERS = ("objects", "rnn", "rnn-blind")  # the models that ship with an agent


def _model_file(name: str, recipe: ball.Recipe) -> bytes:
    model = train_once(recipe, seed=0)
    model.command = f"wmlib train {name} --seed 0"
    return model.packed()


def _train_models(workers: int) -> dict[str, bytes]:
    """Seed 0 of every named recipe, as the contents of each file by its path."""
    jobs = (delayed(_model_file)(name, recipe) for name, recipe in RECIPES.items())
    paths = [f"{name}/{FILE}" for name in RECIPES]
    return dict(zip(paths, Parallel(workers)(jobs), strict=True))


def _train_agents(workers: int) -> dict[str, bytes]:
    """The same for the agents, which take seconds each and so share one process."""
    files = {}
    for name in PLAYERS:
        agent = ball.train_agent(ball.shipped(name))
        agent.command = f"wmlib train {name} --agent --seed 0"
        files[f"{name}/{agents.FILE}"] = agent.packed()
    return files


SHIPPED = Weights("ball_weights", _train_models, WEIGHTS, minutes=10)
AGENTS = Weights("ball_agents", _train_agents, WEIGHTS, minutes=0.5)
