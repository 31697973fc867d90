"""A controller that learns in a model's dream. See the chapter "Agents that learn in a dream"."""

from typing import Annotated

from pydantic import Field

from wmlib.parameters import Amount, OptimiserSettings, Size, Steps, Whole

FILE = "agent.safetensors"  # beside its model's


class AgentRecipe(OptimiserSettings):
    """Everything but the model and the seed that decides a controller."""

    memory: bool = True  # if not, it is shown the present latent alone
    warm_up_steps: Steps = 20  # the rest of this group is for the reader of latents
    reader_frames: Annotated[Whole, Field(ge=16, le=50_000)] = 12_000
    reader_steps: Steps = 1000
    reader_rate: Amount = 2e-2
    generations: Steps = 30
    population: Annotated[Whole, Field(ge=4, le=256)] = 24
    dreams: Annotated[Size, Field(le=256)] = 24  # for each candidate
    dream_steps: Annotated[Whole, Field(ge=10, le=150)] = 30
    spread: Annotated[Amount, Field(gt=0)] = 0.5
    temperature: Annotated[Amount, Field(le=10)] = 0.0
    ridge: Amount = 0.01

    def tiny(self) -> "AgentRecipe":
        return self.but(reader_frames=200, reader_steps=20, generations=2, population=4, dreams=4)


DEFAULT = AgentRecipe()
