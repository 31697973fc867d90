"""The `wmlib` command. Each command imports its work only when run, so `--help` is instant."""

import io
import sys
from typing import Any

import click

from wmlib.cli import audit, ball, book, lattice
from wmlib.errors import InputError, RunError


class _Commands(click.Group):
    """Reports our errors in one line, with status 2 for bad input and 1 for unfinished work."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):  # a pipe on Windows has no ′, − or ≥
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        return super().main(*arguments, **options)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `wmlib lattice --json | head` expects
        except MemoryError:
            click.echo("Error: out of memory. Try smaller parameters.", err=True)
            ctx.exit(1)
        except (InputError, RunError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="wmlib")
def main() -> None:
    """Has a model trained on pictures learned the world? Run the studies, or build the book."""


for command in (
    audit.audit,
    audit.compare,
    audit.export,
    ball.ball,
    ball.train,
    book.bench,
    book.book,
    book.reproduce,
    lattice.lattice,
):
    main.add_command(command)
