"""Opponents that the registration did not include, under their public names."""

from wmlib.lattice.experiments.opponents import MEANS, PARTICLES, SAMPLES, add_rivals
from wmlib.lattice.models.linear import Linear
from wmlib.lattice.models.simple import Ensemble, Repeat

__all__ = ["MEANS", "PARTICLES", "SAMPLES", "Ensemble", "Linear", "Repeat", "add_rivals"]
