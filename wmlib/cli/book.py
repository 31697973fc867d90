"""`wmlib book`."""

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
