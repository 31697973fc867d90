"""`wmlib lattice`, which tests the book's twelve predictions about models of a lattice gas.

A *study* is one seed's videos and models, and its *scoreboard* says which predictions held.
"""

import json
import re

import click

from wmlib.cli import options
from wmlib.errors import InputError

MAX_SEEDS = 10_000


def _seed_range(text: str) -> range:
    """The seeds that "3" or "0-9" stands for."""
    match = re.fullmatch(r"\s*(\d{1,15})\s*(?:[-–]\s*(\d{1,15})\s*)?", text)
    if match:
        first = int(match[1])
        last = int(match[2] or first)
        if first <= last < first + MAX_SEEDS:
            return range(first, last + 1)
    raise InputError(
        f"--seeds must be a rising range such as 0-9, of at most {MAX_SEEDS:,} (got {text!r})."
    )


@click.command()
@click.option("--seed", metavar="N", help="The seed.  [default: 0]")
@click.option("--seeds", metavar="A-B", help="Every seed from A to B, inclusive.")
@options.parameters
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each seed.")
def lattice(seed: str | None, seeds: str | None, parameters: dict[str, str], as_json: bool) -> None:
    """Run the lattice study and print its scoreboard.

    The parameters are videos (200), size (128), frames (30) and block (4).
    """
    given = [text for text in (seed, seeds, parameters.pop("seed", None)) if text is not None]
    if len(given) > 1:
        raise InputError("Give only one of --seed, --seeds and -p seed.")
    chosen = _seed_range(seeds) if seeds is not None else (given or ["0"])
    from tqdm import tqdm

    from wmlib.lattice import Settings
    from wmlib.lattice.predictions.judging import scoreboards

    studies = [Settings().but(seed=each, **parameters) for each in chosen]
    for board in tqdm(scoreboards(studies), "seeds", len(studies), disable=len(studies) == 1):
        text = json.dumps(board.as_json()) if as_json else f"{board}\n"
        with tqdm.external_write_mode():
            click.echo(text)
