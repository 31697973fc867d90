"""The live widget of the repaint chapter: sliders that recolour a ball and rerun the models."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial

import ipywidgets as widgets

from wmbook.figures.controls import View, controls
from wmlib import ball
from wmlib.ball.measures.causal import SPEED_STEPS, speed_of
from wmlib.ball.measures.prompts import WARM_UP


def repainted(
    models: Mapping[str, ball.Dreamer], episodes: ball.Episodes, mass: float, episode: int
) -> View:
    """A picture of each model's dream of one episode in the colour of `mass`, and a caption."""
    prompt = ball.Prompt(episodes[episode].repainted(mass), WARM_UP, SPEED_STEPS)
    speeds = {"the law": ball.speed(mass)}
    pictures = {}
    for name, model in models.items():
        dream = ball.answer(model, prompt)
        speeds[name] = speed_of(ball.centroid(dream))[0]
        pictures[name] = dream[0, ::4].max(axis=0)  # the ball is brighter than the background
    text = "; ".join(f"{name}: {speed:.4f}" for name, speed in speeds.items())
    return pictures, f"Every fourth frame, overlaid. Speed — {text}."


def repaint_controls(models: Mapping[str, ball.Dreamer], episodes: ball.Episodes) -> widgets.Widget:
    """Make sliders for the ball's mass and the episode, above the dreams that they select.

    Parameters
    ----------
    models : dict of str to Dreamer
        The models to show, by name.
    episodes : Episodes
        The episodes to choose from.

    Returns
    -------
    Widget
        It works only in a running notebook.
    """
    return controls(
        partial(repainted, models, episodes),
        mass=widgets.FloatLogSlider(1, base=2, min=-1, max=1, step=0.02),
        episode=widgets.IntSlider(0, min=0, max=len(episodes) - 1),
    )
