"""Has a network found momentum, which no camera shows? See the chapter "Walls and momentum"."""

from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from wmlib.arrays import Floats
from wmlib.lattice.models.inferred import Chances, Inferred
from wmlib.lattice.world.arrays import Frames
from wmlib.lattice.world.scene import Scene
from wmlib.statistics import Estimate, bootstrap

LATER = 4  # frames that the network predicts before it is probed


def momentum(scene: Scene, frame: int) -> Floats:
    """Each block's eastward particles less its westward ones, (runs, h, w)."""
    states, block = scene.states_at(frame).astype(np.int8), scene.settings.block
    net = states[:, 0] - states[:, 2]
    return net.reshape(len(net), -1, block, scene.settings.blocks, block).sum(axis=(2, 4)) / 1


def hidden_channels(network: Any, scene: Scene) -> Floats:
    """After `LATER` steps, (runs, C, h, w)."""
    state = network.start(scene, rng := np.random.default_rng(0))
    for _ in range(LATER):
        state = network.step(state, rng)[0]
    return state[1].numpy()


def _rows(planes: Floats, reach: int = 0) -> Floats:
    """(runs, C, h, w) as (runs, blocks, features): each block, and those within `reach` of it."""
    near = range(-reach, reach + 1)
    shifted = np.concatenate([np.roll(planes, (y, x), (2, 3)) for y in near for x in near], axis=1)
    return shifted.reshape(*shifted.shape[:2], -1).transpose(0, 2, 1).astype(float)


def readable(planes: Floats, target: Floats, reach: int = 0) -> Estimate:
    """The R² of a linear probe, fitted on the first half of the runs and scored on the second."""
    (fit, test), (known, true) = (
        np.split(_rows(planes, reach), 2),
        np.split(target.reshape(len(target), -1), 2),
    )
    probe = Ridge(1e-3).fit(np.concatenate(fit), known.ravel())
    errors = (probe.predict(np.concatenate(test)).reshape(true.shape) - true) ** 2
    return bootstrap(lambda a, b: 1 - a.sum() / b.sum(), errors.sum(axis=1), (true**2).sum(axis=1))


def direction(hidden: Floats, target: Floats) -> Floats:
    """How the hidden channels (C,) change with one more unit of momentum."""
    return np.tensordot(target, hidden, ((0, 1, 2), (0, 2, 3))) / (target**2).sum()


def pushed(model: Any, frames: Frames, push: Floats, steps: int, along: Any = None) -> Floats:
    """The effect (B, h, w), `steps` frames on, of giving each block the momentum `push` (h, w).

    The law gets it in its particles, and a network `along` a direction of its hidden channels.
    """
    plain, rng = model.watch(frames), np.random.default_rng(0)
    if isinstance(model, Inferred):
        each = np.kron(push, np.full((plain.block,) * 2, 0.5 / plain.block**2))
        extra = np.multiply.outer([1, 0, -1, 0], each).astype(np.float32)
        edited: Any = Chances([run + extra for run in plain.runs], plain.walls, plain.block)
    else:
        edited = plain[0], plain[1] + plain[1].new_tensor(np.multiply.outer(along, push))
    for _ in range(steps):
        plain, edited = model.step(plain, rng)[0], model.step(edited, rng)[0]
    return model.picture(edited) - model.picture(plain)
