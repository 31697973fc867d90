"""What a model is: its architecture, its data and its schedule. None of this needs torch."""

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, field_validator, model_validator

from wmlib.ball.world.box import BAND, MASSES, World
from wmlib.ball.world.episodes import EPISODES, Range, check_masses
from wmlib.errors import InputError, expect, unknown
from wmlib.files import PACKAGE
from wmlib.formats import Record
from wmlib.parameters import Amount, OptimiserSettings, Size, Steps, Whole
from wmlib.weights import in_use

WEIGHTS = PACKAGE / "ball" / "weights"  # a folder for each shipped model
FILE = "model.safetensors"


class Recipe(OptimiserSettings):
    """Everything but the seed that decides a trained model. An architecture extends it."""

    needs_contacts: ClassVar[bool] = False
    # V does not depend on these, so models that differ in nothing else share one.
    only_for_dynamics: ClassVar[tuple[str, ...]] = ()

    architecture: str
    blind: bool = False  # repaint every ball red on the way in
    world: World = "v2"
    vision_world: World | None = None  # where V trains, if not in `world`
    masses: Range = MASSES
    without: Range | None = BAND
    episodes: Annotated[Whole, Field(ge=3, le=10_000)] = EPISODES  # for M
    warm_up_steps: Steps = 50
    vision_steps: Steps = 3000
    vision_batch: Size = 16
    vision_rate: Amount = 4e-3
    dynamics_steps: Steps = 5000
    dynamics_batch: Size = 1024
    dynamics_rate: Amount = 1.5e-2

    @abstractmethod
    def networks(self) -> tuple[Any, Any]:
        """An untrained `Vision` and `Dynamics`."""

    @field_validator("without", "vision_world", mode="before")
    @classmethod
    def _none_from_text(cls, value: Any) -> Any:
        return None if isinstance(value, str) and value.lower() == "none" else value

    @field_validator("masses", "without", mode="before")
    @classmethod
    def _range_from_text(cls, value: Any) -> Any:
        """On the command line a range is `0.7,1.4`."""
        if not isinstance(value, str) or value.lower() == "none":
            return value
        ends = value.strip("()[] ").replace(",", " ").split()
        if len(ends) != 2:
            raise ValueError("must be two masses, such as 0.7,1.4")
        return ends

    @model_validator(mode="after")
    def _leaves_some_masses(self) -> Self:
        check_masses(self.masses, self.without)
        if self.architecture != (own := type(self).model_fields["architecture"].default):
            raise ValueError(f"architecture must stay {own!r}: start from another recipe")
        return self

    def tiny(self) -> Self:
        """This recipe cut down to a few seconds, for tests and debugging."""
        return self.but(episodes=4, vision_steps=20, dynamics_steps=20)


RECIPES: dict[str, Recipe] = {}


def register(recipes: Mapping[str, Recipe]) -> None:
    """Name some recipes, so that their models can be trained, loaded and tested."""
    for name, recipe in recipes.items():
        expect(name, recipe, Recipe)
        for taken, other in RECIPES.items():
            clash = taken == name or other.architecture == recipe.architecture
            if clash and type(other).__name__ != type(recipe).__name__:  # a cell may be run again
                raise InputError(f"{name!r} needs a name and an architecture unlike {taken!r}'s.")
        RECIPES[name] = recipe


def recipe_for(name: str | Recipe) -> Recipe:
    """The recipe of a named model."""
    if isinstance(name, Recipe):
        return name
    if str(name) not in RECIPES:
        raise unknown("model", name, RECIPES)
    return RECIPES[name]


def recipe_from(record: Record) -> Recipe:
    """A recipe as it was stored."""
    kinds = {recipe.architecture: type(recipe) for recipe in RECIPES.values()}
    if record["architecture"] not in kinds:
        raise unknown("architecture", record["architecture"], kinds)
    return kinds[record["architecture"]](**record)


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
