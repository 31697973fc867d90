"""Whether a model predicts english: the sideways push that a moving paddle gives the ball.

A lighter ball is pushed harder. To test that, a model is shown an episode up to the frame before a
contact, and dreams through it. The chapters "The smaller results" and "Four open threads" use this.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wmlib import statistics
from wmlib.arrays import Floats
from wmlib.ball.measures.instruments import Instrument, dreamed_track, measured_true_track
from wmlib.ball.measures.prompts import WARM_UP, Prompt
from wmlib.ball.models.interface import Dreamer
from wmlib.ball.world import box
from wmlib.ball.world.episodes import WARM_UP_START, Episodes
from wmlib.statistics import Estimate, bootstrap

LAST_SEEN = WARM_UP_START + WARM_UP - 1  # the last frame that a test shows
AFTER = 6  # the frames that are dreamed from there


def cut_at_first_contact(episodes: Episodes) -> Episodes:
    """Cut each episode so that its first clean contact is in the step after frame `LAST_SEEN`.

    A contact is clean if there is no other in the frames that are shown, and the ball then stays
    clear of the side walls. An episode without one is left out.
    """
    steps = LAST_SEEN + AFTER
    # Every possible cut of every episode: (episodes, cuts, time within the cut).
    touched = sliding_window_view(episodes.contacts, steps, axis=1)
    x = sliding_window_view(episodes.states[..., box.X], steps + 1, axis=1)
    farthest_from_middle = np.abs(x[..., LAST_SEEN:] - 0.5).max(axis=-1)
    clear_of_walls = farthest_from_middle < 0.5 - box.RADIUS - episodes.speed[:, None]
    touched_earlier = touched[..., WARM_UP_START:LAST_SEEN].any(axis=-1)
    clean = touched[..., LAST_SEEN] & ~touched_earlier & clear_of_walls
    has_one = clean.any(axis=1)
    return episodes[has_one].window(clean.argmax(axis=1)[has_one], steps)


def leaving_vx(track: Floats) -> Floats:
    """The sideways velocity over the last four steps of tracks (E, T, 2). A lost ball's is 0."""
    return np.nan_to_num(track[:, -1, 0] - track[:, -5, 0]) / 4


@dataclass(frozen=True)
class English:
    """The change in the ball's sideways velocity at each of N contacts.

    Attributes
    ----------
    true, dreamed : arrays of shape (N,)
        The true change, and the change in the model's dream.
    read : array of shape (N,)
        The change that the same instrument reads from the true frames.
    mass : array of shape (N,)
        The ball's mass.
    mass_r : Estimate
        The correlation of the true change with 1 / mass.
    dream_r : Estimate
        The correlation of the dreamed change with the true one.
    floor_r : Estimate
        The same for `read`, which is what a perfect dream would score.
    """

    true: Floats
    dreamed: Floats
    read: Floats
    mass: Floats

    def __repr__(self) -> str:
        return f"<English at {len(self.true)} contacts: r of dreamed with true {self.dream_r}>"

    @property
    def mass_r(self) -> Estimate:
        return bootstrap(statistics.correlation, 1 / self.mass, self.true)

    @property
    def dream_r(self) -> Estimate:
        return bootstrap(statistics.correlation, self.true, self.dreamed)

    @property
    def floor_r(self) -> Estimate:
        return bootstrap(statistics.correlation, self.true, self.read)


def english(model: Dreamer, episodes: Episodes, instrument: Instrument = "pixels") -> English:
    """Have a model dream through a contact with the paddle, and measure the sideways push.

    Parameters
    ----------
    model : Dreamer
        Any object with a `dream` method.
    episodes : Episodes
        The test episodes. The first contact of each that is clear of the walls is used, if any.
    instrument : "pixels" or "probe"
        Whether to find the ball in the dreamed frames, or to read it from the model's latents.

    Returns
    -------
    English
        The true and the dreamed change in sideways velocity. The score is `.dream_r`.
    """
    cuts = cut_at_first_contact(episodes)
    prompt = Prompt(cuts, WARM_UP, AFTER)
    vx_before = cuts.states[:, LAST_SEEN, box.VX]
    return English(
        true=cuts.states[:, -1, box.VX] - vx_before,
        dreamed=leaving_vx(dreamed_track(model, prompt, instrument)) - vx_before,
        read=leaving_vx(measured_true_track(model, prompt, instrument)) - vx_before,
        mass=cuts.mass,
    )
