"""`wmlib book`, `reproduce` and `bench`. Their work is done by the book's own package, wmbook.

The book's chapters are notebooks, which `book` runs and builds into a site. What takes too long for
that, trained weights and tables of results, is stored, and `reproduce` makes it again.
"""

from pathlib import Path

import click

from wmlib.cli import options
from wmlib.errors import InputError


@click.command()
@click.argument("chapters", nargs=-1, metavar="[CHAPTER]...")
@options.parameters
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Build in DIR/html.  [default: _build]",
)
@click.option("--update", is_flag=True, help="Refresh the outputs that are stored in book/.")
def book(
    chapters: tuple[str, ...], parameters: dict[str, str], out: Path | None, update: bool
) -> None:
    """Run the chapters and build the site.

    A CHAPTER is a name (p03, lattice/world) or a whole part (lattice). With none, all are run.
    """
    if update and (parameters or out):
        raise InputError("--update stores the default run in book/, so it takes no -p or --out.")
    from wmbook.publish import site

    if update:
        site.update(chapters)
    else:
        click.echo(site.build(chapters, parameters, out or Path("_build")) / "index.html")


@click.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option(
    "--list", "only_list", is_flag=True, help="Only list the parts, with estimated times."
)
@click.option(
    "--out",
    metavar="DIR",
    help="Write to this new or empty folder, and leave the package as it is. Needed outside git.",
)
@click.option("--dask", metavar="ADDRESS", help="Run on this Dask scheduler, or on `local`.")
def reproduce(names: tuple[str, ...], only_list: bool, out: str | None, dask: str | None) -> None:
    """Regenerate the shipped weights and stored tables, or only those named.

    A name may also be a prefix, such as `ball`. An interrupted run resumes.
    """
    from wmbook.experiments import reproduce as work

    parts = work.chosen_parts(names)
    if only_list:
        click.echo(work.estimates(parts))
    else:
        work.reproduce(parts, out, dask)


@click.command()
@click.argument("groups", nargs=-1, metavar="[GROUP]...")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each timing.")
def bench(groups: tuple[str, ...], as_json: bool) -> None:
    """Time each feature beside its baseline.

    The groups are gas, study, rivals, inference, interfaces, box, dreams, games, audits, training,
    book and tests. With no GROUP, all but `tests` are run, which takes about a quarter of an hour.
    """
    from wmbook.bench.groups import lines

    for line in lines(groups, as_json):
        click.echo(line)
