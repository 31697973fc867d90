"""`wmlib audit`, `wmlib export` and `wmlib compare`.

An *audit* tests which abilities a model of the ball or of the lattice gas has. It shows the model
*prompts*, the first frames of some episodes, and scores what it predicts. An *export* writes those
prompts to a folder for any program to answer, and `compare` sets saved audits side by side.
"""

import json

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
@click.argument("model", metavar="FILE.py:NAME|MODEL|DIR")
@options.pairs("-a", "--argument", "arguments", help="Pass this to the class or factory.")
@click.option(
    "--backward", metavar="FILE.py:NAME", help="A built model's twin, for the gas's past."
)
@click.option("--checks", "--check", multiple=True, metavar="A,B", help="Run only these.")
@seed
@episodes
@train
@click.option("--batch", metavar="N", help="Episodes in one call of the model.  [default: 50]")
@click.option(
    "--instrument",
    type=click.Choice(["pixels", "latents"]),
    help="What a ball model is read from.  [default: pixels, if it has dream]",
)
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
    checks: tuple[str, ...],
    backward: str | None,
    name: str | None,
    **settings: str | None,
) -> None:
    """Find out which properties of the world your model has.

    NAME is a class, a factory or a built model. FILE.py is run as Python, so audit only code that
    you trust. MODEL is one of the book's models, such as rnn for the ball or network for the gas,
    or a folder from `wmlib train`. DIR is a folder from `wmlib export`, with your answers in it.
    """
    from wmlib.audit import running
    from wmlib.audit.loading import CommandLineText
    from wmlib.audit.writing import check_destination
    from wmlib.files import as_path

    for path in out:
        check_destination(as_path(path))
    texts = {key: CommandLineText(value) for key, value in arguments.items()}
    report = running.audit(
        world, model, checks=checks, arguments=texts, backward=backward, name=name, **settings
    )
    for path in out:
        report.save(path)
        click.echo(f"Wrote {path}", err=True)
    click.echo(json.dumps(report.as_json()) if as_json else report)


@click.command()
@world
@click.argument("folder", metavar="DIR")
@seed
@episodes
@train
def export(world: str, folder: str, **settings: str | None) -> None:
    """Write training data and prompts, for any program to answer. DIR/README.md says how."""
    from wmlib.audit import export

    stated = {key: value for key, value in settings.items() if value is not None}
    click.echo(export(world, folder, **stated))


@click.command()
@click.argument("results", nargs=-1, required=True, metavar="RESULT.json...")
@click.option("--pool", is_flag=True, help="Count results of one name as training seeds.")
@as_json
@click.option("--out", multiple=True, metavar="FILE", help="Also write .html, .json, .csv or .tex.")
def compare(results: tuple[str, ...], pool: bool, as_json: bool, out: tuple[str, ...]) -> None:
    """Set audits side by side. Two also get their paired difference, A minus B."""
    from wmlib.audit import compare
    from wmlib.audit.writing import check_destination
    from wmlib.files import as_path

    for path in out:
        check_destination(as_path(path), "compare")
    comparison = compare(*results, pool=pool)
    for path in out:
        comparison.save(path)
        click.echo(f"Wrote {path}", err=True)
    click.echo(json.dumps(comparison) if as_json else comparison)
