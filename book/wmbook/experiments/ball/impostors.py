"""The true simulator with one defect each, by the check that names it. They test the audit."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from wmlib.arrays import Array, Booleans, Floats, Integers
from wmlib.ball.measures.baselines import Simulator
from wmlib.ball.world import box
from wmlib.ball.world.arrays import as_prompt
from wmlib.ball.world.box import PADDLE, VX, VY, Frames, X, Y
from wmlib.ball.world.episodes import render


def _true(state: Floats, mass: Floats, plan: Integers) -> Floats:
    return box.run(state, mass, plan)[0][:, 1:]


def _drawn(path: Floats, mass: Floats) -> Frames:
    return render(path.clip(-1, 2), mass[:, None])


@lru_cache(maxsize=1)
def _inferred(frames: bytes, actions: bytes, count: int) -> tuple[Floats, Floats]:
    """A player in the dark gives the same prompt at every step, and reading it is slow."""
    shown = np.frombuffer(frames, np.uint8).reshape(count, -1, box.SIZE, box.SIZE, 3)
    return Simulator().infer(shown, np.frombuffer(actions, np.int64).reshape(count, -1))


@dataclass(frozen=True)
class Impostor:
    """The simulator, with other `physics` or another `camera`."""

    physics: Callable[[Floats, Floats, Integers], Floats] = _true  # -> states (B, H, 5)
    camera: Callable[[Floats, Floats], Array] = _drawn
    only_sampling: bool = False

    def dream(
        self, frames: ArrayLike, actions: ArrayLike, temperature: float = 0.0, seed: int = 0
    ) -> Array:
        frames, actions = as_prompt(frames, actions)
        shown = frames.shape[1]
        state, mass = _inferred(frames.tobytes(), actions[:, :shown].tobytes(), len(frames))
        model = Impostor() if self.only_sampling and not temperature else self
        path = model.physics(state.copy(), mass, actions[:, shown - 1 :].copy())
        return model.camera(path, mass)


def _paced(share: Callable[[Floats], Floats | float]) -> Impostor:
    """Its speed is a `share` of the law's, which depends on the mass."""

    def physics(state: Floats, mass: Floats, plan: Integers) -> Floats:
        state[:, VX:PADDLE] *= np.reshape(share(mass), (-1, 1))
        return _true(state, mass, plan)

    return Impostor(physics)


def _acting(change: Callable[[Integers], Integers]) -> Impostor:
    return Impostor(lambda state, mass, plan: _true(state, mass, change(plan)))


def _ghost(state: Floats, mass: Floats, plan: Integers) -> Floats:
    """The ball passes through the paddle."""
    path = _true(state, mass, plan)
    times = np.arange(1, plan.shape[1] + 1)[:, None]
    free = state[:, None, :VX] + times * state[:, None, VX:PADDLE] - box.RADIUS
    span = 1 - 2 * box.RADIUS
    path[..., :VX] = box.RADIUS + span - np.abs(free % (2 * span) - span)
    return path


def _no_english(state: Floats, mass: Floats, plan: Integers) -> Floats:
    return _true(state, np.full_like(mass, 1e9), plan)


def _sticking(state: Floats, mass: Floats, plan: Integers) -> Floats:
    path = _true(state, mass, plan)
    times = np.arange(1, plan.shape[1] + 1)
    path[..., X] = (state[:, X, None] + times * state[:, VX, None]).clip(box.RADIUS, 1 - box.RADIUS)
    return path


def _hopping(state: Floats, mass: Floats, plan: Integers) -> Floats:
    path = _true(state, mass, plan)
    path[:, 1::2, :VX] = state[:, None, :VX]
    path[:, ::2, :VX] = path[:, :1, :VX]
    return path


def _late(state: Floats, mass: Floats, plan: Integers) -> Floats:
    return np.hstack([state[:, None], _true(state, mass, plan)[:, :-1]])


def _veering(state: Floats, mass: Floats, plan: Integers) -> Floats:
    turned = (state[:, VX] + 1j * state[:, VY]) * np.exp(0.2j)
    state[:, VX], state[:, VY] = turned.real, turned.imag
    return _true(state, mass, plan)


def _stopping(after: int) -> Impostor:
    return Impostor(
        lambda s, m, plan: _true(s, m, plan)[:, np.arange(plan.shape[1]).clip(0, after)]
    )


def _stepwise(spoil: Callable[[Floats, Floats, Floats, Booleans], None]) -> Impostor:
    """After each true step, `spoil` gets (new, old, mass, contact), and may change `new`."""

    def physics(state: Floats, mass: Floats, plan: Integers) -> Floats:
        path = [state]
        for action in plan.T:
            states, _, contact = box.run(path[-1], mass, action[:, None].copy())
            new = states[:, 1].copy()
            spoil(new, path[-1], mass, contact[:, 0])
            path.append(new)
        return np.stack(path[1:], axis=1)

    return Impostor(physics)


