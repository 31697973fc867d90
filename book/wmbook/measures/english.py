"""English: the sideways push that a moving paddle gives, which is larger for a lighter ball.

Explained in the chapters "The smaller results" and "Four open threads".
"""

from dataclasses import dataclass

import numpy as np

from wmlib import statistics
from wmlib.arrays import Floats
from wmlib.ball.measures.instruments import Instrument, floor, follow
from wmlib.ball.measures.prompts import WARM_UP, Dreamer, Prompt
from wmlib.ball.world import box
from wmlib.ball.world.episodes import WARM_UP_START, Episodes
from wmlib.statistics import Estimate, bootstrap

AFTER = 6  # frames dreamed from the last one before the contact
LAST_SEEN = WARM_UP_START + WARM_UP - 1


def approaches(episodes: Episodes) -> Episodes:
    """Each episode's first clean contact, cut so that it comes just after a test's warm-up.

    Clean means no other contact in the warm-up, and no side wall in the frames that follow.
    """
    view = np.lib.stride_tricks.sliding_window_view
    touched = view(episodes.contacts, LAST_SEEN + AFTER, axis=1)
    x = view(episodes.states[..., box.X], LAST_SEEN + AFTER + 1, axis=1)[..., LAST_SEEN:]
    clear = np.abs(x - 0.5).max(axis=-1) < 0.5 - box.RADIUS - episodes.speed[:, None]
    clean = touched[..., LAST_SEEN] & ~touched[..., WARM_UP_START:LAST_SEEN].any(axis=-1) & clear
    found = clean.any(axis=1)
    return episodes[found].window(clean.argmax(axis=1)[found], LAST_SEEN + AFTER)


def leaving_vx(track: Floats) -> Floats:
    """The sideways speed over the last four steps of a track. A lost ball's is 0."""
    return np.nan_to_num(track[:, -1, 0] - track[:, -5, 0]) / 4


@dataclass(frozen=True)
class English:
    """The change in vx at each contact."""

    true: Floats
    dreamed: Floats
    read: Floats  # from the true frames, by the same instrument
    mass: Floats

    @property
    def mass_r(self) -> Estimate:
        """The correlation of the true change with 1 / m."""
        return bootstrap(statistics.correlation, 1 / self.mass, self.true)

    @property
    def dream_r(self) -> Estimate:
        """The correlation of the dreamed change with the true one."""
        return bootstrap(statistics.correlation, self.true, self.dreamed)

    @property
    def floor_r(self) -> Estimate:
        """The same for a perfect dream."""
        return bootstrap(statistics.correlation, self.true, self.read)


def english(model: Dreamer, episodes: Episodes, instrument: Instrument = "pixels") -> English:
    """Dream through one contact in each episode that has a clean one."""
    cuts = approaches(episodes)
    before, after = cuts.states[:, LAST_SEEN, box.VX], cuts.states[:, -1, box.VX]
    dreamed, read = (
        leaving_vx(track(model, Prompt(cuts, WARM_UP, AFTER), instrument)) - before
        for track in (follow, floor)
    )
    return English(after - before, dreamed, read, cuts.mass)
