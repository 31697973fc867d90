"""Describing a model in a sweep's table, and training it at most once.

A job is one row of a sweep. Its config is plain JSON, so the recipe travels as a dictionary.
Torch is imported only when a model is asked for, so reading a stored table needs none.
"""

from wmlib import ball
from wmlib.ball.models.recipe import recipe_for, recipe_from
from wmlib.errors import InputError
from wmlib.files import cache_folder, digest, write_atomically
from wmlib.formats import Record


def job(label: str, recipe: ball.Recipe, seed: int) -> Record:
    """A row's config. It holds the whole recipe, so a changed recipe makes the table stale."""
    return {"label": label, "recipe": recipe.model_dump(mode="json"), "seed": seed}


def train_once(model: str | ball.Recipe, seed: int) -> "ball.Model":
    """`ball.train`, with the finished model and its checkpoints kept in the cache.

    Two recipes that differ only in their dynamics share the checkpoint of their vision network.
    """
    from wmlib import storage
    from wmlib.ball.models.training import training_key

    recipe = recipe_for(model)
    cached = ball.Model(recipe, seed, command="ball.train")
    folder = cache_folder() / "ball-checkpoints"
    file = folder / f"{digest(training_key(cached, 'cpu'), recipe.model_dump())}.safetensors"
    try:
        weights, _ = storage.read(file)
    except InputError:  # missing or damaged
        new = ball.train(recipe, seed, checkpoints=folder)
        write_atomically(file, new.packed())
        return new
    cached.load_state_dict(weights)
    return cached.eval()


def trained(recipe: Record, seed: int) -> "ball.Model":
    """The model that a row's config describes."""
    return train_once(recipe_from(recipe), seed)


def shipped_or_trained(recipe: Record, seed: int) -> "ball.Model":
    """As `trained`, except that seed 0 of a named recipe is the model that ships."""
    for name, named_recipe in ball.RECIPES.items():
        if seed == 0 and named_recipe == recipe_from(recipe):
            return ball.load(ball.shipped(name))
    return trained(recipe, seed)
