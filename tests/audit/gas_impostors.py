"""The gas's best reference with one defect each, by the check that names it."""

import numpy as np
from scipy import ndimage

from wmlib import lattice
from wmlib.audit.lattice.questions import Truth
from wmlib.lattice import scenarios
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.models.runner import Rollouts


class Law:
    """The law with inference, whose answer may then be spoilt."""

    def __init__(self, spoil=lambda made, frames, rng: made, see=lambda frames: frames):
        self.spoil, self.see = spoil, see

    def rollout(self, frames, steps, rng):
        made = Truth(self.see(frames), np.empty((len(frames), steps, 32, 32))).best
        return self.spoil(made, frames, rng)


class Backward:
    def rollout(self, frames, steps, rng):
        return Truth(frames, np.empty((len(frames), steps, 32, 32)), {"letters": None}).best


class Replaying:
    """Plays a scene of the right kind, from another seed."""

    def __init__(self, scene):
        self.film = scene.truth[0]

    def rollout(self, frames, steps, rng):
        return np.tile(self.film[frames.shape[1] :][:steps], (len(frames), 1, 1, 1))


def walls(frames):
    return ~frames.any(axis=1, keepdims=True)


def faint(made, frames, rng):
    level = made.mean(axis=(2, 3), keepdims=True)
    return level + 0.5 * (made - level)


def one_bad_frame(made, frames, rng):
    made[:, -3] = made[:, -3, ::-1]
    return made


def borrowed(made, frames, rng):
    """Keeps the total, with a negative count."""
    made[..., 0, 0] -= 300
    return made + 300 / 1024


def held_empty(made, frames, rng):
    made[:, :2] *= ~walls(frames)
    return made


def unholed(frames):
    lost = frames[:, -1].sum(axis=(1, 2)) < frames[:, -2].sum(axis=(1, 2))
    return np.where(lost[:, None, None, None] & (frames == 0), np.roll(frames, 1, axis=1), frames)


def lasting_hole(made, frames, rng):
    return made * ((frames[:, -1:] > 0) | (frames[:, -2:-1] < 3))


def chequered(depth, shown=2):
    def spoil(made, frames, rng):
        spoilt = made * (1 + depth * (-1) ** np.add.outer(range(32), range(32)))
        spoilt *= made.sum(axis=(2, 3), keepdims=True) / spoilt.sum(axis=(2, 3), keepdims=True)
        return spoilt if frames.shape[1] >= shown else made

    return Law(spoil)


class OnlyTheEnd:
    def rollout(self, frames, steps, rng):
        made = Backward().rollout(frames, steps, rng)
        made[:, :-1] = rng.permuted(made[:, :-1], axis=3)
        return made


OTHER = lattice.Settings(seed=99)
UNTOLD = Rollouts(Inferred(walls="ignored"))
IMPOSTORS = {
    "faint": ("forecast", Law(faint)),
    "slow": ("forecast", Law(lambda made, *_: made[:, np.arange(made.shape[1]) * 2 // 3])),
    "one bad frame": ("forecast", Law(one_bad_frame)),
    "too noisy": ("forecast", Law(lambda made, _, rng: made + rng.normal(0, 4, made.shape))),
    "shifted": ("forecast", Law(lambda made, *_: np.roll(made, 2, axis=3))),
    "a fixed pattern for grain": ("forecast", chequered(0.2)),
    "starts at rest": ("moving", Law(see=lambda frames: frames[:, -1:])),
    "sees only blobs": (
        "shapes",
        Law(see=lambda x: ndimage.uniform_filter(x, (0, 0, 4, 4), mode="wrap")),
    ),
    "replays the word": ("shapes", Replaying(scenarios.word(OTHER))),
    "leaking": (
        "conservation",
        Law(lambda made, *_: made * 0.999 ** np.arange(made.shape[1])[:, None, None]),
    ),
    "in debt": ("conservation", Law(borrowed)),
    "ignores the hole": ("hole", Law(see=unholed)),
    "keeps the hole": ("hole", Law(lasting_hole, unholed)),
    "chequered after a hole": ("hole", chequered(1, 3)),
    "chequered at a wall": ("walls", chequered(1, 3)),
    "only the end": ("past", OnlyTheEnd()),
    "floods": ("walls", UNTOLD),
    "replays the slit": ("walls", Replaying(scenarios.slit(OTHER))),
    "empty until frame 3": (
        "walls",
        Law(lambda made, x, rng: held_empty(UNTOLD.rollout(x, made.shape[1], rng), x, rng)),
    ),
    "always empty, and floods": (
        "walls",
        Law(lambda made, x, rng: UNTOLD.rollout(x, made.shape[1], rng) * ~walls(x)),
    ),
    "0.49 in every wall block": ("walls", Law(lambda made, frames, _: made + 0.49 * walls(frames))),
    "replays the past": ("past", Replaying(scenarios.word(OTHER).reversed())),
    "guesses the velocities": ("past", Law()),
}
