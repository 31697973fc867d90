"""`wmlib lattice`."""

import json
import re

import click

from wmlib.cli import options
from wmlib.errors import InputError

MAX_SEEDS = 10_000


def _seed_range(text: str) -> range:
    match = re.fullmatch(r"\s*(\d{1,15})\s*(?:[-–]\s*(\d{1,15})\s*)?", text)
    seeds = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not 0 < len(seeds) <= MAX_SEEDS:
        raise InputError(
            f"--seeds must be a rising range such as 0-9, of at most {MAX_SEEDS:,} (got {text!r})."
        )
    return seeds


@click.command()
@click.option("--seed", metavar="N", help="The seed.  [default: 0]")
@click.option("--seeds", metavar="A-B", help="Every seed from A to B, inclusive.")
@options.parameters
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each seed.")
def lattice(seed: str | None, seeds: str | None, parameters: dict[str, str], as_json: bool) -> None:
    """Run the lattice study and print its scoreboard.

    The parameters are videos (200), size (128), frames (30) and block (4).
    """
    ways = [way for way in (seed, seeds, parameters.pop("seed", None)) if way is not None]
    if len(ways) > 1:
        raise InputError("Give only one of --seed, --seeds and -p seed.")
    chosen = _seed_range(seeds) if seeds is not None else ways or ["0"]
    from tqdm import tqdm

    from wmlib.lattice import Settings
    from wmlib.lattice.predictions.judging import scoreboards

    studies = [Settings().but(seed=each, **parameters) for each in chosen]
    for board in tqdm(scoreboards(studies), "seeds", len(studies), disable=len(studies) == 1):
        text = json.dumps(board.as_json()) if as_json else f"{board}\n"
        with tqdm.external_write_mode():
            click.echo(text)
