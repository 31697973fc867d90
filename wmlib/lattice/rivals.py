"""Opponents that the registration did not include. See the chapter "Rivals". All exploratory."""

from wmlib.errors import InputError
from wmlib.lattice import trained
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.models.linear import Linear
from wmlib.lattice.models.simple import Ensemble, Repeat
from wmlib.lattice.study import Study
from wmlib.parameters import checked, validated

__all__ = ["MEANS", "PARTICLES", "SAMPLES", "Ensemble", "Linear", "Repeat", "add_rivals"]

# Correlation favours a mean over a sample, so a model is compared within its own group.
PARTICLES = ("W", "V3", "descent rule")
SAMPLES = ("W′", "V1", "V2", "sampling network", "diffusion network", "repeat")
MEANS = (
    "ensemble",
    "linear map",
    "network",
    "one-frame network",
    "conserving network",
    "varied network",
    "inferred law",
)


@validated
def add_rivals(study: Study, retrain: bool = False) -> Study:
    """Add every rival to `study`. The networks are trained on the headline run's videos."""
    retrain = checked("retrain", retrain, bool)
    if study.settings.block != 4:
        raise InputError(f"The networks need block 4 (got {study.settings.block}).")
    study.add("repeat", Repeat())
    study.add("ensemble", Ensemble())
    study.add("inferred law", Inferred())
    study.add("linear map", Linear(study.videos), Linear(study.videos[:, ::-1]))
    models = trained.load(retrain)
    for name, model in models.items():
        if not trained.RECIPES[name].backward:
            study.add(name, model, models.get(f"{name}b"))
    return study
