"""The book's own models on the audit's checks. The chapter "The report card" shows them."""

from wmbook.experiments.audit_rows import as_row
from wmbook.experiments.sweeps import Sweep
from wmlib.audit import audit_lattice
from wmlib.audit.checks import PROTOCOL
from wmlib.formats import Record
from wmlib.lattice import trained
from wmlib.lattice.rivals import MEANS, SAMPLES, add_rivals
from wmlib.lattice.study import Study


def measure(label: str, recipe: Record | None, protocol: int) -> Record:
    """A model that has no backward twin is its own."""
    study = add_rivals(Study())
    return as_row(audit_lattice(study.model(label), backward=study.model(study.twin(label))))


def _job(name: str) -> Record:
    recipe = trained.RECIPES.get(name)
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
