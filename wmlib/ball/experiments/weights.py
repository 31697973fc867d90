"""The shipped models: seed 0 of every named recipe."""

from joblib import Parallel, delayed

from wmlib.ball.experiments.jobs import trained
from wmlib.ball.models.recipe import FILE, RECIPES, WEIGHTS
from wmlib.sweeps import Weights


def _train(workers: int) -> dict[str, bytes]:
    packed = delayed(lambda recipe: trained(recipe.model_dump(), 0).packed())
    files = Parallel(workers)(map(packed, RECIPES.values()))
    return {f"{name}/{FILE}": content for name, content in zip(RECIPES, files, strict=True)}


SHIPPED = Weights("ball_weights", _train, WEIGHTS, minutes=10)
