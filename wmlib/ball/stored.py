"""Stored tables of trained models: how they are declared, and how their rows are read."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from wmlib.ball.estimates import Estimate, over_seeds
from wmlib.ball.recipes import Recipe
from wmlib.errors import unknown
from wmlib.sweeps import Record, Sweep

if TYPE_CHECKING:
    from wmlib.ball.models import Model


def job(label: str, recipe: Recipe, seed: int) -> Record:
    """A row's config. It holds the whole recipe, so a changed recipe makes the table stale."""
    return {"label": label, "recipe": recipe.model_dump(mode="json"), "seed": seed}


def trained(recipe: Record, seed: int) -> "Model":
    """The model of a row's config. Torch is imported here, so that reading a table needs none."""
    from wmlib.ball.training import train_once

    return train_once(Recipe(**recipe), seed)


def as_record(figures: Mapping[str, Any]) -> Record:
    """Estimates as lists of five significant figures, and anything else as it is."""
    return {
        key: [float(f"{x:.5g}") for x in value] if isinstance(value, Estimate) else value
        for key, value in figures.items()
    }


class Table:
    """The stored rows of a sweep, by label and key."""

    def __init__(self, sweep: Sweep) -> None:
        self.rows = sweep.stored()

    def values(self, label: str, key: str) -> list[Any]:
        """What each seed stored, in order."""
        found = [row.result[key] for row in self.rows if row.config["label"] == label]
        if not found:
            raise unknown("label", label, {row.config["label"]: None for row in self.rows})
        return found

    def seeds(self, label: str, key: str) -> list[Estimate]:
        """Each seed's figure, with its interval over test episodes."""
        return [Estimate(*value) for value in self.values(label, key)]

    def mean(self, label: str, key: str) -> Estimate:
        """The mean of the seeds, with its interval over seeds."""
        return over_seeds([estimate.value for estimate in self.seeds(label, key)])
