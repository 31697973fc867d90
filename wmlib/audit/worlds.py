"""The worlds and the book's models by name, and the settings that an audit and an export share.

An audit tests a model of one simulated *world*: the lattice gas, or the ball. An *export* writes
the same questions to a folder, for any program to answer. A gas model's *backward twin* is a second
model that predicts backward in time.
"""

from typing import Annotated

from pydantic import Field

from wmlib.audit.checks import Exam
from wmlib.errors import InputError, unknown
from wmlib.parameters import Parameters, Whole

WORLDS = ("lattice", "ball")


class AuditSettings(Parameters):
    seed: Annotated[Whole, Field(ge=0, lt=2**53)] = 0
    episodes: Annotated[Whole, Field(ge=20, le=2000)] = 200
    train: Annotated[Whole, Field(ge=3, le=4000)] | None = None  # videos in each training set
    batch: Annotated[Whole, Field(ge=1, le=2000)] = 50  # episodes in one call of the model


def named_model(world: str, name: str) -> tuple[object, object]:
    """One of the book's models or a folder from `wmlib train`, and its backward twin or None."""
    try:
        if world == "ball":
            from wmlib.ball.models.model import load

            return load(name), None
        from wmlib.lattice.rivals import add_rivals
        from wmlib.lattice.study import Study

        study = add_rivals(Study())
        return study.model(name), study.model(study.twin(name))
    except InputError as error:
        raise InputError(
            f"{error}\nA model of your own is given as FILE.py:NAME. A folder from `wmlib export`"
            f" has a manifest.json, and {name} has none."
        ) from None


def exam_of(world: str) -> Exam:
    """A world's prompts and checks. A world is slow to import, so only that one is."""
    if world == "lattice":
        from wmlib.audit.lattice.checks import EXAM
    elif world == "ball":
        from wmlib.audit.ball.checks import EXAM
    else:
        raise unknown("world", world, WORLDS)
    return EXAM
