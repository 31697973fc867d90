"""Recipes, which say how to train a model of the ball, and the names under which models are known.

A *recipe* holds the architecture, the training data and the schedule. A *shipped* model is one
whose trained weights come with the package. A ball's colour shows its mass, which sets its speed,
so the masses in the training data decide what a model can learn. None of this imports torch.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from wmlib.ball.world.box import BAND, MASSES, World
from wmlib.ball.world.episodes import EPISODES, Range, check_masses
from wmlib.errors import InputError, expect, unknown
from wmlib.files import PACKAGE
from wmlib.formats import Record
from wmlib.parameters import Amount, OptimiserSettings, Size, Steps, Whole
from wmlib.weights import in_use

if TYPE_CHECKING:
    from wmlib.ball.models.networks import Dynamics, Vision

WEIGHTS = PACKAGE / "ball" / "weights"  # holds a folder for each shipped model
FILE = "model.safetensors"  # a model's file, in its folder


class Recipe(OptimiserSettings):
    """Everything but the seed that decides a trained model. Each architecture has a subclass.

    A model is two networks: the vision network encodes a frame as a latent, and the dynamics
    network predicts the next latent. `recipe.but(name=value)` gives a changed copy.

    Attributes
    ----------
    architecture : str
        The name of the subclass's architecture, by which a saved model finds it again.
    blind : bool
        Whether every ball is repainted red before the model sees it.
    world : "v2", "v1" or "english"
        The physics of the training episodes: "v2" is the usual one, and in "v1" every ball is red
        and has mass 1. See `simulate`.
    vision_world : "v2", "v1", "english" or None
        The world in which the vision network trains, if it is not `world`.
    masses : (lowest, highest)
        The range of the balls' masses in training.
    without : (lowest, highest) or None
        A gap in that range, from which no mass is drawn.
    episodes : int
        The number of episodes on which the dynamics network trains.
    warm_up_steps : int
        The steps over which a learning rate rises, before it decays to zero.
    vision_steps, dynamics_steps : int
        Each network's number of training steps.
    vision_batch, dynamics_batch : int
        Each network's batch size.
    vision_rate, dynamics_rate : float
        Each network's peak learning rate.
    """

    # Whether training is told when the ball touches the paddle.
    needs_contacts: ClassVar[bool] = False
    # Settings that the vision network ignores. Models that differ only in these share its training.
    only_for_dynamics: ClassVar[tuple[str, ...]] = ()

    architecture: str
    blind: bool = False
    world: World = "v2"
    vision_world: World | None = None
    masses: Range = MASSES
    without: Range | None = BAND
    episodes: Annotated[Whole, Field(ge=3, le=10_000)] = EPISODES
    warm_up_steps: Steps = 50
    vision_steps: Steps = 3000
    vision_batch: Size = 16
    vision_rate: Amount = 4e-3
    dynamics_steps: Steps = 5000
    dynamics_batch: Size = 1024
    dynamics_rate: Amount = 1.5e-2

    @abstractmethod
    def networks(self) -> tuple[Vision, Dynamics[Any, Any]]:
        """The architecture's two networks, untrained."""

    @field_validator("without", "vision_world", mode="before")
    @classmethod
    def _none_from_text(cls, value: object) -> object:
        """On the command line, None is written `none`."""
        return None if str(value).lower() == "none" else value

    @field_validator("masses", "without", mode="before")
    @classmethod
    def _range_from_text(cls, value: object) -> object:
        """On the command line, a range is written `0.7,1.4`."""
        if not isinstance(value, str) or value.lower() == "none":
            return value
        ends = value.strip("()[] ").replace(",", " ").split()
        if len(ends) != 2:
            raise ValueError("must be two masses, such as 0.7,1.4")
        return ends

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        check_masses(self.masses, self.without)
        own_architecture = type(self).model_fields["architecture"].default
        if self.architecture != own_architecture:
            raise ValueError(
                f"architecture must stay {own_architecture!r}: start from another recipe"
            )
        return self

    def tiny(self) -> Self:
        """Cut this recipe down, for tests and debugging.

        Returns
        -------
        Recipe
            A copy that trains in a few seconds, and learns almost nothing.
        """
        return self.but(episodes=4, vision_steps=20, dynamics_steps=20)


# Every named recipe. Importing `wmlib.ball` registers the book's own.
RECIPES: dict[str, Recipe] = {}


def register(recipes: Mapping[str, Recipe]) -> None:
    """Name some recipes, so that their models can be trained by name, and loaded once saved.

    Parameters
    ----------
    recipes : dict of str to Recipe
        The new entries of `RECIPES`. A name or an architecture that belongs to another class of
        recipe is refused.
    """
    for name, recipe in recipes.items():
        expect(name, recipe, Recipe)
        for taken, other in RECIPES.items():
            clashes = taken == name or other.architecture == recipe.architecture
            # Running a notebook's cell again makes a new class of the same name, which is no clash.
            if clashes and type(other).__name__ != type(recipe).__name__:
                raise InputError(f"{name!r} needs a name and an architecture unlike {taken!r}'s.")
        RECIPES[name] = recipe


def recipe_for(name: str | Recipe) -> Recipe:
    """The recipe of a named model. A recipe is returned as it is."""
    if isinstance(name, Recipe):
        return name
    if str(name) not in RECIPES:
        raise unknown("model", name, RECIPES)
    return RECIPES[name]


def recipe_from(record: Record) -> Recipe:
    """Rebuild a recipe from the dictionary that a weights file or a table stores."""
    classes = {recipe.architecture: type(recipe) for recipe in RECIPES.values()}
    architecture = record["architecture"]
    if architecture not in classes:
        raise unknown("architecture", architecture, classes)
    return classes[architecture](**record)


def shipped_names(file: str = FILE) -> list[str]:
    """The names of the shipped models whose folders hold `file`."""
    return sorted(path.parent.name for path in WEIGHTS.glob(f"*/{file}"))


def shipped(name: str) -> Path:
    """The folder of a model that ships with the book, whatever the working folder holds.

    Parameters
    ----------
    name : str
        The model's name, such as "rnn" or "objects".

    Returns
    -------
    Path
        A folder that `load`, `load_agent`, `train_agent` and `DreamEnv` accept.
    """
    if name not in shipped_names():
        raise unknown("model", name, shipped_names())
    return in_use(WEIGHTS, f"{name}/{FILE}").parent


def typed_folder(name: str) -> Path:
    """The shipped folder for a name that a user typed, unless they may mean a folder of theirs."""
    folder = shipped(name)
    theirs = Path(name, FILE)
    if theirs.exists() and not theirs.samefile(folder / FILE):
        raise InputError(
            f"{name!r} is ambiguous: it names a shipped model, and a folder here that holds one."
            f" Give ./{name} for yours, or {folder} for the shipped one."
        )
    return folder
