"""The control for the repaint chapter."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import ipywidgets as widgets

from wmbook.figures.controls import View, controls
from wmlib import ball
from wmlib.ball.measures.causal import SPEED_STEPS, speed_of
from wmlib.ball.measures.prompts import WARM_UP, Dreamer


def repainted(
    models: Mapping[str, Dreamer], episodes: ball.Episodes, mass: float, episode: int
) -> View:
    """Each model's dream of one episode in the coat of `mass`, as a long exposure."""
    prompt = ball.Prompt(episodes[episode].repainted(mass), WARM_UP, SPEED_STEPS)
    dreams = {name: ball.answer(model, prompt) for name, model in models.items()}
    speeds = {"the law": ball.speed(mass)}
    speeds |= {name: speed_of(ball.centroid(dream))[0] for name, dream in dreams.items()}
    text = "; ".join(f"{name}: {speed:.4f}" for name, speed in speeds.items())
    exposures = {name: dream[0, ::4].max(axis=0) for name, dream in dreams.items()}
    return exposures, f"Every fourth frame, overlaid. Speed — {text}."


def repaint_controls(models: Mapping[str, Dreamer], episodes: ball.Episodes) -> Any:
    return controls(
        partial(repainted, models, episodes),
        mass=widgets.FloatLogSlider(1, base=2, min=-1, max=1, step=0.02),
        episode=widgets.IntSlider(0, 0, len(episodes) - 1),
    )
