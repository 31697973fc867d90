"""Changing the ball's colour in latent space, without redrawing a frame.

Shown in the chapter "Four open threads".
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import Ridge

from wmlib import statistics
from wmlib.arrays import Floats
from wmlib.ball.measures import causal
from wmlib.ball.measures.prompts import WARM_UP, Prompt
from wmlib.ball.models.model import Model
from wmlib.ball.world import box
from wmlib.ball.world.episodes import Episodes, split
from wmlib.ball.world.pixels import apparent_mass, centroid
from wmlib.statistics import Estimate

SEEN_COATS = (0.5, 0.7, 1.4, 2.0)  # the middle one lies in the held-out band
# Episodes, their warm-up's latents (E, K, D) and the new mass -> edited latents.
Edit = Callable[[Episodes, Floats, float], Floats]


def edits(model: Model) -> dict[str, Edit]:
    """The repaint itself, two edits fitted to repaints of the probe split, and a control."""
    examples = split("probe").window(0, 4)
    masses = np.array([0.5, 0.6, 0.7, 0.85, 1.2, 1.4, 1.7, 2.0])
    own, *painted = (
        model.encode(each.frames()).reshape(-1, model.latents)
        for each in [examples, *map(examples.repainted, masses)]
    )
    means = np.mean(painted, axis=1)
    maps = {
        mass: Ridge(1e-3).fit(own.astype(float), z) for mass, z in zip(masses, painted, strict=True)
    }
    # One fixed rotation turns every shift into a shift of the same length that means nothing.
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(model.latents,) * 2))[0]

    def mean_at(mass: Floats | float) -> Floats:
        return np.stack([np.interp(np.log(mass), np.log(masses), x) for x in means.T], axis=-1)

    def shift(episodes: Episodes, mass: float) -> Floats:
        return (mean_at(mass) - mean_at(episodes.mass))[:, None]

    return {
        "repaint": lambda e, z, m: model.encode(Prompt(e.repainted(m), z.shape[1], 1).frames),
        "one shift": lambda e, z, m: z + shift(e, m),
        "linear map": lambda e, z, m: maps[m].predict(z.reshape(-1, z.shape[-1])).reshape(z.shape),
        "random shift": lambda e, z, m: z + shift(e, m) @ rotation,
    }


class Edited(NamedTuple):
    """What an edit did."""

    slope: Estimate  # of dreamed speed on the new mass, as in the repaint
    colour: Estimate  # of the decoded ball's apparent mass on the new mass: 1 is a full change
    ball_moved: Estimate  # pixels
    rest_changed: Estimate  # the largest change of a channel, 0-255, away from the ball


def try_edit(model: Model, episodes: Episodes, edit: Edit) -> Edited:
    """Edit the warm-up's latents to each coat, look at the last of them, and dream on."""
    prompt = Prompt(episodes, WARM_UP, causal.TIMED.stop)
    frames, actions = prompt.frames, prompt.actions
    z = model.encode(frames)
    edited = np.stack([edit(episodes, z, mass) for mass in SEEN_COATS], axis=1)  # (E, C, K, D)
    dreams = (model.decode(model.imagine(each, actions)) for each in edited.swapaxes(0, 1))
    speeds = np.stack([causal.speed_of(centroid(dream)) for dream in dreams], axis=1)
    before, after = model.decode(z[:, -1:]), model.decode(edited[:, :, -1])
    moved = box.SIZE * np.linalg.norm(centroid(after) - centroid(before), axis=-1)
    shades = np.nan_to_num(np.log(apparent_mass(after)))
    x, y = centroid(frames[:, -1]).T[..., None, None]
    pixels = (np.arange(box.SIZE) + 0.5) / box.SIZE
    away = np.hypot(pixels - x, pixels[::-1, None] - y) > 1.5 * box.RADIUS
    changes = np.abs(after.astype(np.int16) - before).max(axis=-1) * away[:, None]
    return Edited(
        causal.Repaint(np.array(SEEN_COATS), speeds).slope,
        statistics.bootstrap(
            np.mean, [statistics.slope(np.log(SEEN_COATS), shade) for shade in shades]
        ),
        statistics.bootstrap(np.mean, np.nanmean(moved, axis=1)),
        statistics.bootstrap(np.mean, changes.max(axis=(2, 3)).mean(axis=1)),
    )
