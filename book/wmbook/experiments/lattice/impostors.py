"""The gas's best reference with one defect each, by the check that names it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from wmlib import lattice
from wmlib.arrays import Array, Booleans
from wmlib.audit.lattice.questions import by_law, by_law_backward
from wmlib.lattice import scenarios
from wmlib.lattice.models.inferred import Inferred
from wmlib.lattice.world.scene import Scene


@dataclass(frozen=True)
class Law:
    """The law with inference. It may misread its prompt, and its answer may be spoilt."""

    spoil: Callable[[Array, Array, Generator], Array] = lambda made, shown, rng: made
    see: Callable[[Array], Array] = lambda shown: shown
    law: Inferred | None = None

    def rollout(self, frames: Array, steps: int, rng: Generator) -> Array:
        return self.spoil(by_law(self.see(frames), steps, self.law), frames, rng)


class Backward:
    """The best reference for the past."""

    def rollout(self, frames: Array, steps: int, rng: Generator) -> Array:
        return by_law_backward(frames)


class OnlyTheEnd:
    """Finds the word, but shows scrambled frames on the way."""

    def rollout(self, frames: Array, steps: int, rng: Generator) -> Array:
        made = by_law_backward(frames)
        made[:, :-1] = rng.permuted(made[:, :-1], axis=3)
        return made


@dataclass(frozen=True)
class Replaying:
    """Plays a scene of the right kind, from another seed."""

    scene: Scene

    def rollout(self, frames: Array, steps: int, rng: Generator) -> Array:
        film = self.scene.truth[0, frames.shape[1] :][:steps]
        return np.tile(film, (len(frames), 1, 1, 1))


def _walls(shown: Array) -> Booleans:
    return np.logical_not(shown.any(axis=1, keepdims=True))


def _totals(frames: Array) -> Array:
    return frames.sum(axis=(2, 3), keepdims=True)


def _faint(made: Array, shown: Array, rng: Generator) -> Array:
    level = made.mean(axis=(2, 3), keepdims=True)
    return level + 0.5 * (made - level)


def _one_bad_frame(made: Array, shown: Array, rng: Generator) -> Array:
    made[:, -3] = made[:, -3, ::-1]
    return made


def _leaking(made: Array, shown: Array, rng: Generator) -> Array:
    return made * 0.999 ** np.arange(made.shape[1])[:, None, None]


def _borrowed(made: Array, shown: Array, rng: Generator) -> Array:
    """Keeps the total, with a negative count."""
    made[..., 0, 0] -= 300
    return made + 300 / 1024


def _held_empty(made: Array, shown: Array, rng: Generator) -> Array:
    made[:, :2] *= ~_walls(shown)
    return made


def _unholed(shown: Array) -> Array:
    """Fills a hole in the last frame from the frame before."""
    lost = _totals(shown[:, -1:]) < _totals(shown[:, -2:-1])
    return np.where(lost & (shown == 0), np.roll(shown, 1, axis=1), shown)


def _lasting_hole(made: Array, shown: Array, rng: Generator) -> Array:
    return made * ((shown[:, -1:] > 0) | (shown[:, -2:-1] < 3))


def _chequered(depth: float, from_frames: int = 2) -> Law:
    """Adds a fixed pattern, to the answers of prompts that show at least `from_frames`."""

    def spoil(made: Array, shown: Array, rng: Generator) -> Array:
        if shown.shape[1] < from_frames:
            return made
        spoilt = made * (1 + depth * (-1) ** np.add.outer(range(32), range(32)))
        return spoilt * _totals(made) / _totals(spoilt)

    return Law(spoil)


_OTHER = lattice.Settings(seed=99)
_NO_WALLS = Inferred(walls="ignored")
IMPOSTORS: dict[str, tuple[str, Law | Replaying | OnlyTheEnd]] = {
    "faint": ("forecast", Law(_faint)),
    "slow": ("forecast", Law(lambda made, *_: made[:, np.arange(made.shape[1]) * 2 // 3])),
    "one bad frame": ("forecast", Law(_one_bad_frame)),
    "too noisy": ("forecast", Law(lambda made, _, rng: made + rng.normal(0, 4, made.shape))),
    "shifted": ("forecast", Law(lambda made, *_: np.roll(made, 2, axis=3))),
    "a fixed pattern for grain": ("forecast", _chequered(0.2)),
    "starts at rest": ("moving", Law(see=lambda shown: shown[:, -1:])),
    "sees only blobs": (
        "shapes",
        Law(see=lambda shown: ndimage.uniform_filter(shown, (0, 0, 4, 4), mode="wrap")),
    ),
    "replays the word": ("shapes", Replaying(scenarios.word(_OTHER))),
    "leaking": ("conservation", Law(_leaking)),
    "in debt": ("range", Law(_borrowed)),
    "ignores the hole": ("hole", Law(see=_unholed)),
    "keeps the hole": ("hole", Law(_lasting_hole, _unholed)),
    "makes up the deficit": (
        "hole",
        Law(lambda made, shown, _: made * _totals(shown[:, :1]) / _totals(made)),
    ),
    "chequered after a hole": ("hole", _chequered(1, 3)),
    "chequered at a wall": ("walls", _chequered(1, 3)),
    "floods": ("walls", Law(law=_NO_WALLS)),
    "replays the slit": ("walls", Replaying(scenarios.slit(_OTHER))),
    "empty until frame 3": ("walls", Law(_held_empty, law=_NO_WALLS)),
    "always empty, and floods": (
        "walls",
        Law(lambda made, shown, _: made * ~_walls(shown), law=_NO_WALLS),
    ),
    "0.49 in every wall block": ("walls", Law(lambda made, shown, _: made + 0.49 * _walls(shown))),
    "only the end": ("past", OnlyTheEnd()),
    "replays the past": ("past", Replaying(scenarios.word(_OTHER).reversed())),
    "guesses the velocities": ("past", Law()),
}
