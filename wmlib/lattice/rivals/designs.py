"""The trained rivals' settings. They need no torch, so neither does reading a stored table."""

from typing import Annotated, Literal

from pydantic import Field

from wmlib.parameters import Parameters, Whole


class Design(Parameters):
    """A network and its training. The defaults were chosen on validation videos."""

    output: Literal["mean", "sample", "flux"] = "mean"
    given: Annotated[Whole, Field(ge=1, le=2)] = 2
    hidden: Annotated[Whole, Field(ge=1, le=256)] = 15
    width: Annotated[Whole, Field(ge=1, le=512)] = 32
    updates: Annotated[Whole, Field(ge=1, le=10**6)] = 800
    batch: Annotated[Whole, Field(ge=1, le=1024)] = 4
    rate: Annotated[float, Field(gt=0)] = 6e-3
    seed: Annotated[Whole, Field(ge=0, lt=2**53)] = 0


class Descent(Parameters):
    """A network with one hidden layer, from a site's 16 neighbouring bits to its next four."""

    width: Annotated[Whole, Field(ge=1, le=4096)] = 64
    updates: Annotated[Whole, Field(ge=1, le=10**6)] = 3000
    batch: Annotated[Whole, Field(ge=1, le=2**16)] = 512
    rate: Annotated[float, Field(gt=0)] = 0.02
    seed: Annotated[Whole, Field(ge=0, lt=2**53)] = 0
