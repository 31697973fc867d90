"""What each named model is: its architecture, its data and its schedule."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from wmlib.ball.box import BAND, MASSES, World
from wmlib.ball.episodes import Range, check_masses
from wmlib.errors import InputError, unknown
from wmlib.files import PACKAGE
from wmlib.parameters import Parameters, Whole

Steps = Annotated[Whole, Field(ge=1, le=1_000_000)]
WEIGHTS = PACKAGE / "ball" / "weights"  # a folder for each named model
ONLY_FOR = {
    "rnn": {"window", "kept", "components", "posterior_noise"},
    "objects": {"history_noise"},
}


class Recipe(Parameters):
    """Everything but the seed that decides a trained model."""

    architecture: Literal["rnn", "objects"] = "rnn"
    blind: bool = False  # repaint every ball red on the way in
    world: World = "v2"
    vision_world: World | None = None  # where V trains, if not in `world`
    masses: Range = MASSES
    without: Range | None = BAND
    episodes: Annotated[Whole, Field(ge=3, le=10_000)] = 450  # in the training split, for M
    vision_steps: Steps = 3000
    dynamics_steps: Steps = 5000
    window: Annotated[Whole, Field(ge=1, le=200)] = 10
    kept: Annotated[Whole, Field(ge=0, le=200)] = 4  # latents that restart a dream's memory, or 0
    components: Annotated[Whole, Field(ge=1, le=100)] = 5
    posterior_noise: Annotated[float, Field(ge=0, le=10)] = 0.5  # 0 trains M on posterior means
    history_noise: Annotated[float, Field(ge=0, le=10)] = 0.1  # pixels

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
        return self

    def but(self, **changes: Any) -> "Recipe":
        """This recipe with some settings changed, and checked."""
        recipe = Recipe(**self.model_dump() | changes)
        for architecture, names in ONLY_FOR.items():
            if architecture != recipe.architecture and (idle := sorted(names & changes.keys())):
                raise InputError(f"{idle[0]} has no effect here: only {architecture} models use it")
        return recipe

    def tiny(self) -> "Recipe":
        """This recipe cut down to a few seconds, for tests and debugging."""
        return self.but(episodes=4, vision_steps=20, dynamics_steps=20)


_OBJECTS = Recipe(architecture="objects", vision_steps=600, dynamics_steps=4000)

RECIPES = {
    "rnn": Recipe(),
    "rnn-v1-encoder": Recipe(vision_world="v1"),
    # A filtered frame is a frame of world v1, so that world's V serves.
    "rnn-blind": Recipe(vision_world="v1", blind=True),
    "rnn-v1": Recipe(world="v1"),
    "objects": _OBJECTS,
    "objects-blind": _OBJECTS.but(blind=True),
}


def recipe_for(name: str | Recipe) -> Recipe:
    """The recipe of a named model."""
    if isinstance(name, Recipe):
        return name
    if str(name) not in RECIPES:
        raise unknown("model", name, RECIPES)
    return RECIPES[name]
