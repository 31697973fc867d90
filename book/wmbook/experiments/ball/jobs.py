"""A sweep's row for one trained model."""

from typing import Any

from wmlib.ball.models.recipe import RECIPES, Recipe, recipe_from, shipped
from wmlib.formats import Record


def job(label: str, recipe: Recipe, seed: int) -> Record:
    """A row's config. It holds the whole recipe, so a changed recipe makes the table stale."""
    return {"label": label, "recipe": recipe.model_dump(mode="json"), "seed": seed}


def trained(recipe: Record, seed: int) -> Any:
    """The model of a row's config. Torch is imported here, so that reading a table needs none."""
    from wmlib.ball.models.training import train_once

    return train_once(recipe_from(recipe), seed)


def shipped_or_trained(recipe: Record, seed: int) -> Any:
    """The same, except that a named recipe's seed 0 is the model that ships."""
    from wmlib.ball.models.model import load

    names = [name for name, each in RECIPES.items() if each == recipe_from(recipe)]
    return load(shipped(names[0])) if names and seed == 0 else trained(recipe, seed)