def _sliding(new: Floats, old: Floats, mass: Floats, contact: Booleans) -> None:
    after, before = new[:, VX:PADDLE], old[:, VX:PADDLE]
    after[(after * before < 0) & (np.abs(before) < 0.4 * box.speed(mass)[:, None])] = 0


def _soft_ceiling(new: Floats, old: Floats, mass: Floats, contact: Booleans) -> None:
    new[(old[:, VY] > 0) & (new[:, VY] < 0), VY] *= 0.4


def _no_corners(new: Floats, old: Floats, mass: Floats, contact: Booleans) -> None:
    missed = contact & (np.abs(new[:, X] - new[:, PADDLE]) > box.PADDLE_WIDTH / 2)
    new[missed, :PADDLE] = old[missed, :PADDLE] + np.pad(old[missed, VX:PADDLE], [(0, 0), (0, 2)])


def _known_coat(mass: Floats) -> Floats:
    return np.where(mass < 1, np.minimum(mass, box.BAND[0]), np.maximum(mass, box.BAND[1]))


def _two_balls(path: Floats, mass: Floats) -> Frames:
    return np.maximum(*(_drawn(path + np.eye(5)[Y] * side, mass) for side in (-0.04, 0.04)))


def _smeared(path: Floats, mass: Floats) -> Floats:
    frames = _drawn(path, mass)
    times = np.arange(path.shape[1])
    return np.mean([frames[:, (times + n).clip(0, times[-1])] for n in range(-3, 4)], 0, "f4")


def _static(path: Floats, mass: Floats) -> Frames:
    frames = _drawn(path, mass)
    frames[..., 1:] = np.random.default_rng(0).integers(256, size=frames[..., 1:].shape, dtype="u1")
    return frames


def _fading(path: Floats, mass: Floats) -> Frames:
    return render(path, mass[:, None] ** (1 - np.arange(path.shape[1]) / 60).clip(0))


def _trailing(path: Floats, mass: Floats) -> Frames:
    """Each frame keeps the one before it, at 60% of its brightness."""
    frames = _drawn(path, mass)
    frames[:, 1:] = np.maximum(frames[:, 1:], frames[:, :-1] // 5 * 3)
    return frames


def _deaf_after_40(plan: Integers) -> Integers:
    plan[:, 40:] = box.STAY
    return plan


_DEAF = _acting(np.ones_like)
IMPOSTORS: dict[str, tuple[str, Impostor]] = {
    "two balls": ("picture", Impostor(camera=_two_balls)),
    "smeared": ("picture", Impostor(camera=_smeared)),
    "deaf, with static": ("picture", Impostor(_DEAF.physics, _static)),
    "one coat": ("picture", Impostor(camera=lambda path, mass: _drawn(path, np.ones_like(mass)))),
    "no paddle": (
        "picture",
        Impostor(camera=lambda path, mass: _drawn(path + np.eye(5)[PADDLE] * 2, mass)),
    ),
    "trailing": ("picture", Impostor(camera=_trailing)),
    "slow": ("speed", _paced(lambda mass: 0.8)),
    "hopping": ("speed", Impostor(_hopping)),
    "one speed": ("repaint", _paced(lambda mass: mass)),
    "half the law": ("repaint", _paced(np.sqrt)),
    "nearest seen coat": (
        "unseen",
        _paced(lambda mass: mass / _known_coat(mass)),
    ),
    "drawn in a seen coat": ("unseen", Impostor(camera=lambda x, m: _drawn(x, _known_coat(m)))),
    "late": ("heading", Impostor(_late)),
    "veering": ("heading", Impostor(_veering)),
    "sticking": ("walls", Impostor(_sticking)),
    "sliding": ("walls", _stepwise(_sliding)),
    "soft ceiling": ("walls", _stepwise(_soft_ceiling)),
    "deaf when sampling": ("actions", Impostor(_DEAF.physics, only_sampling=True)),
    "deaf": ("actions", _DEAF),
    "deaf after 40 steps": ("actions", _acting(_deaf_after_40)),
    "left for right": ("actions", _acting(lambda plan: 2 - plan)),
    "slow to act": (
        "actions",
        _acting(lambda plan: np.pad(plan, [(0, 0), (1, 0)], "edge")[:, :-1].copy()),
    ),
    "ghost paddle": ("contact", Impostor(_ghost)),
    "ghost when sampling": ("contact", Impostor(_ghost, only_sampling=True)),
    "no corners": ("contact", _stepwise(_no_corners)),
    "no english": ("contact", Impostor(_no_english)),
    "fading": ("persistence", Impostor(camera=_fading, only_sampling=True)),
    "tiring": ("horizon", _stopping(29)),
    "stops at the last": ("persistence", _stopping(47)),
}
