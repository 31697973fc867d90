"""Options that several commands share."""

from typing import Any

import click

from wmlib.errors import InputError


def _as_mapping(
    ctx: click.Context, option: click.Parameter, pairs: list[tuple[str, str]]
) -> dict[str, str]:
    """Click calls this with an option's pairs. Its first two arguments are not needed."""
    values: dict[str, str] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value:
            raise InputError(f"{name} is given twice, as {values[name]} and as {value}.")
    return values


def pairs(*names: str, help: str) -> Any:
    """An option that takes a name and a value, may be repeated, and gives a dict."""
    return click.option(
        *names, nargs=2, multiple=True, metavar="NAME VALUE", callback=_as_mapping, help=help
    )


parameters = pairs("-p", "--parameter", "parameters", help="Change a parameter. May be repeated.")
