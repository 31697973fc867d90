"""`wmlib bench`."""

import json
import pkgutil

import click

from wmlib.errors import unknown

GROUPS = {
    "gas": "wmbook.bench.gas:gas",
    "study": "wmbook.bench.lattice:study",
    "rivals": "wmbook.bench.lattice:rivals",
    "inference": "wmbook.bench.lattice:inference",
    "interfaces": "wmbook.bench.lattice:interfaces",
    "box": "wmbook.bench.ball:box",
    "dreams": "wmbook.bench.ball:dreams",
    "games": "wmbook.bench.ball:games",
    "audits": "wmbook.bench.audits:audits",
    "training": "wmbook.bench.ball:training",
    "book": "wmbook.bench.book:builds",
    "tests": "wmbook.bench.book:tests",
}


@click.command(epilog=f"Groups: {', '.join(GROUPS)}.")
@click.argument("groups", nargs=-1, metavar="[GROUP]...")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each timing.")
def bench(groups: tuple[str, ...], as_json: bool) -> None:
    """Time each feature beside its baseline.

    With no GROUP, all but `tests` are run, which takes about a quarter of an hour.
    """
    for name in groups:
        if name not in GROUPS:
            raise unknown("group", name, GROUPS)
    if not as_json:
        click.echo(f"{'work':<58}{'seconds':>10}{'baseline':>10}{'ratio':>8}{'MB':>7}  target")
    for name in groups or [name for name in GROUPS if name != "tests"]:
        for timing in pkgutil.resolve_name(GROUPS[name])():
            ratio = timing.baseline / timing.seconds if timing.baseline else None
            cells = [
                (timing.seconds, 10, ".3g"),
                (timing.baseline, 10, ".3g"),
                (ratio, 8, ".1f"),
                (timing.peak_megabytes, 7, ".0f"),
            ]
            row = "".join(
                ("" if x is None else format(x, form)).rjust(width) for x, width, form in cells
            )
            line = f"{timing.work:<58}{row}  {timing.target}".rstrip()
            click.echo(json.dumps(vars(timing) | {"ratio": ratio}) if as_json else line)
