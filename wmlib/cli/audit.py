"""`wmlib audit`."""

import json
import os
from pathlib import Path

import click


@click.command()
@click.argument("study", type=click.Choice(["lattice", "ball"]))
@click.argument("target", metavar="FILE.py:NAME")
@click.option("--seed", default="0", metavar="N", show_default=True, help="Of the data.")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, not a table.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="REPORT.html",
    help="Also write a report with films.",
)
def audit(study: str, target: str, seed: str, as_json: bool, out: Path | None) -> None:
    """Put your own model through the book's tests.

    FILE.py is run as Python, so audit only code that you trust.
    """
    from wmlib.audit import audit_ball, audit_lattice
    from wmlib.audit.report import check_destination
    from wmlib.files import as_path
    from wmlib.parameters import Whole, checked

    number = checked("seed", seed, Whole)
    if out:
        out = as_path(out).absolute()  # the model may change directory
        check_destination(out)
    # From here on, even C code and child processes print to standard error.
    with os.fdopen(os.dup(1), "w", encoding="utf-8") as results:
        os.dup2(2, 1)
        found = (audit_lattice if study == "lattice" else audit_ball)(target, number)
        print(json.dumps(found.as_json()) if as_json else found, file=results, flush=True)
    if out:
        found.save(out)
        click.echo(f"Wrote {out}", err=True)
