"""`wmlib ball` and `wmlib train`."""

import json
import os
import shlex
import time
from typing import Any

import click

from wmlib.cli import options
from wmlib.errors import InputError

SHOWN = {
    "cold_start_r": "cold start: r",
    "cold_start_speed_ratio": "cold start: dreamed / true speed",
    "stalled": "cold start: stalled or lost",
    "repaint_slope": "repaint slope, 8 frames",
    "repaint_slope_cold": "repaint slope, 1 frame",
    "band_error": "error in the held-out band",
    "horizon": "horizon, capped at 64",
    "horizon_150": "horizon, capped at 150",
}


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
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON, keyed by model.")
def ball(names: tuple[str, ...], seed: str, episodes: str, instrument: Any, as_json: bool) -> None:
    """Run the causal tests on the ball models, with 95% intervals."""
    from tqdm import tqdm

    from wmlib import ball as study
    from wmlib.ball.measures import causal

    settings = study.Settings().but(seed=seed, episodes=episodes)
    if names:
        models = {name: study.load(name) for name in names}
    else:
        defaults = [name for name, recipe in study.RECIPES.items() if recipe.world == "v2"]
        models = {name: study.load(study.shipped(name)) for name in defaults}
    results = {}
    for name, model in tqdm(models.items(), "models"):
        figures = study.causal_tests(model, settings.episodes, settings.seed, instrument)
        results[name] = causal.as_json(figures, settings.episodes, settings.seed, instrument)
        if not as_json:
            with tqdm.external_write_mode():
                click.echo(f"{name} (read by {instrument}, {settings.episodes} episodes)")
                for key, words in SHOWN.items():
                    click.echo(
                        f"  {words:<34}{figures[key]:{'.1f' if 'horizon' in key else '.3f'}}"
                    )
    if as_json:
        click.echo(json.dumps(results))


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

    NAME is rnn, rnn-v1-encoder, rnn-blind, rnn-v1, objects or objects-blind. The parameters are
    the fields of its recipe, such as vision_steps and dynamics_steps. With --agent, NAME may also
    be a model's folder.
    """
    from wmlib import ball as study
    from wmlib.ball.models import agents
    from wmlib.ball.models.recipe import FILE, recipe_for
    from wmlib.files import as_path

    number = study.Settings().but(seed=seed).seed
    usual: Any = agents.DEFAULT if agent else recipe_for(name)
    recipe = (usual.tiny() if tiny else usual).but(**parameters)
    if agent and device != "cpu":
        raise InputError("A controller trains on the CPU: leave out --device.")
    from wmlib.ball.models import training  # slow, for torch, so the checks come first
    from wmlib.ball.models.agents.agent import holds

    training.usable_device(device)
    world = study.load(name) if agent else None
    folder = as_path(out or f"trained/{as_path(name).name}{'-agent' * agent}-seed{number}")
    words = [word for pair in parameters.items() for word in ("-p", *pair)]
    words += ["--tiny"] * tiny + ["--device", device] * (device != "cpu")
    start = time.monotonic()
    # An agent may join its own model. Anywhere else, the model's file is written too.
    joins_its_model = world is not None and holds(folder, world)
    guarded = agents.FILE if joins_its_model else FILE
    with training.reserved(folder / guarded, replace=force) as checkpoints:
        result = (
            study.train_agent(world, number, recipe)
            if world
            else training.train(recipe, number, device, checkpoints)
        )
        result.command = shlex.join(
            ["wmlib", "train", name, *["--agent"] * agent, "--seed", str(number), *words]
        )
        if world is not None and not joins_its_model:
            world.save(folder)
        result.save(folder)
    here = os.path.join(".", folder)  # noqa: PTH118
    use = f"ball.load_agent({here!r})" if agent else f"wmlib ball --model {shlex.quote(here)}"
    click.echo(f"Trained in {time.monotonic() - start:.0f} s. To test it:\n  {use}", err=True)
    click.echo(folder)
