"""Describing a model in a sweep's table, and training it at most once.

A job is one row of a sweep. Its config is plain JSON, so the recipe travels as a dictionary.
Torch is imported only when a model is asked for, so reading a stored table needs none.
"""

from wmlib import ball
from wmlib.ball.models.recipe import recipe_from
from wmlib.files import cache_folder
from wmlib.formats import Record


def job(label: str, recipe: ball.Recipe, seed: int) -> Record:
    """A row's config. It holds the whole recipe, so a changed recipe makes the table stale."""
    return {"label": label, "recipe": recipe.model_dump(mode="json"), "seed": seed}


def train_once(model: str | ball.Recipe, seed: int) -> "ball.Model":
    """`ball.train` with its checkpoints in the cache, so that no network is trained twice."""
    return ball.train(model, seed, checkpoints=cache_folder() / "ball-checkpoints")


def trained(recipe: Record, seed: int) -> "ball.Model":
    """The model that a row's config describes."""
    return train_once(recipe_from(recipe), seed)


def shipped_or_trained(recipe: Record, seed: int) -> "ball.Model":
    """As `trained`, except that seed 0 of a named recipe is the model that ships."""
    for name, named_recipe in ball.RECIPES.items():
        if seed == 0 and named_recipe == recipe_from(recipe):
            return ball.load(ball.shipped(name))
    return trained(recipe, seed)
