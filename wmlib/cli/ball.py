"""`wmlib ball` and `wmlib train`: test and train models of a ball whose colour sets its speed.

`wmlib/ball/measures/causal.py` explains the tests, and so the *figures*, or scores, that are
printed. A *recipe* holds a model's training settings. An *agent* is a model with a controller that
moves the paddle, and it is trained in the model's *dream*: its predicted film.
"""

from __future__ import annotations

import json
import math
import os
import shlex
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from wmlib.cli import options
from wmlib.errors import InputError

if TYPE_CHECKING:  # these would slow `--help` down
    from wmlib.ball.measures.instruments import Instrument
    from wmlib.formats import Record
    from wmlib.statistics import Estimate

# The figures that `wmlib ball` prints: the key, its words and its format.
SHOWN = [
    ("cold_start_r", "cold start: r", ".3f"),
    ("cold_start_speed_ratio", "cold start: dreamed / true speed", ".3f"),
    ("stalled", "cold start: stalled or lost", ".3f"),
    ("repaint_slope", "repaint slope, 8 frames", ".3f"),
    ("repaint_slope_cold", "repaint slope, 1 frame", ".3f"),
    ("band_error", "error in the held-out band", ".3f"),
    ("horizon", "horizon, capped at 64", ".1f"),
    ("horizon_150", "horizon, capped at 150", ".1f"),
]


def as_json(figures: Mapping[str, Estimate], episodes: int, seed: int, instrument: str) -> Record:
    """One model's figures, and how they were made. JSON has no NaN, so that becomes null."""
    values = {}
    intervals = {}
    for key, estimate in figures.items():
        value, low, high = (x if math.isfinite(x) else None for x in estimate)
        values[key] = value
        intervals[key] = [low, high]
    method = {"instrument": instrument, "episodes": episodes, "seed": seed}
    return values | {"intervals": intervals} | method


@click.command()
@click.option(
    "--model",
    "names",
    multiple=True,
    metavar="NAME",
    help="A model's name or folder. May be repeated.  [default: every model of world v2]",
)
@click.option("--seed", default="0", metavar="N", show_default=True, help="Of the test episodes.")
@click.option("--episodes", default="200", metavar="N", show_default=True, help="For each test.")
@click.option(
    "--instrument", type=click.Choice(["pixels", "probe"]), default="pixels", show_default=True
)
@click.option("--json", "wants_json", is_flag=True, help="Print one line of JSON, keyed by model.")
def ball(
    names: tuple[str, ...], seed: str, episodes: str, instrument: Instrument, wants_json: bool
) -> None:
    """Run the causal tests on the ball models, with 95% intervals."""
    from tqdm import tqdm

    from wmlib import ball as study
    from wmlib.parameters import Seed, checked, whole

    seed_number = checked("seed", seed, Seed)
    count = whole("episodes", episodes, low=20, high=2000)
    if names:
        models = {name: study.load(name) for name in names}
    else:
        defaults = [name for name, recipe in study.RECIPES.items() if recipe.world == "v2"]
        models = {name: study.load(study.shipped(name)) for name in defaults}
    results = {}
    for name, model in tqdm(models.items(), "models"):
        figures = study.causal_tests(model, count, seed_number, instrument)
        results[name] = as_json(figures, count, seed_number, instrument)
        if not wants_json:
            with tqdm.external_write_mode():
                click.echo(f"{name} (read by {instrument}, {count} episodes)")
                for key, words, form in SHOWN:
                    click.echo(f"  {words:<34}{figures[key]:{form}}")
    if wants_json:
        click.echo(json.dumps(results))


def _command(
    name: str, agent: bool, seed: int, parameters: dict[str, str], tiny: bool, device: str
) -> str:
    """The command that would train these weights again, which is stored with them."""
    words = ["wmlib", "train", name]
    if agent:
        words.append("--agent")
    words += ["--seed", str(seed)]
    for pair in parameters.items():
        words += ["-p", *pair]
    if tiny:
        words.append("--tiny")
    if device != "cpu":
        words += ["--device", device]
    return shlex.join(words)


@click.command()
@click.argument("name")
@click.option("--seed", default="0", metavar="N", show_default=True, help="Of data and weights.")
@click.option("--device", default="cpu", show_default=True, help="A torch device, such as cuda.")
@click.option("--out", metavar="DIR", help="For the weights.  [default: trained/NAME-seedN]")
@click.option("--agent", is_flag=True, help="Train a controller in that model's dream.")
@options.parameters
@click.option("--tiny", is_flag=True, help="Train for a few seconds, to try things out.")
@click.option("--force", is_flag=True, help="Replace a finished model in that folder.")
def train(
    name: str,
    seed: str,
    device: str,
    out: str | None,
    agent: bool,
    parameters: dict[str, str],
    tiny: bool,
    force: bool,
) -> None:
    """Train a ball model from nothing. If it is interrupted, the same command resumes it.

    NAME is rnn, rnn-v1-encoder, rnn-blind, rnn-v1, objects, objects-blind or formula. The
    parameters are the fields of its recipe, such as vision_steps and dynamics_steps. With --agent,
    NAME may also be a model's folder.
    """
    from wmlib import ball as study
    from wmlib.ball.models import agents
    from wmlib.ball.models.recipe import FILE, recipe_for
    from wmlib.files import as_path
    from wmlib.parameters import Seed, checked

    seed_number = checked("seed", seed, Seed)
    usual: Any = agents.DEFAULT if agent else recipe_for(name)
    recipe = (usual.tiny() if tiny else usual).but(**parameters)
    if agent and device != "cpu":
        raise InputError("A controller trains on the CPU: leave out --device.")
    from wmlib.ball.models import training  # slow, for torch, so the checks come first
    from wmlib.ball.models.agents.agent import holds

    training.usable_device(device)
    model = study.load(name) if agent else None
    suffix = "-agent" if agent else ""
    folder = as_path(out or f"trained/{as_path(name).name}{suffix}-seed{seed_number}")
    start = time.monotonic()
    # An agent may join its own model. Anywhere else, the model's file is written too.
    joins_its_model = model is not None and holds(folder, model)
    file_name = agents.FILE if joins_its_model else FILE
    with training.reserved(folder / file_name, replace=force) as checkpoints:
        result = (
            study.train_agent(model, seed_number, recipe)
            if model
            else training.train(recipe, seed_number, device, checkpoints)
        )
        result.command = _command(name, agent, seed_number, parameters, tiny, device)
        if model is not None and not joins_its_model:
            model.save(folder)
        result.save(folder)
    here = os.path.join(".", folder)  # noqa: PTH118  pathlib would drop the "./"
    use = f"ball.load_agent({here!r})" if agent else f"wmlib ball --model {shlex.quote(here)}"
    click.echo(f"Trained in {time.monotonic() - start:.0f} s. To test it:\n  {use}", err=True)
    click.echo(folder)
