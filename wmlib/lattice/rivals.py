"""The *rivals*: further models of the gas, to compare with those that the predictions are about.

The book's twelve predictions were *registered*, or written down in advance, and say nothing about
these, so every result on them is exploratory. `Study.model` explains labels such as W and V1.
Correlation with the truth favours an average over a sample, so a model is only compared within its
group. See the chapter "Rivals".

- `PARTICLES` are given the true state, and move its particles;
- `SAMPLES` are given pictures, and show one possible future;
- `MEANS` are given pictures, and show the average of the possible futures.
"""

from __future__ import annotations

from wmlib.errors import InputError
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.models.linear import Linear
from wmlib.lattice.models.simple import Ensemble, Repeat
from wmlib.lattice.study import Study
from wmlib.parameters import checked, validated

__all__ = ["MEANS", "PARTICLES", "SAMPLES", "Ensemble", "Linear", "Repeat", "add_rivals"]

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
    """Add every rival to a study, under the names that `Study.model` lists.

    The linear map is fitted to this study's videos. The networks are always trained on those of
    the default study, whose seed is 0.

    Parameters
    ----------
    study : Study
        The study, which is changed in place. Its `block` must be 4.
    retrain : bool
        Train the networks on this machine in place of loading the shipped weights. That takes
        minutes the first time. The weights are then kept in the cache, for later calls.

    Returns
    -------
    Study
        The same study.
    """
    from wmlib.lattice import trained  # it imports torch, which the names above do not need

    retrain = checked("retrain", retrain, bool)
    if study.settings.block != 4:
        raise InputError(f"The networks need block 4 (got {study.settings.block}).")
    study.add("repeat", Repeat())
    study.add("ensemble", Ensemble())
    study.add("inferred law", Inferred())
    study.add("linear map", Linear(study.videos), backward=Linear(study.videos[:, ::-1]))
    models = trained.load(retrain)
    by_recipe = {model.recipe: model for model in models.values()}
    for name, model in models.items():
        if not model.recipe.backward:
            # Some have a twin, which was trained in the same way on videos played backward.
            twin = by_recipe.get(model.recipe.but(backward=True))
            study.add(name, model, backward=twin)
    return study
