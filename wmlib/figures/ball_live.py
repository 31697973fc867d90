"""The control for the repaint chapter. It needs a kernel, so the site leaves it out."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import ipywidgets as widgets

from wmlib import ball
from wmlib.ball.causal import SPEED_STEPS, WARM_UP, speed_of
from wmlib.ball.instruments import Dreamer
from wmlib.figures.live import View, controls


def repainted(
    models: Mapping[str, Dreamer], episodes: ball.Episodes, mass: float, episode: int
) -> View:
    """Each model's dream of one episode in the coat of `mass`, as a long exposure."""
    painted = episodes[episode].repainted(mass)
    dreams = {
        name: ball.dreamed_frames(model, painted, WARM_UP, SPEED_STEPS)
        for name, model in models.items()
    }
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
