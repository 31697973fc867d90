"""`wmlib reproduce`."""

import os
import pkgutil
import time
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from wmlib.errors import InputError, unknown


def all_parts() -> dict[str, Any]:
    """Every sweep and set of weights in either study's experiments, by name. Weights come first."""
    from wmbook.experiments.sweeps import Sweep, Weights

    found: list[Any] = []
    for package in map(import_module, ("wmbook.experiments.lattice", "wmbook.experiments.ball")):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            found += vars(import_module(module.name)).values()
    return {x.name: x for kind in (Weights, Sweep) for x in found if isinstance(x, kind)}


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
    parts = all_parts()
    chosen = {} if names else parts
    for name in names:
        matches = {key: part for key, part in parts.items() if f"{key}_".startswith(f"{name}_")}
        if not matches:
            raise unknown("part", name, parts)
        chosen |= matches
    chosen = {name: part for name, part in parts.items() if name in chosen}  # weights before tables
    folder = None if only_list else _destination(out)
    for name, part in chosen.items():
        click.echo(
            f"{name:<24} estimated minutes on two cores: {part.minutes:g}", err=not only_list
        )
    if only_list:
        return
    from wmbook.experiments.sweeps import on_dask
    from wmlib.weights import preferring

    with on_dask(dask) if dask else nullcontext(), preferring(folder):
        for name, part in chosen.items():
            start = time.monotonic()
            part.store(folder=folder) if folder else part.store()
            click.echo(f"Wrote {name} in {(time.monotonic() - start) / 60:.1f} minutes.")


def _destination(out: str | None) -> Path | None:
    """The folder to write to, or None for the package, once it is known to be usable."""
    from wmbook.experiments.sweeps import TABLES
    from wmbook.publish.chapters import IN_CHECKOUT
    from wmlib.files import PACKAGE, as_path, cache_folder, make_folder

    make_folder(cache_folder())
    if out is None:
        if not (IN_CHECKOUT and (PACKAGE.parent / ".git").exists()):
            raise InputError(
                "This wmlib is not a git checkout, so nothing would keep the weights and tables"
                " that it ships: give --out."
            )
        shipped = [
            *TABLES.glob("*.jsonl"),
            *PACKAGE.rglob("*.jsonl"),
            *PACKAGE.rglob("*.safetensors"),
        ]
        if not all(os.access(path.parent, os.W_OK) for path in shipped):
            raise InputError("The package's folder is read-only: give --out.")
        return None
    folder = as_path(out).resolve()
    make_folder(folder)
    if any(folder.iterdir()):
        raise InputError(f"{out} is not empty. Give a new folder: finished work is cached anyway.")
    return folder
