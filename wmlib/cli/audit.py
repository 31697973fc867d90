"""`wmlib audit`, `wmlib export` and `wmlib compare`."""

import json
from typing import Any

import click

from wmlib.cli import options

world = click.argument("world", type=click.Choice(["lattice", "ball"]))
seed = click.option("--seed", metavar="N", help="Of the data and the prompts.  [default: 0]")
episodes = click.option(
    "--episodes", metavar="N", help="More narrow the intervals.  [default: 200]"
)
train = click.option(
    "--train", metavar="N", help="Videos in each training set.  [default: 200, or 450 for the ball]"
)
as_json = click.option(
    "--json", "as_json", is_flag=True, help="Print one line of JSON, not a table."
)


@click.command()
@world
@click.argument("model", metavar="FILE.py:NAME|DIR")
@options.pairs("-a", "--argument", "arguments", help="Pass this to the class or factory.")
@click.option(
    "--backward", metavar="FILE.py:NAME", help="A built model's twin, for the gas's past."
)
@click.option("--checks", "--check", multiple=True, metavar="A,B", help="Run only these.")
@seed
@episodes
@train
@click.option("--batch", metavar="N", help="Episodes in one call of the model.  [default: 50]")
@click.option("--name", help="What the report calls the model.")
@as_json
@click.option(
    "--out",
    multiple=True,
    metavar="FILE",
    help="Also write .html, .json, .csv, .tex, .gif or .mp4.",
)
def audit(
    world: str,
    model: str,
    arguments: dict[str, str],
    as_json: bool,
    out: tuple[str, ...],
    **rest: Any,
) -> None:
    """Find out which properties of the world your model has.

    NAME is a class, a factory or a built model. FILE.py is run as Python, so audit only code that
    you trust. DIR is a folder from `wmlib export`, with your answers in it.
    """
    from wmlib.audit import running
    from wmlib.audit.sources import Text
    from wmlib.audit.writing import check_destination
    from wmlib.files import as_path

    for path in out:
        check_destination(as_path(path))
    found = running.audit(
        world, model, arguments={key: Text(x) for key, x in arguments.items()}, **rest
    )
    for path in out:
        found.save(path)
        click.echo(f"Wrote {path}", err=True)
    click.echo(json.dumps(found.as_json()) if as_json else found)


@click.command()
@world
@click.argument("folder", metavar="DIR")
@seed
@episodes
@train
def export(world: str, folder: str, **settings: Any) -> None:
    """Write training data and prompts, for any program to answer. DIR/README.md says how."""
    from wmlib.audit import export

    click.echo(export(world, folder, **{key: x for key, x in settings.items() if x is not None}))


@click.command()
@click.argument("first", metavar="A.json")
@click.argument("second", metavar="B.json")
@as_json
def compare(first: str, second: str, as_json: bool) -> None:
    """Give the paired differences between two audits, A minus B, with 95% intervals."""
    from wmlib.audit import compare
    from wmlib.audit.writing import aligned

    found = compare(first, second)
    table = [
        [
            "check",
            f"A: {found['first']}",
            f"B: {found['second']}",
            "A − B [95% interval]",
            "n",
            "better",
        ]
    ]
    for name, x in found["checks"].items():
        gap = "{difference:+z.3f} [{low:+z.3f}, {high:+z.3f}]".format(**x)
        better = {"first": "A", "second": "B"}.get(x["better"], "unclear")
        table.append([name, f"{x['first']:z.3f}", f"{x['second']:z.3f}", gap, str(x["n"]), better])
    click.echo(json.dumps(found) if as_json else aligned(table))
