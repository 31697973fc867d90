"""Agents: controllers that learn to catch the ball inside a world model's predictions.

A predicted film is called a dream, and the vector that encodes one frame is its latent. This file
holds the settings, and needs no torch. `agent` plays and `search` trains. The chapter "Agents that
learn in a dream" explains the method.
"""

from typing import Annotated, Self

from pydantic import Field

from wmlib.parameters import Amount, OptimiserSettings, Size, Steps, Whole

FILE = "agent.safetensors"  # stored in the same folder as its world model


class AgentRecipe(OptimiserSettings):
    """The settings for training a controller. With a world model and a seed, they decide it.

    Attributes
    ----------
    memory : bool
        Whether the controller sees the last four frames' latents, or only the present one.
    reader_frames : int
        How many of the model's training frames are encoded. They train the reader, a small
        network that finds the ball and the paddle in a latent, and the dreams start from them.
    reader_steps : int
        The number of updates that train the reader.
    reader_rate : float
        The reader's peak learning rate.
    warm_up_steps : int
        The updates over which that rate is reached.
    generations : int
        The number of rounds in the search.
    population : int
        The number of candidate controllers in each round.
    spread : float
        The standard deviation of the first round's candidates.
    dreams : int
        How many dreams score a candidate.
    dream_steps : int
        The length of each dream, in frames.
    temperature : float
        The temperature at which the dreams are sampled, or 0 for the likeliest.
    ridge : float
        The penalty of the regression that reduces the features to a few, before the search.
    """

    memory: bool = True
    warm_up_steps: Steps = 20
    reader_frames: Annotated[Whole, Field(ge=16, le=50_000)] = 12_000
    reader_steps: Steps = 1000
    reader_rate: Amount = 2e-2
    generations: Steps = 30
    population: Annotated[Whole, Field(ge=4, le=256)] = 24
    dreams: Annotated[Size, Field(le=256)] = 24
    dream_steps: Annotated[Whole, Field(ge=10, le=150)] = 30
    spread: Annotated[Amount, Field(gt=0)] = 0.5
    temperature: Annotated[Amount, Field(le=10)] = 0.0
    ridge: Amount = 0.01

    def tiny(self) -> Self:
        """This recipe cut down to about a second, for tests and debugging."""
        return self.but(reader_frames=200, reader_steps=20, generations=2, population=4, dreams=4)


DEFAULT = AgentRecipe()
