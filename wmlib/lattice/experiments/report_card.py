"""The book's own models on the audit's checks. Shown in "The report card", and in every report."""

from wmlib.audit import audit_lattice
from wmlib.checks import PROTOCOL
from wmlib.formats import Record
from wmlib.lattice.experiments import weights
from wmlib.lattice.experiments.opponents import MEANS, SAMPLES, add_rivals
from wmlib.lattice.study import Study
from wmlib.sweeps import Sweep


def measure(label: str, recipe: Record | None, protocol: int) -> Record:
    """A model that has no backward twin is its own."""
    study = add_rivals(Study())
    return audit_lattice(study.model(label), backward=study.model(study.twin(label))).as_record()


def _job(name: str) -> Record:
    recipe = weights.RECIPES.get(name)
    return {
        "label": name,
        "recipe": recipe and recipe.model_dump(mode="json"),
        "protocol": PROTOCOL,
    }


SWEEP = Sweep(
    "lattice_audit",
    measure,
    [_job(name) for name in (*SAMPLES, *MEANS) if name != "inferred law"],
    minutes=1,
)
