"""A sweep's row for one trained model."""

from typing import Any

from wmlib.ball.models.recipe import Recipe, recipe_from
from wmlib.formats import Record


def job(label: str, recipe: Recipe, seed: int) -> Record:
    """A row's config. It holds the whole recipe, so a changed recipe makes the table stale."""
    return {"label": label, "recipe": recipe.model_dump(mode="json"), "seed": seed}


def trained(recipe: Record, seed: int) -> Any:
    """The model of a row's config. Torch is imported here, so that reading a table needs none."""
    from wmlib.ball.models.training import train_once

    return train_once(recipe_from(recipe), seed)
